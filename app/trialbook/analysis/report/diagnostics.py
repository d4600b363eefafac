"""Statistics that describe a search and never decide its verdict."""

from dataclasses import asdict
from functools import partial

import numpy as np

from trialbook import stats
from trialbook.analysis.method.inference import Inference, need
from trialbook.analysis.series.panel import Excess
from trialbook.errors import UnavailableError
from trialbook.record import stamps
from trialbook.schema import statistics as results
from trialbook.stats.panel import Index

_LOGIT_BINS = 20


def overfitting(it: Inference) -> results.Overfitting:
    found, group = need(it.overfitting), it.sample[0]
    reach = float(np.log(found.trials)) + 1e-3
    counts, edges = np.histogram(found.logits, _LOGIT_BINS, (-reach, reach))
    days = float(np.ptp(group.panel.times)) / stamps.DAY / found.blocks
    same = ("probability", "degradation", "probability_of_loss", "trials", "blocks", "block_length", "splits", "ties")
    return results.Overfitting(
        **{name: getattr(found, name) for name in same},
        logits=results.Logits(median=float(np.median(found.logits)), edges=edges.tolist(), counts=counts.tolist()),
        block_days=days if group.dated else None,
        sensitivity={str(blocks): probability for blocks, probability in found.sensitivity},
    )


def effective_trials(it: Inference) -> results.EffectiveTrials:
    if (trials := need(it.joint).effective_trials) is None:
        raise UnavailableError("No trial is in the resample.")
    ratio = stats.participation_ratio(it.sample[0].panel, it.sample[1])
    return results.EffectiveTrials(trials=trials, participation_ratio=ratio)


def winners_curse(it: Inference) -> results.WinnersCurse:
    it.of_winner("sharpe")
    if (curse := need(it.joint).curse) is None:
        raise UnavailableError("The winner is not in the resample, or the resample gives no cutoff.")
    ic, sign = it.protocol.measure == "ic", Excess.of(it.protocol).sign
    scale = sign * it.protocol.periods_per_year**0.5
    return results.WinnersCurse(
        unit="ic" if ic else "annual_sharpe",
        confidence=1 - it.protocol.alpha,
        lower_bound=sign * curse.mean_lower if ic else scale * curse.sharpe_lower,
        estimate=sign * curse.mean_estimate if ic else scale * curse.sharpe_estimate,
    )


def haircut(it: Inference) -> results.Haircut:
    sharpe, count = it.of_winner("sharpe"), int(it.of_winner("observations"))
    cut = stats.haircut(sharpe, count, float(it.adjusted["holm"][it.winner]), it.two_sided)
    scale = Excess.of(it.protocol).sign * it.protocol.periods_per_year**0.5
    return results.Haircut(annual_sharpe=cut.sharpe * scale, fraction=cut.fraction)


def _duration(it: Inference, method: str, observations: float) -> results.Duration:
    if not np.isfinite(observations):
        raise UnavailableError("It needs a winner with a Sharpe ratio in the tested direction.")
    return results.Duration(method=method, observations=observations, years=observations / it.protocol.periods_per_year)


@np.errstate(over="ignore")
def minimum_track_record(it: Inference) -> results.Duration:
    sharpe, skewness = (it.sign * it.of_winner(name) for name in ("sharpe", "skewness"))
    length = stats.minimum_track_record(sharpe, skewness, it.of_winner("kurtosis"), alpha=it.protocol.alpha)
    return _duration(it, "Bailey and Lopez de Prado (2012), against zero", float(length))


@np.errstate(over="ignore")
def minimum_backtest_length(it: Inference) -> results.Duration:
    length = stats.minimum_backtest_length(it.sign * it.of_winner("sharpe"), it.count)
    return _duration(it, "Bailey, Borwein, Lopez de Prado and Zhu (2014)", float(length))


