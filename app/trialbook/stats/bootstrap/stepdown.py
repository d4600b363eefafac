"""Romano and Wolf's (2005) stepdown, walking tiles from the weakest trial up with a running maximum."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trialbook.stats.bootstrap.blocks import block_sums
from trialbook.stats.bootstrap.replicates import Design, Singles
from trialbook.stats.bootstrap.survey import Survey
from trialbook.stats.bootstrap.tails import TOP, Tail, resampled_p
from trialbook.stats.panel import TILE_TRIALS, Floats, Index, tiles

# One matrix product makes at most this many replicate statistics, for at most this many trials.
PRODUCT_CELLS = 1 << 21
PRODUCT_TRIALS = 256
# A large family's walk is cut about this often. A prime, so that every bit of a statistic has a say.
LEG_TRIALS = 251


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


def walk(found: Survey, design: Design, periods: int, tails: bool) -> Walk:
    """Resample every trial that has enough active blocks. Without `tails`, `own_tail` is left at zero."""
    order = np.flatnonzero(found.resampled)
    order = order[np.argsort(found.statistic[order], kind="stable")]
    if not len(order):
        return Walk(order, np.empty(0), np.empty(0), np.empty(0, np.float32), np.empty(0, np.float32))
    observed = found.statistic.astype(np.float32)
    # Hansen's (2005) SPA leaves a trial below this bound at its own mean, where it cannot raise the maximum.
    poor = -math.sqrt(2 * math.log(math.log(max(periods, 3))))
    maxima = spa_maxima = np.full(design.reps, -np.inf, dtype=np.float32)
    parts = [tile for leg in _legs(order, observed) for tile in tiles(found.source, leg)]
    jobs = ((part, (observed[part], found.blocks, design, poor, tails)) for part in parts)
    exceedances, own_tails = [], []
    for part, leg in zip(parts, found.source.map(_walk_tile, jobs), strict=True):
        exceedances.append(design.reps - _count_short(leg, maxima, observed[part]))
        own_tails.append(leg.own_tail)
        maxima, spa_maxima = np.maximum(maxima, leg.maxima), np.maximum(spa_maxima, leg.spa_maxima)
    p = resampled_p(np.concatenate(exceedances), design.reps)
    return Walk(order, p, np.concatenate(own_tails), maxima, spa_maxima)


def _legs(order: Index, observed: Singles) -> list[Index]:
    """Each cut depends only on the statistic that follows it, so one more trial changes only its own leg."""
    if len(order) <= TILE_TRIALS:
        return [order]
    bits = observed[order].view(np.uint32)
    return np.split(order, 1 + np.flatnonzero((bits[1:] % LEG_TRIALS == 0) & (bits[1:] != bits[:-1])))


def _walk_tile(tile: Floats, observed: Singles, blocks: int, design: Design, poor: float, tails: bool) -> _Leg:
    sums = tile if tile.shape[1] == blocks else block_sums(tile, blocks)
    running = np.full(design.reps, -np.inf, dtype=np.float32)
    spa_maxima = running.copy()
    short = np.zeros((len(sums), (design.reps + 7) // 8), dtype=np.uint8)
    own_tail = np.zeros(len(sums))
    size = min(PRODUCT_TRIALS, max(1, PRODUCT_CELLS // design.reps))
    for start in range(0, len(sums), size):
        rows = slice(start, start + size)
        replicates, seen = design.replicate_t(sums[rows]), observed[rows]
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
