"""Romano and Wolf's (2005) stepdown, walking tiles from the weakest trial up with a running maximum."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trialbook.stats.blocks import (
    MIN_BLOCKS,
    Blocking,
    active_blocks,
    block_sums,
    block_t,
    distinct,
    inflation,
)
from trialbook.stats.moments import Outline, centre, dot
from trialbook.stats.multiplicity import student_p
from trialbook.stats.panel import ArrayPanel, Floats, Index, Mask, Panel, gather, ratio, tiles
from trialbook.stats.replicates import Singles, multinomial_counts, replicate_t
from trialbook.stats.tails import TOP, Tail, resampled_p

# Block sums up to this size are kept, which saves reading the family again.
KEPT_CELLS = 1 << 23
PRODUCT_CELLS = 1 << 21


@dataclass(frozen=True)
class Design:
    """What fixes the replicates."""

    seed: int
    reps: int
    blocks: int
    two_sided: bool

    def replicates(self, sums: Floats) -> Singles:
        return replicate_t(sums, multinomial_counts(self.seed, self.reps, self.blocks), self.two_sided)


@dataclass(frozen=True)
class Survey:
    """Each trial's observed statistic, the standard error of its mean, and where to read its block sums."""

    statistic: Floats
    error: Floats
    active: Index
    skewness: Floats
    source: Panel

    @property
    def resampled(self) -> Mask:
        return (self.active >= MIN_BLOCKS) & ~np.isnan(self.statistic)


@dataclass(frozen=True)
class Walk:
    """Resampled trials from the weakest up, with their p-values before any is made monotone."""

    order: Index
    p: Floats
    own_tail: Floats
    maxima: Singles
    spa_maxima: Singles


@dataclass(frozen=True)
class _Leg:
    """One tile's part of the walk. A bit of `short` is set where its running maximum is under the trial."""

    short: NDArray[np.uint8] | None
    own_tail: Floats
    maxima: Singles
    spa_maxima: Singles


def survey(panel: Panel, outline: Outline, blocking: Blocking, two_sided: bool) -> Survey:
    """One pass. Dependence that the blocks miss shrinks the observed statistic, never its replicates."""
    keep = panel.trials * blocking.blocks <= KEPT_CELLS
    table = gather(panel, _survey_tile, blocking.blocks, keep)
    t, error, active, present, skewness = table[:, :5].T
    own = inflation(outline.autocorrelation, outline.observations, ratio(outline.observations, present))
    shrink = np.sqrt(np.maximum(own, (1 + blocking.leftover) / (1 - blocking.leftover)))
    statistic = np.where(outline.varies, (np.abs(t) if two_sided else t) / shrink, np.nan)
    source = ArrayPanel(table[:, 5:]) if keep else panel
    return Survey(
        statistic, ratio(error * shrink, outline.observations), active.astype(np.intp), skewness, source
    )


def walk(found: Survey, design: Design, periods: int, tails: bool) -> Walk:
    """Resample every trial that has enough active blocks. Without `tails`, `own_tail` is left at zero."""
    order = np.flatnonzero(found.resampled)
    order = order[np.argsort(found.statistic[order], kind="stable")]
    observed = found.statistic.astype(np.float32)
    # Hansen's SPA leaves a clearly losing trial at its own mean, where it cannot raise the maximum.
    poor = -math.sqrt(2 * math.log(math.log(max(periods, 3))))
    maxima = spa_maxima = np.full(design.reps, -np.inf, dtype=np.float32)
    parts = tiles(found.source, order)
    jobs = ((part, (observed[part], design, poor, tails)) for part in parts)
    exceedances, own_tails = [], []
    for part, leg in zip(parts, found.source.map(_walk_tile, jobs), strict=True):
        exceedances.append(design.reps - _count_short(leg, maxima, observed[part]))
        own_tails.append(leg.own_tail)
        maxima, spa_maxima = np.maximum(maxima, leg.maxima), np.maximum(spa_maxima, leg.spa_maxima)
    p = resampled_p(np.concatenate(exceedances), design.reps)
    return Walk(order, p, np.concatenate(own_tails), maxima, spa_maxima)


