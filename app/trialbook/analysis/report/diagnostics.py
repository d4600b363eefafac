"""Statistics that describe a search and never decide its verdict."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

import numpy as np

from trialbook import stats
from trialbook.analysis.availability import need, or_unavailable
from trialbook.analysis.method.inference import Inference
from trialbook.analysis.method.judgement import Judgement
from trialbook.analysis.method.walk import walk_of
from trialbook.analysis.series.panel import Excess
from trialbook.errors import UnavailableError
from trialbook.record import stamps
from trialbook.schema import statistics as results
from trialbook.schema.replies import Unavailable
from trialbook.schema.reports import Extra
from trialbook.stats.bootstrap.blocks import MIN_BLOCKS

_LOGIT_BINS = 20


@dataclass(frozen=True, eq=False)
class Workings:
    """What statistics are computed from: the judgement, and any costly result that a chart needs as well."""

    judgement: Judgement
    include: frozenset[Extra]
    overfitting: stats.Overfitting | Unavailable

    def asks_for(self, name: str) -> bool:
        return any(extra.partition(":")[0] == name for extra in self.include)

    @property
    def planted_sharpe(self) -> float:
        """The annual Sharpe ratio that a calibration plants: "calibration:1.5" asks for 1.5, and the default is 1."""
        return max((float(size) for extra in self.include if (size := extra.partition(":")[2])), default=1.0)

    @classmethod
    def of(cls, judgement: Judgement, include: Collection[Extra]) -> "Workings":
        return cls(judgement, frozenset(include), or_unavailable(lambda: _cross_validate(judgement.inference)))

    @property
    def inference(self) -> Inference:
        return self.judgement.inference


def _cross_validate(inference: Inference) -> stats.Overfitting:
    """Among the trials that the rule could choose, since a baseline or a retracted outlier would win every split."""
    group = need(inference.sample).group
    choosable = group.only(np.isin(group.members, inference.funnel.choosable))
    return stats.cscv(choosable.panel.named("cross-validating"), two_sided=inference.two_sided)


def _family_overfitting(inference: Inference, among_choosable: stats.Overfitting) -> float:
    """Ranks mean something only among trials that were measured against the same benchmark."""
    group = need(inference.sample).group
    excess = group.panel.rows[int(group.members.argmin())].excess  # The search's own, if it has any here.
    peers = group.only(np.array([row.excess == excess for row in group.panel.rows]))
    if np.isin(peers.members, inference.funnel.choosable).all():
        return among_choosable.probability
    panel, two_sided = peers.panel.named("cross-validating"), inference.two_sided
    return panel.once(("pbo", two_sided), lambda: stats.cscv(panel, sensitivity=(), two_sided=two_sided).probability)


def overfitting(workings: Workings) -> results.Overfitting:
    inference = workings.inference
    found, group = need(workings.overfitting), need(inference.sample).group
    reach = float(np.log(found.trials)) + 1e-3
    counts, edges = np.histogram(found.logits, _LOGIT_BINS, (-reach, reach))
    days = float(np.ptp(group.panel.times)) / stamps.DAY / found.blocks
    same = ("probability", "degradation", "probability_of_loss", "trials", "blocks", "block_length", "splits", "ties")
    return results.Overfitting(
        **{name: getattr(found, name) for name in same},
        family_probability=_family_overfitting(inference, found),
        logits=results.Logits(median=float(np.median(found.logits)), edges=edges.tolist(), counts=counts.tolist()),
        block_days=days if group.dated else None,
        sensitivity={str(blocks): probability for blocks, probability in found.sensitivity},
    )


def effective_trials(workings: Workings) -> results.EffectiveTrials:
    inference = workings.inference
    if (trials := need(inference.joint).effective_trials) is None:
        raise UnavailableError("No trial is in the resample.")
    group, moments = need(inference.sample)
    ratio = group.panel.once("participation", lambda: stats.participation_ratio(group.panel, moments))
    return results.EffectiveTrials(trials=trials, participation_ratio=ratio)


def haircut(workings: Workings) -> results.Haircut:
    inference = workings.inference
    inference.require_one_trial()
    sharpe, count = inference.of_winner("sharpe"), int(inference.of_winner("observations"))
    cut = stats.haircut(sharpe, count, float(inference.adjusted["holm"][inference.winner]), inference.two_sided)
    scale = Excess.of(inference.protocol).sign * inference.protocol.periods_per_year**0.5
    return results.Haircut(annual_sharpe=cut.sharpe * scale, fraction=cut.fraction)


def _duration(inference: Inference, method: str, observations: float) -> results.Duration:
    if not np.isfinite(observations):
        raise UnavailableError("It needs a winner with a Sharpe ratio in the tested direction.")
    return results.Duration(
        method=method, observations=observations, years=observations / inference.protocol.periods_per_year
    )


@np.errstate(over="ignore")
def minimum_track_record(workings: Workings) -> results.Duration:
    inference = workings.inference
    sharpe, skewness = (inference.sign * inference.of_winner(name) for name in ("sharpe", "skewness"))
    length = stats.minimum_track_record(
        sharpe, skewness, inference.of_winner("kurtosis"), alpha=inference.protocol.alpha
    )
    return _duration(inference, "Bailey and Lopez de Prado (2012), against zero", float(length))


@np.errstate(over="ignore")
def minimum_backtest_length(workings: Workings) -> results.Duration:
    inference = workings.inference
    inference.require_one_trial()
    length = stats.minimum_backtest_length(inference.sign * inference.of_winner("sharpe"), inference.count)
    return _duration(inference, "Bailey, Borwein, Lopez de Prado and Zhu (2014)", float(length))


def spurious_ic(workings: Workings) -> results.SpuriousIC:
    inference = workings.inference
    if inference.protocol.measure != "ic":
        raise UnavailableError("The search measures returns, not IC.")
    inference.require_one_trial()
    count = int(inference.of_winner("observations"))
    spurious, sharpe = stats.spurious_ic(inference.count, count, inference.two_sided), inference.of_winner("sharpe")
    scaled = spurious.exact * inference.of_winner("mean") / sharpe if sharpe else None
    return results.SpuriousIC(**asdict(spurious), at_winners_error=scaled, features=inference.count, observations=count)


def gaussian_reference(workings: Workings) -> results.GaussianReference:
    inference = workings.inference
    if not inference.count:
        raise UnavailableError("There are no trials.")
    return results.GaussianReference(
        cutoff=stats.gaussian_cutoff(inference.count, inference.protocol.alpha, two_sided=inference.two_sided),
        expected_maximum=stats.expected_maximum(inference.count, inference.two_sided),
        naive_error_rate=float(stats.sidak(inference.protocol.alpha, inference.count)[0]),
    )


def walk_forward(workings: Workings) -> results.WalkForward:
    inference = workings.inference
    if not inference.protocol.rule.walk_forward:
        raise UnavailableError("The rule does not walk forward.")
    if not (walk := workings.judgement.walk or walk_of(inference.funnel)):
        raise UnavailableError(f"The folds' picks have fewer than {MIN_BLOCKS} observations on later dates.")
    return results.WalkForward(
        folds=walk.folds,
        observations=walk.test.observations,
        mean=walk.test.mean,
        annual_sharpe=walk.test.sharpe * inference.protocol.periods_per_year**0.5,
        p_value=walk.test.p_value,
        chances=walk.chances,
        adjusted_p=walk.p,
    )
