"""Combinatorially symmetric cross-validation (Bailey, Borwein, Lopez de Prado and Zhu, 2015)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats.blocks import block_edges, block_totals
from trialbook.stats.moments import HUGE
from trialbook.stats.panel import CACHE_CELLS, Floats, Mask, Panel, as_panel, ratio, scan
from trialbook.stats.replicates import Reals

MAX_BLOCKS = 20
# Up to this many trials, double precision costs too little to matter.
SMALL_FAMILY = 256
TIES = "average ranks; the earliest of tied in-sample winners"


@dataclass(frozen=True)
class Overfitting:
    """`probability` is the share of splits whose in-sample winner is at or below the median out of sample.

    The arrays have an entry for each split; splits overlap and are not independent histories. Sharpe ratios
    are per period. `degradation` is the slope of out-of-sample on in-sample Sharpe, and `sensitivity` pairs
    other block counts with their probability. `trials` counts those ranked.
    """

    probability: float
    logits: Floats
    in_sample: Floats
    out_of_sample: Floats
    degradation: float | None
    probability_of_loss: float
    trials: int
    blocks: int
    block_length: int
    splits: int
    sensitivity: tuple[tuple[int, float], ...]
    ties: str = TIES


def pbo(returns: ArrayLike, blocks: int = 16) -> Overfitting:
    """The probability of backtest overfitting for `returns`: periods x trials, NaN if missing."""
    return cscv(as_panel(returns), blocks)


def cscv(
    panel: Panel, blocks: int = 16, sensitivity: Sequence[int] = (8, 10), two_sided: bool = False
) -> Overfitting:
    """Rank trials by Sharpe ratio in every split of the blocks into two halves, in one pass over the panel.

    Constant trials are left out. A ragged trial is measured on the observations that it has, and takes part
    in a split if each half holds two of them and a tenth of them. If `two_sided`, the in-sample half also
    picks each winner's sign, and it is ranked against the others in that direction.
    """
    for count in (blocks, *sensitivity):
        if not isinstance(count, int | np.integer) or count % 2 or not 2 <= count <= MAX_BLOCKS:
            raise InvalidError(f"blocks must be an even number from 2 to {MAX_BLOCKS}.", field="blocks")
    if panel.periods < 2 * blocks:
        raise UnavailableError(f"{blocks} blocks need {2 * blocks} periods; there are {panel.periods}.")
    partitions = [blocks, *(count for count in sensitivity if count != blocks and 2 * count <= panel.periods)]
    dtype = np.float64 if panel.trials <= SMALL_FAMILY else np.float32
    parts = list(scan(panel, _summarise, partitions, dtype))
    trials = sum(part[0].shape[2] for part in parts)
    if trials < 2:
        raise UnavailableError("Ranking needs at least two trials whose series vary.")
    found = [_cross_validate([part.pop(0) for part in parts], panel.periods, two_sided) for _ in partitions]
    rank, inside, outside = found[0]
    if not len(rank):
        raise UnavailableError("No split can rank the trials: they are identical, or do not overlap in time.")
    others = zip(partitions[1:], found[1:], strict=True)
    spread = inside - inside.mean()
    return Overfitting(
        probability=float(np.mean(rank <= 0.5)),
        logits=np.log(rank / (1 - rank)),
        in_sample=inside,
        out_of_sample=outside,
        degradation=float((spread * outside).sum() / (spread**2).sum()) if np.ptp(inside) > 1e-9 else None,
        probability_of_loss=float(np.mean(outside < 0)),
        trials=trials,
        blocks=blocks,
        block_length=panel.periods // blocks,
        splits=len(rank),
        sensitivity=tuple((count, float(np.mean(each[0] <= 0.5))) for count, each in others if len(each[0])),
    )


@cache
def _halves(blocks: int) -> Mask:
    """One row for each split that holds the first block. Its complement is the split that does not."""
    chosen = np.array([(0, *rest) for rest in combinations(range(1, blocks), blocks // 2 - 1)])
    return np.asarray((chosen[:, :, None] == np.arange(blocks)).any(axis=1))


@np.errstate(over="ignore", invalid="ignore")
def _summarise(tile: Floats, partitions: list[int], dtype: type[np.floating[Any]]) -> list[Reals]:
    """For each partition, totals x blocks x varying trials: sums, squares and, if any is ragged, counts."""
    missing = np.isnan(tile) if np.isnan(tile.sum()) else None
    values = tile if missing is None else np.where(missing, 0, tile)
    count = tile.shape[1] - (0 if missing is None else missing.sum(axis=1))
    tables = []
    for blocks in partitions:
        sums, squares = block_totals(values, blocks), block_totals(values, blocks, squared=True)
        if not tables:
            size = squares.sum(axis=1)
            varies = (size - ratio(sums.sum(axis=1) ** 2, count) > 1e-12 * size) & (size < HUGE**2)
            size = size[varies, None]
        totals = [_exact(sums[varies] / np.sqrt(size), dtype), _exact(squares[varies] / size, dtype, least=1)]
        if missing is not None:
            totals.append(block_totals(1.0 - missing[varies], blocks))
        tables.append(np.array([total.T for total in totals], dtype=dtype))
    return tables


def _exact(rows: Floats, dtype: type[np.floating[Any]], least: float = -np.inf) -> Floats:
    """Round each row to a grid on which every sum of its entries is exact, so that equal trials tie."""
    exponent = np.frexp(np.abs(rows).sum(axis=1, keepdims=True))[1]
    unit = np.ldexp(1.0, exponent - min(np.finfo(dtype).nmant, 40))
    return np.asarray(np.maximum(np.rint(rows / unit), least) * unit)


def _cross_validate(parts: list[Reals], periods: int, two_sided: bool) -> Floats:
    """Rows of relative rank, in-sample and out-of-sample Sharpe, for the splits that can rank."""
    blocks, ragged = parts[0].shape[1], any(len(part) == 3 for part in parts)
    lengths = np.diff(block_edges(periods, blocks)).astype(parts[0].dtype)
    if ragged:
        full = [np.broadcast_to(lengths[:, None], (1, *part.shape[1:])) for part in parts]
        parts = [np.concatenate([part, counts])[:3] for part, counts in zip(parts, full, strict=True)]
    table = np.concatenate(parts, axis=2)
    whole, halves = table.sum(axis=1, keepdims=True), _halves(blocks).astype(table.dtype)
    size = max(4, CACHE_CELLS // 2 // table.shape[2])
    results = []
    for start in range(0, len(halves), size):
        half = halves[start : start + size]
        first = half @ table
        sides = _scores(first, whole - first, whole)
        counts = (half @ lengths)[:, None]
        sizes = (first[2], whole[2] - first[2]) if ragged else (counts, periods - counts)
        results += [
            _judge(sides, sizes, ragged, two_sided),
            _judge(sides[::-1], sizes[::-1], ragged, two_sided),
        ]
    return np.concatenate(results, axis=1)


def _scores(first: Reals, second: Reals, whole: Reals) -> tuple[Reals, Reals]:
    """Sum over root sum of squares, which orders trials as Sharpe does, and -inf for one that sits out."""
    if len(whole) == 3:
        absent = np.minimum(first[2], second[2]) < np.maximum(whole[2] / 10, 2)
    for side in (first, second):
        if len(whole) == 3:
            side[1] *= np.maximum(side[2], 1)
        side[0] /= np.sqrt(side[1], out=side[1])
        if len(whole) == 3:
            np.putmask(side[0], absent, -np.inf)
    return first[0], second[0]


def _judge(sides: tuple[Reals, ...], sizes: tuple[Reals, ...], ragged: bool, two_sided: bool) -> Floats:
    inside, outside = sides
    rows = np.arange(len(inside))
    best = (np.where(inside > -np.inf, np.abs(inside), inside) if two_sided else inside).argmax(axis=1)
    score = outside[rows, best]
    absent = _count(outside == -np.inf) if ragged else 0
    ranked = inside.shape[1] - absent
    below, level = _count(outside < score[:, None]) - absent, _count(outside == score[:, None])
    rank = (below + (level + 1) / 2) / (ranked + 1)
    pairs = []
    for side, size in zip(sides, sizes, strict=True):
        count = np.maximum(size[rows, best if ragged else 0], 2).astype(np.float64)
        cosine = np.clip(side[rows, best] / (1 if ragged else np.sqrt(count)), -1 + 1e-12, 1 - 1e-12)
        pairs.append(cosine * np.sqrt((count - 1) / count / (1 - cosine**2)))
    found = np.array([rank, *pairs])
    if two_sided:
        flipped = found[1] < 0
        found[:, flipped] = np.array([[1], [0], [0]]) - found[:, flipped]
    return np.asarray(found[:, (level < ranked) & (ranked > 1)])


def _count(mask: Mask) -> Floats:
    # Counting packed bits is several times as fast as summing booleans.
    return np.asarray(np.bitwise_count(np.packbits(mask, axis=1)).sum(axis=1, dtype=np.int32))
