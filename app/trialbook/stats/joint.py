"""The primary test: a stepdown on a re-studentized block bootstrap, over every counted trial.

The null for each trial is that its mean is at most zero (exactly zero, if two-sided).
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats import doubts
from trialbook.stats.blocks import MIN_BLOCKS, Blocking, block_sums, choose_blocks
from trialbook.stats.doubts import Doubt
from trialbook.stats.moments import Moments, Outline, outline
from trialbook.stats.multiplicity import as_count, check_level, student_p
from trialbook.stats.panel import Floats, Mask, Panel, as_panel, gather
from trialbook.stats.replicates import bit_stream
from trialbook.stats.selection_bias import NullMaximum, crossing
from trialbook.stats.stepdown import Design, Survey, Walk, adjust, pool, survey, walk
from trialbook.stats.tails import Tail, resampled_p

LARGEST_CUTOFF = 1e4


@dataclass(frozen=True)
class Geometry:
    """The effective sample. `observations` and `active_blocks` are the winner's, if it has a series."""

    observations: int | None
    active_blocks: int | None
    blocks: int
    block_length: int
    replicates: int
    resolution: float


@dataclass(frozen=True)
class RomanoWolf:
    """Per-trial arrays. A trial outside the resample has an adjusted p of 1; a degenerate one, no statistic."""

    adjusted_p: Floats
    statistic: Floats
    resampled: Mask
    geometry: Geometry


@dataclass(frozen=True)
class WinnersCurse:
    """A simultaneous confidence bound at 1 - alpha, and an estimate net of selection, per period.

    In a two-sided test both keep the winner's sign, and the bound lies on the side of zero.
    """

    mean_lower: float
    mean_estimate: float
    sharpe_lower: float
    sharpe_estimate: float


@dataclass(frozen=True)
class JointTest(RomanoWolf):
    """The stepdown, and what else its replicates say. None means that the resample cannot tell.

    `maxima` (sorted), `cutoff` and `expected_maximum` are in the units of `statistic`; `expected_sharpe` is
    that maximum as a per-period Sharpe ratio at the winner's standard error. `winner_tail` is the winner's
    p-value had it been the only trial, and `counted_p` the part of its adjusted p owed to trials outside the
    resample. A winner outside the resample has Bonferroni's p.
    """

    maxima: Floats
    expected_maximum: float
    doubts: tuple[Doubt, ...]
    maximum_p: float | None = None
    spa_p: float | None = None
    cutoff: float | None = None
    effective_trials: float | None = None
    expected_sharpe: float | None = None
    curse: WinnersCurse | None = None
    winner_tail: float | None = None
    counted_p: float | None = None

    @property
    def blocked(self) -> bool:
        return any(doubt.blocking for doubt in self.doubts)


def romano_wolf(
    returns: ArrayLike, reps: int = 9999, block_length: int | None = None, seed: int = 0
) -> RomanoWolf:
    """One-sided adjusted p-values for `returns`: periods x trials, in excess of any benchmark, NaN if missing.

    `block_length` is a floor. Blocks grow if the data need it, and shrink to leave the best trial 20 of them.
    """
    panel = as_panel(returns)
    sketch = outline(panel)
    best = int(np.argmax(np.nan_to_num(sketch.t, nan=-np.inf)))
    _, found, design = _prepare(panel, sketch, best, reps, seed, block_length, False)
    if not found.resampled.any():
        raise UnavailableError(f"No trial has {MIN_BLOCKS} blocks with a non-zero value to resample.")
    outside = int(np.count_nonzero(~found.resampled))
    walked = walk(found, design, panel.periods, outside > 0)
    adjusted, _ = adjust(found, walked, design, outside, Tail.of(pool(found, design)) if outside else None)
    return RomanoWolf(
        adjusted, found.statistic, found.resampled, _geometry(panel, sketch, found, design, best)
    )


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
) -> JointTest:
    """Test a family of `counted` trials, of which `panel` holds those that have a series."""
    check_level(alpha)
    count = as_count(counted, max(1, panel.trials))
    if winner is not None and not 0 <= winner < panel.trials:
        raise InvalidError(f"The winner must be one of the panel's {panel.trials} trials.", field="winner")
    blocking, found, design = _prepare(panel, moments, winner, reps, seed, min_block_length, two_sided)
    outside = count - int(np.count_nonzero(found.resampled))
    walked = walk(found, design, panel.periods, outside > 0) if found.resampled.any() else None
    maxima = np.sort(walked.maxima) if walked else np.empty(0, dtype=np.float32)
    null = NullMaximum.of(maxima, outside, two_sided)
    test = JointTest(
        adjusted_p=np.ones(panel.trials),
        statistic=found.statistic,
        resampled=found.resampled,
        geometry=_geometry(panel, moments, found, design, winner),
        maxima=maxima.astype(np.float64),
        expected_maximum=0.0 if count == 1 and not two_sided else null.mean,
        doubts=() if winner is not None and found.resampled[winner] else (doubts.NOT_RESAMPLED,),
    )
    if walked:
        test = _with_resample(test, moments, found, walked, design, winner, outside, alpha)
    if winner is None or not moments.varies[winner]:
        return test
    if found.resampled[winner]:
        test = _with_memory(
            _with_curse(test, moments, found, null, winner, count, two_sided), blocking, winner
        )
    else:
        test.adjusted_p[winner] = min(
            1, count * student_p(moments.t, moments.observations, two_sided)[winner]
        )
        test = replace(
            test, expected_sharpe=test.expected_maximum / float(moments.observations[winner]) ** 0.5
        )
    return replace(test, doubts=(*test.doubts, doubts.PRICES)) if moments.looks_like_prices[winner] else test


