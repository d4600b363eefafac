"""Whether the winner is skill, or exposure to something that anyone could have bought."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from trialbook import stats
from trialbook.analysis.availability import need
from trialbook.analysis.method.inference import Inference
from trialbook.analysis.method.judgement import Judgement
from trialbook.analysis.report.diagnostics import Workings
from trialbook.analysis.series.panel import Excess, Row, load_row
from trialbook.analysis.series.periods import meet
from trialbook.analysis.series.picks import load_mean, rows_of
from trialbook.errors import UnavailableError
from trialbook.record.protocol import Protocol
from trialbook.record.series import Blobs, Floats, Times
from trialbook.schema.replies import Finding, Unavailable
from trialbook.schema.statistics import FactorModel
from trialbook.stats.factors import regress
from trialbook.stats.panel import ArrayPanel

# A few baselines describe a book. More are rivals, and would use up a short record's degrees of freedom.
_BASELINES = 5
# Below this share of the tested mean, a pass that the intercept misses was marginal with or without the exposure.
_MATERIAL_SHARE = 0.2


def against(protocol: Protocol) -> str:
    """What a trial has to beat."""
    benchmark, hurdles = protocol.benchmark, []
    if benchmark and benchmark.series:
        hurdles.append(f"the benchmark {benchmark.name!r}" if benchmark.name else "the benchmark series")
    elif benchmark and benchmark.annual_rate:
        hurdles.append(f"a rate of {100 * benchmark.annual_rate:.3g}% a year")
    elif protocol.cash and not benchmark:
        hurdles.append(f"cash at the rate {protocol.cash.name!r}")
    if names := [repr(factor.name) for factor in protocol.risks]:
        hurdles.append(f"the factor{'s' * (len(names) > 1)} {', '.join(names)}")
    return " and ".join(hurdles) or ("an IC of zero" if protocol.measure == "ic" else "cash at no interest")


def factor_model(workings: Workings) -> FactorModel:
    """The winner as posted, less any cash rate, on its factors, or else its benchmark, or else its baselines."""
    inference = workings.inference
    protocol = inference.protocol
    if protocol.measure != "returns":
        raise UnavailableError("It is for returns, and this search measures an IC.")
    inference.of_winner("sharpe")
    if inference.row is None:
        raise UnavailableError("The winner has no series.")
    panel = need(inference.sample).group.panel
    row, blobs = panel.rows[inference.row], panel.source.blobs
    rows = rows_of(
        inference.family.search, workings.judgement.picks[0], inference.family.position, _as_explained(row.excess)
    )
    times, values = load_mean(blobs, rows)
    on, regressors = _regressors(inference, blobs, row, times)
    factors = np.array(list(regressors.values()))
    used = np.isin(times, panel.times) & ~np.isnan(values) & ~np.isnan(factors).any(axis=0)
    if not (used.any() and (fit := regress(values[None, used], factors[:, used]))):
        raise UnavailableError(f"The winner shares too few periods with its {on}.")
    alpha, residual = float(fit.alpha[0]), float(fit.residual_sd[0])
    return FactorModel(
        on=on,
        observations=int(used.sum()),
        alpha=alpha,
        annual_alpha=alpha * protocol.periods_per_year,
        t_statistic=float(stats.describe(ArrayPanel(fit.influence)).newey_west_t[0]) if residual else None,
        betas=dict(zip(regressors, fit.betas[0].tolist(), strict=True)),
        appraisal_ratio=alpha / residual * protocol.periods_per_year**0.5 if residual else None,
    )


def _as_explained(excess: Excess) -> Excess:
    """A benchmark that is the regressor is not subtracted as well."""
    return Excess(excess.rate, excess.benchmark if excess.factors else None)


def _regressors(
    inference: Inference, blobs: Blobs, row: Row, times: Times
) -> tuple[Literal["factors", "benchmark", "baselines"], dict[str, Floats]]:
    sources, dated, benchmark = row.excess.sources, bool(row.series[0].start), inference.protocol.benchmark
    yardsticks = row.excess.read(blobs)
    over = {name: yardsticks.over(times, series, dated) for name, series in sources.items()}
    if row.excess.factors:
        return "factors", {factor.name: over[factor.name] for factor in row.excess.factors}
    if benchmark and benchmark.series:
        return "benchmark", {benchmark.name or "benchmark": over[None]}
    # A baseline's later attempt takes the place of its earlier one.
    baselines = {
        attempt.trial.key: attempt.series
        for attempt in inference.family.own
        if attempt.trial.baseline and attempt.series and not attempt.retracted and not attempt.series[0].constant
    }
    alike = [key for key, parts in baselines.items() if bool(parts[0].start) == dated][:_BASELINES]
    if not alike:
        raise UnavailableError("It needs factors, a benchmark series or a baseline with a series.")
    loaded = {key: load_row(blobs, Row(baselines[key], Excess(row.excess.rate))) for key in alike}
    return "baselines", {key: meet(times, *series, by_date=not dated) for key, series in loaded.items()}


def findings(judgement: Judgement, model: FactorModel | Unavailable) -> Iterator[Finding]:
    """A test of the intercept has left the exposure out already."""
    inference = judgement.inference
    level = inference.protocol.alpha
    if isinstance(model, Unavailable) or model.on == "factors" or judgement.p is None or judgement.p > level:
        return
    side = Excess.of(inference.protocol).sign * inference.sign
    from_alpha = side * model.alpha / (inference.sign * inference.of_winner("mean"))
    chances = getattr(inference.joint, "effective_trials", None) or inference.count
    p = float(stats.student_p(side * (model.t_statistic or 0.0), model.observations, inference.two_sided))
    if from_alpha < 1 - _MATERIAL_SHARE and p * max(chances, 1) > level:
        betas = ", ".join(f"{beta:.2f} on {name!r}" for name, beta in model.betas.items())
        yield Finding(
            code="explained_by_beta",
            message=f"Market exposure explains the pass. The winner has a beta of {betas}, and its alpha of "
            f"{model.annual_alpha:.1%} a year would not pass alone.",
            remedy=f"To test skill, give the {model.on} as factors.",
        )
