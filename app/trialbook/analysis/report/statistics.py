"""The report's statistics, each from the family's tests."""

from collections.abc import Callable, Collection
from dataclasses import asdict
from functools import partial

import numpy as np

from trialbook import stats
from trialbook.analysis.method.inference import ADJUSTMENTS, Inference, attempt, need
from trialbook.analysis.report import diagnostics
from trialbook.errors import UnavailableError
from trialbook.schema import statistics as results
from trialbook.schema.replies import finite
from trialbook.schema.reports import Extra


def statistics_of(it: Inference, include: Collection[Extra]) -> results.Statistics:
    def on_request(name: Extra, compute: Callable[[Inference], results.Statistic]) -> results.Statistic:
        if name not in include and name != it.protocol.test:
            raise UnavailableError(f"It is costly, so it comes on request: include={name}.")
        return compute(it)

    computed: dict[str, Callable[[Inference], results.Statistic]] = {
        "probabilistic_sharpe": _probabilistic_sharpe,
        "deflated_sharpe": lambda it: need(it.deflated),
        "newey_west": _newey_west,
        **{name: partial(_adjustment, name) for name in ADJUSTMENTS},
        "romano_wolf": _romano_wolf,
        "maximum": lambda it: _global("single-step maximum test", need(it.joint).maximum_p),
        "spa": lambda it: _global("Hansen (2005) superior predictive ability", need(it.joint).spa_p),
        "procedure": lambda it: on_request("procedure", _procedure),
        "geometry": lambda it: results.Geometry(**asdict(need(it.joint).geometry)),
        "pbo": diagnostics.overfitting,
        "effective_trials": diagnostics.effective_trials,
        "winners_curse": diagnostics.winners_curse,
        "haircut": diagnostics.haircut,
        "minimum_track_record": diagnostics.minimum_track_record,
        "minimum_backtest_length": diagnostics.minimum_backtest_length,
        "spurious_ic": diagnostics.spurious_ic,
        "gaussian_reference": diagnostics.gaussian_reference,
        "walk_forward": diagnostics.walk_forward,
        "calibration": lambda it: on_request("calibration", diagnostics.calibration),
    }
    return results.Statistics.model_validate({name: attempt(partial(of, it)) for name, of in computed.items()})


def _probabilistic_sharpe(it: Inference) -> results.ProbabilisticSharpe:
    inputs = {name: it.of_winner(name) for name in ("sharpe", "observations", "skewness", "kurtosis")}
    return results.ProbabilisticSharpe.model_validate({"probability": it.probabilistic_sharpe(0.0), **inputs})


def _newey_west(it: Inference) -> results.NeweyWest:
    if np.isnan(t := it.of_winner("newey_west_t")):
        raise UnavailableError("The winner has a summary, and a long-run variance needs its series.")
    p = float(stats.student_p(t, it.of_winner("observations"), it.two_sided))
    return results.NeweyWest(t_statistic=t, p_value=p, bandwidth=int(it.sample[1].bandwidth[it.row]))


def _of_winner(it: Inference, name: str) -> float | None:
    return None if it.winner is None else finite(it.adjusted[name][it.winner])


def _adjustment(name: str, it: Inference) -> results.Adjustment:
    if np.isnan(it.p_values).all():
        raise UnavailableError("No trial has a p-value: that takes a series that varies, or a summary.")
    return results.Adjustment(
        method=name.replace("_", "-").title(),
        controls="false discovery rate" if name.startswith("benjamini") else "family-wise error rate",
        adjusted_p=_of_winner(it, name),
        rejected=int((it.adjusted[name] <= it.protocol.alpha).sum()),
        trials=it.count,
    )


def _romano_wolf(it: Inference) -> results.RomanoWolf:
    joint = need(it.joint)
    if not (resampled := int(joint.resampled.sum())):
        raise UnavailableError("No trial has 20 blocks that hold a non-zero value, so none can be resampled.")
    return results.RomanoWolf(
        adjusted_p=_of_winner(it, "romano_wolf"),
        statistic=None if it.row is None else finite(joint.statistic[it.row]),
        cutoff=joint.cutoff,
        rejected=int((it.adjusted["romano_wolf"] <= it.protocol.alpha).sum()),
        resampled=resampled,
        counted_outside=it.count - resampled,
        replicates=joint.geometry.replicates,
        block_length=joint.geometry.block_length,
        seed=it.family.search.seed,
    )


def _global(method: str, p: float | None) -> results.GlobalTest:
    if p is None:
        raise UnavailableError("No trial is in the resample.")
    return results.GlobalTest(method=method, p_value=p)


def _procedure(it: Inference) -> results.GlobalTest:
    return _global("the whole selection rule, repeated on each replicate", need(it.procedure).p_value)