def spurious_ic(it: Inference) -> results.SpuriousIC:
    if it.protocol.measure != "ic":
        raise UnavailableError("The search measures returns, not IC.")
    count = int(it.of_winner("observations"))
    spurious, sharpe = stats.spurious_ic(it.count, count, it.two_sided), it.of_winner("sharpe")
    scaled = spurious.exact * it.of_winner("mean") / sharpe if sharpe else None
    return results.SpuriousIC(**asdict(spurious), at_winners_error=scaled, features=it.count, observations=count)


def gaussian_reference(it: Inference) -> results.GaussianReference:
    if not it.count:
        raise UnavailableError("There are no trials.")
    return results.GaussianReference(
        cutoff=stats.gaussian_cutoff(it.count, it.protocol.alpha, two_sided=it.two_sided),
        expected_maximum=stats.expected_maximum(it.count, it.two_sided),
        naive_error_rate=float(stats.sidak(it.protocol.alpha, it.count)[0]),
    )


def walk_forward(it: Inference) -> results.WalkForward:
    rule = it.protocol.rule
    if not rule.walk_forward:
        raise UnavailableError("The rule does not walk forward.")
    limit = rule.stages[0].window.last if rule.stages[0].window else stamps.LATEST
    held = []
    for window, picks in it.funnel.picks:
        first = window.last + rule.embargo_days * stamps.DAY
        last = min(first + rule.walk_forward.step_days * stamps.DAY, limit)
        for group in it.funnel.groups:
            for row in np.flatnonzero(np.isin(group.members, picks[:1])):
                values, times = group.panel.values(int(row)), group.panel.times
                trained = np.nansum(values[group.rows_in(window)])
                side = -1.0 if it.two_sided and trained < 0 else 1.0
                held.append(side * values[(times > first) & (times <= last)])
    if not any(map(len, held)):
        raise UnavailableError("No fold picked a trial that has a series on later dates.")
    test = stats.holdout_test(np.concatenate(held), seed=it.family.search.seed)
    return results.WalkForward(
        folds=sum(len(part) > 0 for part in held),
        observations=test.observations,
        mean=test.mean,
        annual_sharpe=test.sharpe * it.protocol.periods_per_year**0.5,
        p_value=test.p_value,
    )


def calibration(it: Inference) -> results.Calibration:
    """The procedure test is too costly to repeat, and on the default rule the stepdown stands in for it."""
    (group, moments), protocol = it.sample, it.protocol
    direct = protocol.test in ("holm", "deflated_sharpe")
    found = stats.calibrate(
        group.panel.named("calibrating"),
        moments,
        it.count,
        seed=it.family.search.seed,
        alpha=protocol.alpha,
        two_sided=it.two_sided,
        decide=partial(_decide, it) if direct else None,
    )
    effect, scale = found.detectable_effect, found.sharpe_per_error * protocol.periods_per_year**0.5
    return results.Calibration(
        **asdict(found),
        test=protocol.test if direct else "romano_wolf",
        detectable_annual_sharpe=None if effect is None else effect * scale,
    )


def _decide(it: Inference, panel: stats.Panel, trials: Index, seed: int) -> int | None:
    """Holm, or the published deflated Sharpe, of a simulated family's best trial."""
    moments = stats.describe(panel)
    sides = np.sign(moments.sharpe) if it.two_sided else 1.0
    best = int(np.argmax(np.nan_to_num(sides * moments.sharpe, nan=-np.inf)))
    if it.protocol.test == "holm":
        t = np.fmin(sides * moments.t, sides * moments.newey_west_t)
        p = stats.holm(stats.student_p(t, moments.observations, it.two_sided), it.count)
    else:
        shape = (sides * moments.sharpe, moments.observations, sides * moments.skewness, moments.kurtosis)
        p = 1 - stats.deflated_sharpe(*shape, sharpes=moments.sharpe, counted=it.count)
    return best if p[best] <= it.protocol.alpha else None
