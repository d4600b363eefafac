"""The test of one selected trial on data that it has never seen."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats.bootstrap.blocking import inflation, wanted_length
from trialbook.stats.bootstrap.blocks import MIN_BLOCKS, active_blocks, block_edges, block_sums, block_t, fewest_blocks
from trialbook.stats.bootstrap.borrowing import borrowed_p
from trialbook.stats.bootstrap.doubts import CRASH_RATE, SMOOTH
from trialbook.stats.bootstrap.replicates import Design
from trialbook.stats.bootstrap.tails import resampled_p
from trialbook.stats.moments import describe
from trialbook.stats.multiplicity import student_p
from trialbook.stats.panel import ArrayPanel, Floats, as_panel

# With four, even all gains would be as likely as 1 in 16 under a fair coin.
MIN_NONZERO = 5
# The chance of having missed a rare loss altogether that a holdout with nothing beside it may carry. At
# CRASH_RATE that takes 194 periods.
_MISSED = 0.02


@dataclass(frozen=True)
class HoldoutTest:
    """`p_value` is the larger of `own_p`, from the holdout alone, and `development_p`."""

    p_value: float
    own_p: float
    development_p: float | None
    statistic: float
    mean: float
    sharpe: float
    observations: int
    block_length: int
    replicates: int


def holdout_test(
    holdout_values: ArrayLike,
    development_values: ArrayLike | None = None,
    seed: int = 0,
    reps: int = 9999,
    rivals: Iterable[ArrayLike] = (),
) -> HoldoutTest:
    """One-sided test that the holdout's mean is at most zero. NaN is a missing observation.

    A short holdout may miss the rare losses or persistence that the development series shows, so the two
    together, with their mean removed, are also resampled at the holdout's length. Without the holdout in
    it, the error in that series' own mean would pass for an edge. A winner may have won by meeting no such
    loss at all, so beside a short and smooth holdout the series of its `rivals` are resampled too.
    """
    design, values, past = Design(seed, reps), _series(holdout_values), _series(development_values)
    moments, before = describe(ArrayPanel(values)), describe(ArrayPanel(past))
    if not moments.varies[0] or moments.nonzero[0] < MIN_NONZERO:
        raise UnavailableError(f"A holdout needs {MIN_NONZERO} non-zero observations that are not all equal.")
    if moments.looks_like_prices[0]:
        raise UnavailableError("The holdout looks like prices or an equity curve. Post each period's return.")
    size, usable = values.shape[1], before.varies[0] and past.shape[1] >= MIN_BLOCKS
    calm = moments.sharpe[0] > SMOOTH and (1 - CRASH_RATE) ** size > _MISSED
    if calm and not usable:
        raise UnavailableError(
            "The holdout is short and smooth, and there is no development series to show its rare losses. "
            "Record the trial's series, or seal a longer range."
        )
    rho = max(float(moments.autocorrelation[0]), float(before.autocorrelation[0]) if usable else -1.0)
    blocks = max(size // wanted_length(rho, size), fewest_blocks(values))
    sums = block_sums(values, blocks)
    t = float(block_t(sums)[0][0])
    if np.isnan(t):
        raise UnavailableError("The holdout's blocks all have the same sum, so it has no standard error.")
    statistic = t / float(np.sqrt(inflation(moments.autocorrelation, size, size / blocks))[0])
    own = max(
        float(resampled_p(np.count_nonzero(design.replicate_t(sums) >= statistic), reps)),
        float(student_p(statistic, max(2, active_blocks(values, sums)[0]))),
    )
    others = [np.concatenate([past[0], values[0]])] if usable else []
    if calm and len(pooled := _pooled(rivals)) >= MIN_BLOCKS:
        others.append(pooled)
    edges = block_edges(size, blocks)
    borrowed = max((borrowed_p(series, edges, rho, statistic, design) for series in others), default=None)
    return HoldoutTest(
        p_value=max(own, borrowed or 0),
        own_p=own,
        development_p=borrowed,
        statistic=statistic,
        mean=float(moments.mean[0]),
        sharpe=float(moments.sharpe[0]),
        observations=size,
        block_length=size // blocks,
        replicates=reps,
    )


def _series(values: ArrayLike | None) -> Floats:
    rows = as_panel(values).values if values is not None and np.size(values) else np.empty((1, 0))
    if len(rows) != 1:
        raise InvalidError("A holdout test takes one series at a time.", field="values")
    return np.asarray(rows[:, ~np.isnan(rows[0])])


def _pooled(rivals: Iterable[ArrayLike]) -> Floats:
    """End to end, each in units of its ordinary period. One that mostly does not trade has no such unit."""
    varying = [values for values in (_series(rival)[0] for rival in rivals) if len(values) and np.ptp(values)]
    return np.concatenate([[], *(values / unit for values in varying if (unit := np.median(np.abs(values))))])