def _prepare(
    panel: Panel,
    sketch: Outline,
    winner: int | None,
    reps: int,
    seed: int,
    length: int | None,
    two_sided: bool,
) -> tuple[Blocking, Survey, Design]:
    bit_stream(seed, reps)
    if length is not None and not (isinstance(length, int | np.integer) and length >= 1):
        raise InvalidError("The block length must be a whole number, one or more.", field="block_length")
    if not sketch.varies.any():
        raise UnavailableError("No trial has a series that varies, so there is nothing to resample.")
    blocking = choose_blocks(panel, sketch, winner, length or 1)
    return (
        blocking,
        survey(panel, sketch, blocking, two_sided),
        Design(seed, reps, blocking.blocks, two_sided),
    )


def _geometry(panel: Panel, sketch: Outline, found: Survey, design: Design, winner: int | None) -> Geometry:
    observations = None if winner is None else int(sketch.observations[winner])
    active = None if winner is None else int(found.active[winner])
    length = panel.periods // design.blocks
    return Geometry(observations, active, design.blocks, length, design.reps, 1 / (design.reps + 1))


def _with_resample(
    test: JointTest,
    moments: Moments,
    found: Survey,
    walked: Walk,
    design: Design,
    winner: int | None,
    outside: float,
    alpha: float,
) -> JointTest:
    best = int(walked.order[-1])
    tested = winner if winner is not None and found.resampled[winner] else best
    own = Tail.of(
        design.replicates(gather(found.source, block_sums, design.blocks, trials=np.array([tested])))
    )
    pooled = Tail.of(pool(found, design)) if outside else None
    adjusted, union = adjust(found, walked, design, outside, pooled)
    active = int(found.active[tested])

    def single(statistic: Floats) -> Floats:
        return np.maximum(student_p(statistic, active, design.two_sided), own(statistic))

    def family(statistic: Floats) -> Floats:
        inside = resampled_p(design.reps - np.searchsorted(test.maxima, statistic), design.reps)
        return (
            inside if pooled is None else inside + outside * np.maximum(single(statistic), pooled(statistic))
        )

    cutoff = crossing(lambda statistic: family(statistic) <= alpha, -10, LARGEST_CUTOFF)
    count = outside + len(walked.order)
    level = max(float(student_p(cutoff, active, design.two_sided)), 1e-300)
    spa = np.count_nonzero(np.maximum(walked.spa_maxima, 0) >= np.float32(max(found.statistic[best], 0)))
    raised = list(test.doubts)
    if tested == winner:
        raised += doubts.tail_doubts(moments, winner, _witnesses(found), outside, alpha)
    if cutoff > -1.3 * special.stdtrit(active - 1, min(alpha, 0.1) / count / (1 + design.two_sided)):
        raised.append(doubts.HEAVY_TAILS)
    return replace(
        test,
        adjusted_p=adjusted,
        doubts=tuple(raised),
        maximum_p=float(adjusted[best]),
        spa_p=min(1.0, float(resampled_p(spa, design.reps) + union[best])),
        cutoff=cutoff if cutoff < LARGEST_CUTOFF else None,
        effective_trials=float(np.clip(np.log1p(-alpha) / np.log1p(-min(level, alpha)), 1, count)),
        winner_tail=float(single(found.statistic[winner])) if tested == winner else None,
        counted_p=float(union[winner]) if tested == winner else None,
    )


def _witnesses(found: Survey) -> int:
    return len(np.unique(np.rint(found.statistic[found.resampled] / 0.1)))


def _with_curse(
    test: JointTest,
    moments: Moments,
    found: Survey,
    null: NullMaximum,
    winner: int,
    count: float,
    two_sided: bool,
) -> JointTest:
    observed, sd, error = (float(each[winner]) for each in (found.statistic, moments.sd, found.error))
    test = replace(test, expected_sharpe=test.expected_maximum * error / sd)
    if test.cutoff is None:
        return test
    unit = -error if two_sided and moments.mean[winner] < 0 else error
    lower = (observed - test.cutoff) * unit
    estimate = max(observed if count == 1 else null.explain(observed), observed - test.cutoff) * unit
    return replace(test, curse=WinnersCurse(lower, estimate, lower / sd, estimate / sd))


def _with_memory(test: JointTest, blocking: Blocking, winner: int) -> JointTest:
    factor = doubts.memory_factor(blocking.sample, blocking.blocks)
    explained = factor > 1 and test.statistic[winner] < factor * (test.cutoff or np.inf)
    return replace(test, doubts=(*test.doubts, doubts.LONG_MEMORY)) if explained else test
