"""The primary test of a family's winner, with all that the same replicates say about it."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from trialbook.errors import InvalidError
from trialbook.stats.bootstrap import doubts
from trialbook.stats.bootstrap.doubts import Doubt, Doubter, Grounds
from trialbook.stats.bootstrap.memory import measure_memory
from trialbook.stats.bootstrap.replicates import Design
from trialbook.stats.bootstrap.resample import Resample, RomanoWolf, resample
from trialbook.stats.bootstrap.selection_bias import NullMaximum, crossing
from trialbook.stats.bootstrap.tails import FamilyTail, Tail, resampled_p
from trialbook.stats.moments import Moments
from trialbook.stats.multiplicity import as_count, check_level, student_p
from trialbook.stats.panel import Floats, Panel

# The cutoff is sought between these. At the largest, no statistic could pass.
SMALLEST_CUTOFF, LARGEST_CUTOFF = -10, 1e4
# A resampled cutoff this many times Bonferroni's has cost most of the power. They are compared at one level,
# whatever alpha is, since the replicates place a smaller one poorly.
HEAVY = 1.3
HEAVY_LEVEL = 0.05


@dataclass(frozen=True)
class JointTest(RomanoWolf):
    """The stepdown, and what else its replicates say. None means that the resample cannot tell.

    `maxima` (sorted), `cutoff` and `expected_maximum` are in the units of `statistic`; `expected_sharpe` is
    that maximum as a per-period Sharpe ratio at the winner's standard error. `winner_tail` is the winner's
    p-value had it been the only trial, and `counted_p` the part of its adjusted p owed to trials outside the
    resample, which `union` has for every trial. A winner outside the resample has Bonferroni's p.
    """

    maxima: Floats
    expected_maximum: float
    doubts: tuple[Doubt, ...]
    maximum_p: float | None = None
    spa_p: float | None = None
    cutoff: float | None = None
    effective_trials: float | None = None
    expected_sharpe: float | None = None
    winner_tail: float | None = None
    counted_p: float | None = None
    spa_maxima: Floats = field(default_factory=lambda: np.empty(0))
    union: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def blocked(self) -> bool:
        return any(doubt.blocking for doubt in self.doubts)

    def global_p(self, row: int) -> tuple[float, float]:
        """The single-step p and Hansen's SPA p, had this resampled trial's statistic been the largest."""
        observed = np.float32(self.statistic[row])
        reached = np.count_nonzero(self.maxima >= observed), np.count_nonzero(self.spa_maxima >= observed.clip(0))
        single_step, spa = np.minimum(1, resampled_p(reached, len(self.maxima)) + self.union[row]).tolist()
        return single_step, spa


def joint_test(
    panel: Panel,
    moments: Moments,
    winner: int | None,
    counted: int,
    reps: int = 9999,
    seed: int = 0,
    min_block_length: int | None = None,
    two_sided: bool = False,
    alpha: float = 0.05,
    periods_per_year: float = doubts.TRADING_DAYS,
    find_doubts: Doubter = doubts.find_doubts,
) -> JointTest:
    """Test a family of `counted` trials, of which `panel` holds those that have a series."""
    check_level(alpha)
    count = as_count(counted, max(1, panel.trials))
    if winner is not None and not 0 <= winner < panel.trials:
        raise InvalidError(f"The winner must be one of the panel's {panel.trials} trials.", field="winner")
    run = resample(panel, moments, winner, count, Design(seed, reps, two_sided), min_block_length)
    maxima = np.sort(run.walked.maxima).astype(np.float64)
    expected = 0.0 if count == 1 and not two_sided else NullMaximum.of(maxima, run.outside, two_sided).mean
    test = JointTest(**vars(run.result), maxima=maxima, expected_maximum=expected, doubts=())
    inside = winner if winner is not None and test.resampled[winner] else None
    tail = _family_tail(run, maxima, inside) if len(maxima) else None
    if tail:
        test = _with_family(test, run, tail, inside, count, alpha)
    if tail is None or inside is None:
        test = _with_bonferroni(test, moments, winner, count, two_sided)
    else:
        test = replace(test, expected_sharpe=expected * float(run.found.error[inside]) / float(moments.sd[inside]))
        memory = measure_memory(panel, moments, run.blocking, np.flatnonzero(test.resampled))
        heavy = doubts.HEAVY_TAILS in test.doubts
        grounds = Grounds(panel, moments, inside, run, tail, test.cutoff, heavy, memory, alpha, periods_per_year)
        raised = (doubt for doubt, shown in find_doubts(grounds).items() if shown)
        test = replace(test, doubts=(*raised, *test.doubts))
    prices = winner is not None and moments.looks_like_prices[winner]
    return replace(test, doubts=(doubts.PRICES, *test.doubts)) if prices else test


def _family_tail(run: Resample, maxima: Floats, winner: int | None) -> FamilyTail:
    """If the winner is outside the resample, the best trial in it stands in."""
    tested = int(run.walked.order[-1]) if winner is None else winner
    own = Tail.of(run.found.replicates(np.array([tested]), run.design))
    return FamilyTail(maxima, own, int(run.found.active[tested]), run.design.two_sided, run.outside, run.pooled)


def _with_family(
    test: JointTest, run: Resample, tail: FamilyTail, winner: int | None, count: float, alpha: float
) -> JointTest:
    design, best, active = run.design, int(run.walked.order[-1]), tail.active_blocks
    cutoff = crossing(lambda statistic: tail.family(statistic) <= alpha, SMALLEST_CUTOFF, LARGEST_CUTOFF)
    reached = cutoff < LARGEST_CUTOFF
    level = float(np.clip(student_p(cutoff, active, design.two_sided), 1e-300, alpha))
    bonferroni = -special.stdtrit(active - 1, HEAVY_LEVEL / len(run.walked.order) / (1 + design.two_sided))
    test = replace(test, spa_maxima=np.maximum(run.walked.spa_maxima, 0).astype(np.float64), union=run.union)
    return replace(
        test,
        doubts=(doubts.HEAVY_TAILS,) if np.quantile(test.maxima, 1 - HEAVY_LEVEL) > HEAVY * bonferroni else (),
        maximum_p=float(test.adjusted_p[best]),
        spa_p=test.global_p(best)[1],
        cutoff=cutoff if reached else None,
        effective_trials=min(count, float(np.log1p(-alpha) / np.log1p(-level))) if reached else None,
        winner_tail=None if winner is None else float(tail.single(test.statistic[winner])),
        counted_p=None if winner is None else float(run.union[winner]),
    )


def _with_bonferroni(test: JointTest, moments: Moments, winner: int | None, count: float, two_sided: bool) -> JointTest:
    test = replace(test, doubts=(doubts.NOT_RESAMPLED, *test.doubts))
    if winner is None or not moments.varies[winner]:
        return test
    observations, adjusted = int(moments.observations[winner]), test.adjusted_p.copy()
    adjusted[winner] = min(1.0, count * float(student_p(moments.t[winner], observations, two_sided)))
    return replace(test, adjusted_p=adjusted, expected_sharpe=test.expected_maximum / observations**0.5)