def pool(found: Survey, design: Design) -> Singles:
    """The replicates of trials with distinct skewness, which stand in for the trials outside the resample."""
    trials = distinct(np.where(found.resampled, found.skewness, np.nan), 0.05)
    return design.replicates(gather(found.source, block_sums, design.blocks, trials=trials))


def adjust(
    found: Survey, walked: Walk, design: Design, outside: float, pooled: Tail | None
) -> tuple[Floats, Floats]:
    """Per panel trial: the adjusted p (1 if not resampled), and the part added for `outside` trials."""
    order = walked.order
    adjusted, union = np.ones(len(found.statistic)), np.zeros(len(found.statistic))
    if pooled is not None:
        student = student_p(found.statistic[order], found.active[order], design.two_sided)
        union[order] = outside * np.maximum.reduce([student, walked.own_tail, pooled(found.statistic[order])])
    adjusted[order] = np.minimum(1, np.maximum.accumulate((walked.p + union[order])[::-1])[::-1])
    return adjusted, np.minimum(1, union)


@np.errstate(over="ignore", invalid="ignore")
def _survey_tile(tile: Floats, blocks: int, keep: bool) -> Floats:
    sums = block_sums(tile, blocks)
    count, _, deviations = centre(sums)
    squared = deviations * deviations
    skewness = ratio(dot(squared, deviations) * np.sqrt(count), squared.sum(axis=1) ** 1.5)
    columns = [*block_t(sums), active_blocks(tile, sums), count, skewness]
    return np.column_stack([*columns, sums] if keep else columns)


def _walk_tile(tile: Floats, observed: Singles, design: Design, poor: float, tails: bool) -> _Leg:
    sums = tile if tile.shape[1] == design.blocks else block_sums(tile, design.blocks)
    running = np.full(design.reps, -np.inf, dtype=np.float32)
    spa_maxima = running.copy()
    short = np.zeros((len(sums), (design.reps + 7) // 8), dtype=np.uint8)
    own_tail = np.zeros(len(sums))
    size = min(256, max(1, PRODUCT_CELLS // design.reps))
    for start in range(0, len(sums), size):
        rows = slice(start, start + size)
        replicates, seen = design.replicates(sums[rows]), observed[rows]
        if tails:
            own_tail[rows] = _own_tails(replicates, seen)
        best = replicates.max(axis=0)
        spa = (replicates + np.where(seen < poor, seen, 0)[:, None]).max(axis=0) if seen[0] < poor else best
        np.maximum(spa_maxima, spa, out=spa_maxima)
        if running.min() < seen[-1]:
            short[rows] = np.packbits(_running_maxima(replicates, running) < seen[:, None], axis=1)
        np.maximum(running, best, out=running)
    return _Leg(short if short.any() else None, own_tail, running, spa_maxima)


def _running_maxima(replicates: Singles, running: Singles) -> Singles:
    # Several times as fast as maximum.accumulate, which does not vectorise across replicates.
    for row in replicates:
        running = np.maximum(running, row, out=row)
    return replicates


def _own_tails(replicates: Singles, observed: Singles) -> Floats:
    exceedances = (replicates >= observed[:, None]).sum(axis=1, dtype=np.int32)
    tails = resampled_p(exceedances, replicates.shape[1])
    for trial in np.flatnonzero(exceedances <= TOP):
        tails[trial] = Tail.of(replicates[trial])(float(observed[trial]))
    return tails


def _count_short(leg: _Leg, earlier: Singles, observed: Singles) -> Index:
    """For each trial, the replicates in which neither this tile nor a weaker one reaches its statistic."""
    short = np.zeros(len(observed), dtype=np.intp)
    if leg.short is not None and earlier.min() < observed[-1]:
        both = leg.short & np.packbits(earlier < observed[:, None], axis=1)
        short += np.bitwise_count(both).sum(axis=1, dtype=np.intp)
    return short
