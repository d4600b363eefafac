"""Sums of series over blocks of the calendar, and Student's t of those sums."""

import numpy as np

from trialbook.stats.moments import FLAT, centre, dot
from trialbook.stats.panel import Floats, Index, ratio

# With fewer blocks that hold a non-zero value, a trial's replicates are so wild that they set the family's cutoff:
# ten such trials among a hundred took power from 74% to 4%.
MIN_BLOCKS = 20
# Bounds the table of replicates x blocks when the winner fills little of a long calendar.
MAX_BLOCKS = 1024
# The search for the fewest blocks goes up by one part in this many, which keeps it short.
STEP = 32


def block_edges(periods: int, blocks: int) -> Index:
    """The first row of each block, then `periods`. The earliest blocks take one leftover row each."""
    length, extra = divmod(periods, blocks)
    return np.arange(blocks + 1) * length + np.minimum(np.arange(blocks + 1), extra)


def block_totals(values: Floats, blocks: int, squared: bool = False) -> Floats:
    """Plain sums (or sums of squares) of each row over the blocks of `block_edges`."""
    length, extra = divmod(values.shape[1], blocks)
    cut = extra * (length + 1)
    long = values[:, :cut].reshape(len(values), extra, length + 1)
    short = values[:, cut:].reshape(len(values), blocks - extra, length)
    parts = [np.einsum("knl,knl->kn", run, run) if squared else np.einsum("knl->kn", run) for run in (long, short)]
    return np.concatenate(parts, axis=1) if extra else np.asarray(parts[1])


def block_sums(tile: Floats, blocks: int) -> Floats:
    """Sums of the observations present, trials x blocks; NaN for a block that has none."""
    sums = block_totals(tile, blocks)
    ragged = np.isnan(sums).any(axis=1)
    if ragged.any():
        rows = tile[ragged]
        present = ~np.isnan(rows)
        totals = block_totals(np.where(present, rows, 0), blocks)
        sums[ragged] = np.where(block_totals(present, blocks), totals, np.nan)
    return sums


def active_blocks(tile: Floats, sums: Floats) -> Index:
    """How many blocks hold a non-zero value."""
    active = np.count_nonzero(np.abs(sums) > 0, axis=1)
    cancelled = (sums == 0).any(axis=1)
    if cancelled.any():
        active[cancelled] = block_totals(np.abs(tile[cancelled]) > 0, sums.shape[1]).sum(axis=1)
    return np.asarray(active)


def block_t(sums: Floats) -> tuple[Floats, Floats]:
    """Student's t of each row's block sums, and the standard error of their total. NaN if they are equal."""
    count, mean, deviations = centre(sums)
    error = np.sqrt(ratio(dot(deviations, deviations) * count, count - 1))
    error[error <= FLAT * np.abs(mean) * count] = np.nan
    return mean * count / error, error


def fewest_blocks(series: Floats) -> int:
    """The coarsest blocking that leaves this one series enough active blocks, if any does."""
    rows, periods = np.flatnonzero(np.abs(series[0]) > 0), series.shape[1]
    blocks = min(MIN_BLOCKS, periods)
    while len(rows) >= MIN_BLOCKS and blocks < min(periods, MAX_BLOCKS):
        if np.count_nonzero(np.diff(np.searchsorted(rows, block_edges(periods, blocks)))) >= MIN_BLOCKS:
            break
        blocks = min(periods, blocks + 1 + blocks // STEP)
    return blocks
