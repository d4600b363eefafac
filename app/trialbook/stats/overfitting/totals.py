"""Each trial's totals over blocks, from which the Sharpe ratio of any half follows."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from trialbook.stats.bootstrap.blocks import block_edges
from trialbook.stats.bootstrap.replicates import Reals
from trialbook.stats.moments import HUGE, dot
from trialbook.stats.panel import Floats, ratio

# A variance this small beside the mean square is rounding error in a constant series.
FLAT_VARIANCE = 1e-12
# Leaves a double 12 bits to spare, so that sums made in a different order round to the same point of the grid.
GRID_BITS = 40


class Totals(NamedTuple):
    """Names for the layers of a table. It has `counts` only if some trial is ragged."""

    sums: Reals
    squares: Reals
    counts: Reals | None = None


@np.errstate(over="ignore", invalid="ignore")
def summarise(tile: Floats, partitions: list[int], dtype: type[np.floating[Any]]) -> list[Reals]:
    """For each number of blocks, a table of `Totals` x blocks x varying trials, each trial scaled to unit length."""
    partition_edges = [block_edges(tile.shape[1], blocks) for blocks in partitions]
    cuts = np.unique(np.concatenate(partition_edges))
    pieces = np.stack([_totals(tile[:, start:stop]) for start, stop in pairwise(cuts)], axis=1)
    total, size, count = pieces.sum(axis=1)
    varies = (size - ratio(total**2, count) > FLAT_VARIANCE * size) & (size < HUGE**2)
    ragged, size = (count[varies] != tile.shape[1]).any(), size[varies]
    tables = []
    for edges in partition_edges:
        sums, squares, counts = np.add.reduceat(pieces[..., varies], np.searchsorted(cuts, edges[:-1]), axis=1)
        layers = [_exact(sums / np.sqrt(size), dtype), _exact(squares / size, dtype, least=1)]
        tables.append(np.array([*layers, counts] if ragged else layers, dtype=dtype))
    return tables


def join(parts: list[Reals], lengths: Reals) -> Reals:
    """One table from those of the tiles. Empties `parts` as it goes, so that the family's totals are held once."""
    table = np.empty((max(map(len, parts)), len(lengths), sum(part.shape[2] for part in parts)), lengths.dtype)
    stop = table.shape[2]
    while parts:
        part = parts.pop()
        columns = table[..., stop - part.shape[2] : stop]
        columns[: len(part)] = part
        columns[len(part) :] = lengths[:, None]  # A tile that has no counts has every period.
        stop -= part.shape[2]
    return table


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
    unit = np.ldexp(1.0, exponent - min(np.finfo(dtype).nmant, GRID_BITS))
    return np.asarray(np.maximum(np.rint(columns / unit), least) * unit)
