"""Romano-Wolf adjusted p-values from a re-studentized block bootstrap, over every counted trial.

The null for each trial is that its mean is at most zero (exactly zero, if two-sided).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats.bootstrap.blocking import Blocking, choose_blocks, distinct
from trialbook.stats.bootstrap.blocks import MIN_BLOCKS
from trialbook.stats.bootstrap.replicates import Design
from trialbook.stats.bootstrap.stepdown import Walk, walk
from trialbook.stats.bootstrap.survey import Survey, survey
from trialbook.stats.bootstrap.tails import Tail
from trialbook.stats.moments import Outline, outline
from trialbook.stats.multiplicity import student_p
from trialbook.stats.panel import Floats, Mask, Panel, as_panel

# Trials whose block sums differ in skewness by less than this are taken for copies.
SAME_SKEWNESS = 0.05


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
    """Per-trial arrays. Outside the resample the adjusted p is 1; a degenerate trial's statistic is NaN."""

    adjusted_p: Floats
    statistic: Floats
    resampled: Mask
    geometry: Geometry


@dataclass(frozen=True)
class Resample:
    """A finished stepdown. `union` is the part of each trial's p owed to the `outside` trials."""

    result: RomanoWolf
    design: Design
    blocking: Blocking
    found: Survey
    walked: Walk
    outside: float
    pooled: Tail | None
    union: Floats


def romano_wolf(returns: ArrayLike, reps: int = 9999, block_length: int | None = None, seed: int = 0) -> RomanoWolf:
    """One-sided adjusted p-values for `returns`: periods x trials, net of any benchmark, NaN if missing.

    `block_length` is a floor. Blocks grow if the data need it, but the best trial always keeps 20.
    """
    panel = as_panel(returns)
    sketch = outline(panel)
    best = int(np.argmax(np.nan_to_num(sketch.t, nan=-np.inf)))
    result = resample(panel, sketch, best, panel.trials, Design(seed, reps, False), block_length).result
    if not result.resampled.any():
        raise UnavailableError(f"No trial has {MIN_BLOCKS} blocks with a non-zero value to resample.")
    return result


def resample(
    panel: Panel, sketch: Outline, winner: int | None, count: float, design: Design, min_length: int | None
) -> Resample:
    """Step down through the panel. Each of `count` trials outside the resample adds one tail probability."""
    if min_length is not None and not (isinstance(min_length, int | np.integer) and min_length >= 1):
        raise InvalidError("The block length must be a whole number, one or more.", field="block_length")
    if not sketch.varies.any():
        raise UnavailableError("No trial has a series that varies, so there is nothing to resample.")
    blocking = choose_blocks(panel, sketch, winner, min_length or 1)
    found = survey(panel, sketch, blocking, design.two_sided)
    outside = count - int(np.count_nonzero(found.resampled))
    terms = "walk", design, blocking.blocks, found.statistic.tobytes(), outside > 0
    walked = panel.once(terms, lambda: walk(found, design, panel.periods, outside > 0))
    order, adjusted, union, pooled = walked.order, np.ones(panel.trials), np.zeros(panel.trials), None
    if outside and len(order):
        # Trials of distinct skewness stand in for the rest, so that near-copies cannot dilute the pool.
        stand_ins = distinct(np.where(found.resampled, found.skewness, np.nan), SAME_SKEWNESS)
        pooled = Tail.of(found.replicates(stand_ins, design))
        student = student_p(found.statistic[order], found.active[order], design.two_sided)
        tail = np.maximum.reduce([student, walked.own_tail, pooled(found.statistic[order])])
        union[order] = np.minimum(1, outside * tail)
    strongest_first = order[::-1]
    adjusted[strongest_first] = np.minimum(1, np.maximum.accumulate(walked.p[::-1] + union[strongest_first]))
    geometry = Geometry(
        observations=None if winner is None else int(sketch.observations[winner]),
        active_blocks=None if winner is None else int(found.active[winner]),
        blocks=blocking.blocks,
        block_length=panel.periods // blocking.blocks,
        replicates=design.reps,
        resolution=1 / (design.reps + 1),
    )
    result = RomanoWolf(adjusted, found.statistic, found.resampled, geometry)
    return Resample(result, design, blocking, found, walked, outside, pooled, union)
