"""The rank of the in-sample winner in every split of a family's blocks into two halves."""

from functools import cache
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from trialbook.stats.bootstrap.blocks import block_edges
from trialbook.stats.bootstrap.replicates import Reals
from trialbook.stats.moments import HUGE, dot
from trialbook.stats.panel import CACHE_CELLS, Floats, Mask, ratio

# Splits are judged a few at a time against every trial; fewer than this make poor matrix products.
MIN_SPLITS = 8


@np.errstate(over="ignore", invalid="ignore")
def summarise(tile: Floats, partitions: list[int], dtype: type[np.floating[Any]]) -> list[Reals]:
    """For each partition, totals x blocks x varying trials: sums, squares and, if any is ragged, counts."""
    edges = [block_edges(tile.shape[1], blocks) for blocks in partitions]
    cuts = np.unique(np.concatenate(edges))
    pieces = np.stack([_totals(tile[:, start:stop]) for start, stop in pairwise(cuts)], axis=1)
    total, size, count = pieces.sum(axis=1)
    varies = (size - ratio(total**2, count) > 1e-12 * size) & (size < HUGE**2)
    kept, size = 2 if (count[varies] == tile.shape[1]).all() else 3, size[varies]
    tables = []
    for each in edges:
        sums, squares, counts = np.add.reduceat(pieces[..., varies], np.searchsorted(cuts, each[:-1]), axis=1)
        totals = _exact(sums / np.sqrt(size), dtype), _exact(squares / size, dtype, least=1), counts
        tables.append(np.array(totals[:kept], dtype=dtype))
    return tables


def cross_validate(parts: list[Reals], periods: int, two_sided: bool) -> Floats:
    """Rows of relative rank, in-sample and out-of-sample Sharpe, for the splits that can rank."""
    lengths = np.diff(block_edges(periods, parts[0].shape[1])).astype(parts[0].dtype)
    table = _join(parts, lengths)
    halves = _halves(len(lengths)).astype(table.dtype)
    whole, size = table.sum(axis=1, keepdims=True), max(MIN_SPLITS, CACHE_CELLS // table.shape[2])
    work = np.empty((2, len(table), size, table.shape[2]), dtype=table.dtype)
    found = np.empty((7, 2, len(halves)))
    found[5, 0] = found[6, 1] = halves @ lengths
    found[5, 1] = found[6, 0] = periods - found[5, 0]
    for start in range(0, len(halves), size):
        half = halves[start : start + size]
        first, second = work[:, :, : len(half)]
        np.subtract(whole, np.matmul(half, table, out=first), out=second)
        _score(first, second, whole)
        for side, pair in enumerate(((first, second), (second, first))):
            judged = _judge(*pair, two_sided)
            found[: len(judged), side, start : start + size] = judged
    return _ranks(found.reshape(7, -1), len(table) == 3, two_sided)


@cache
def _halves(blocks: int) -> Mask:
    """One row for each split that holds the first block. Its complement shares its work."""
    chosen = np.array([(0, *rest) for rest in combinations(range(1, blocks), blocks // 2 - 1)])
    return np.asarray((chosen[:, :, None] == np.arange(blocks)).any(axis=1))


def _totals(piece: Floats) -> Floats:
    total, count = np.einsum("kt->k", piece), np.full(len(piece), piece.shape[1])
    if np.isnan(total).any():
        missing = np.isnan(piece)
        piece = np.where(missing, 0, piece)
        total, count = np.einsum("kt->k", piece), count - missing.sum(axis=1)
    return np.array([total, dot(piece, piece), count])


def _exact(columns: Floats, dtype: type[np.floating[Any]], least: float = -np.inf) -> Floats:
    """Round each column to a grid on which every sum of its entries is exact, so that equal trials tie."""
    exponent = np.frexp(np.abs(columns).sum(axis=0))[1]
    unit = np.ldexp(1.0, exponent - min(np.finfo(dtype).nmant, 40))
    return np.asarray(np.maximum(np.rint(columns / unit), least) * unit)


def _join(parts: list[Reals], lengths: Reals) -> Reals:
    """Empties `parts` as it goes, so that the family's totals are held once."""
    table = np.empty((max(map(len, parts)), len(lengths), sum(part.shape[2] for part in parts)), lengths.dtype)
    stop = table.shape[2]
    while parts:
        part = parts.pop()
        columns = table[..., stop - part.shape[2] : stop]
        columns[2:] = lengths[:, None]
        columns[: len(part)] = part
        stop -= part.shape[2]
    return table


def _score(first: Reals, second: Reals, whole: Reals) -> None:
    """Divide sums by root sums of squares, which orders trials as Sharpe does; -inf if one sits out."""
    absent = np.minimum(first[2], second[2]) < np.maximum(whole[2] / 10, 2) if len(whole) == 3 else None
    for side in (first, second):
        if absent is not None:
            side[1] *= np.maximum(side[2], 1)
        side[0] /= np.sqrt(side[1], out=side[1])
        if absent is not None:
            np.putmask(side[0], absent, -np.inf)


def _judge(inside: Reals, outside: Reals, two_sided: bool) -> list[Reals]:
    """For each split: the winner's two scores; trials below it, level with it and ranked; if ragged, its
    observations in each half."""
    merits, scores = inside[0], outside[0]
    best = (np.where(merits > -np.inf, np.abs(merits), merits) if two_sided else merits).argmax(axis=1)
    winner = np.arange(len(best)), best
    score = scores[winner][:, None]
    absent = _count(scores == -np.inf) if len(inside) == 3 else np.zeros(len(best))
    places = [_count(scores < score) - absent, _count(scores == score), scores.shape[1] - absent]
    return [merits[winner], score[:, 0], *places, *(side[2][winner] for side in (inside, outside) if len(side) == 3)]


def _ranks(found: Floats, ragged: bool, two_sided: bool) -> Floats:
    found = found[:, (found[3] < found[4]) & (found[4] > 1)]
    (below, level, ranked), counts = found[2:5], found[5:]
    rank = (below + (level + 1) / 2) / (ranked + 1)
    cosine = np.clip(found[:2] / (1 if ragged else np.sqrt(counts)), -1 + 1e-12, 1 - 1e-12)
    sharpes = cosine * np.sqrt((counts - 1) / counts / (1 - cosine**2))
    flipped = two_sided & (sharpes[0] < 0)
    return np.vstack([np.where(flipped, 1 - rank, rank), np.where(flipped, -sharpes, sharpes)])


def _count(mask: Mask) -> Reals:
    # Counting packed bits is several times as fast as summing booleans.
    return np.asarray(np.bitwise_count(np.packbits(mask, axis=1)).sum(axis=1, dtype=np.int32))
