"""Cutting a calendar into blocks long enough to carry the series' dependence."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trialbook.stats.moments import FLAT, Outline, centre, dot, outline
from trialbook.stats.panel import ArrayPanel, Floats, Index, Panel, gather, ratio, spaced

MIN_BLOCKS = 20
# More blocks than this in the winner's span cost time and add no power.
ENOUGH_BLOCKS = 256
MAX_BLOCKS = 1024
MAX_AUTOCORRELATION = 0.97
# Blocks are merged while the autocorrelation between them is above this.
TOLERATED = 0.1
SAMPLE = 64


@dataclass(frozen=True)
class Blocking:
    """`leftover` is the autocorrelation that remains between blocks. `finest` is the count before any were
    merged, and `sample` the winner (or a stand-in) followed by the distinct trials that guided the choice."""

    blocks: int
    leftover: float
    finest: int
    sample: Index

    @property
    def understatement(self) -> float:
        """By how much the leftover autocorrelation makes the blocks understate the variance of a mean."""
        return (1 + self.leftover) / (1 - self.leftover)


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
    parts = [np.einsum("knl,knl->kn", v, v) if squared else np.einsum("knl->kn", v) for v in (long, short)]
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


def distinct(values: Floats, step: float) -> Index:
    """The earliest trial in each cell of a grid over `values`, thinned evenly to a bounded sample.

    Near-copies of a trial share its cell, so padding a family cannot move what is estimated from these.
    """
    known = np.flatnonzero(~np.isnan(values))
    first = known[np.unique(np.rint(values[known] / step), return_index=True)[1]]
    return spaced(first, SAMPLE)


def wanted_length(autocorrelation: float, observations: int) -> int:
    """The block length for an AR(1) series of this persistence."""
    r = min(max(autocorrelation, 0), MAX_AUTOCORRELATION)
    plug_in = 2.29 * (4 * r**2 * observations / (1 - r**2) ** 2) ** (1 / 3)
    return math.ceil(round(max(plug_in, observations ** (1 / 3) / 2, observations / ENOUGH_BLOCKS, 1), 9))


def inflation(autocorrelation: ArrayLike, observations: ArrayLike, length: ArrayLike) -> Floats:
    """By how much blocks of this length understate the variance of an AR(1) series' mean."""
    rho = np.asarray(autocorrelation)
    a = np.clip(rho + ratio(1 + 3 * rho, observations), 0, MAX_AUTOCORRELATION)
    return ratio(1, 1 - 2 * a * (1 - np.power(a, length)) / np.multiply(length, 1 - a**2))


def choose_blocks(panel: Panel, sketch: Outline, winner: int | None, min_length: int) -> Blocking:
    """Choose the blocks from the winner and a sample of distinct trials. Some trial must vary."""
    long_enough = sketch.varies & (sketch.observations >= MIN_BLOCKS)
    rho = np.where(long_enough if long_enough.any() else sketch.varies, sketch.autocorrelation, np.nan)
    trials = distinct(rho, 0.25 / math.sqrt(panel.periods))
    if winner is None or not sketch.varies[winner]:
        winner = int(trials[np.argmax(sketch.observations[trials])])
    family = _persistence(rho[trials], sketch.observations[trials])
    r = max(float(sketch.autocorrelation[winner]), family)
    length = max(wanted_length(r, int(sketch.observations[winner])), min_length)
    fewest = fewest_blocks(gather(panel, np.array, trials=np.array([winner])))
    finest = min(max(panel.periods // length, fewest), MAX_BLOCKS)
    trials = np.concatenate([[winner], trials[trials != winner]])
    ladder = [finest >> doublings for doublings in range(max(1, (finest // fewest).bit_length()))]
    lagged = gather(panel, _block_autocorrelations, ladder, trials=trials)
    leftovers = [_leftover(column, blocks) for column, blocks in zip(lagged.T, ladder, strict=True)]
    rung = next((rung for rung, leftover in enumerate(leftovers) if leftover <= TOLERATED), -1)
    return Blocking(ladder[rung], leftovers[rung], finest, trials)


def fewest_blocks(series: Floats) -> int:
    """The coarsest blocking that leaves this one series enough active blocks, if any does."""
    rows, periods = np.flatnonzero(np.abs(series[0]) > 0), series.shape[1]
    blocks = min(MIN_BLOCKS, periods)
    while len(rows) >= MIN_BLOCKS and blocks < min(periods, MAX_BLOCKS):
        if np.count_nonzero(np.diff(np.searchsorted(rows, block_edges(periods, blocks)))) >= MIN_BLOCKS:
            break
        blocks = min(periods, blocks + 1 + blocks // 32)
    return blocks


def _persistence(autocorrelations: Floats, observations: Index) -> float:
    """The 90th percentile, less the part that is noise. The lower tail shows how far noise reaches."""
    noise = float(np.median(observations)) ** -0.5
    low, middle, high = np.quantile(autocorrelations, [0.1, 0.5, 0.9])
    return float(high - np.clip(middle - low - 0.75 * noise, noise, 3 * noise))


def _block_autocorrelations(tile: Floats, ladder: list[int]) -> Floats:
    outlines = (outline(ArrayPanel(block_sums(tile, blocks))) for blocks in ladder)
    return np.column_stack([each.autocorrelation + ratio(1, each.observations) for each in outlines])


def _leftover(lagged: Floats, blocks: int) -> float:
    """The median autocorrelation between blocks, or zero if it is both small and within its own noise."""
    known = lagged[~np.isnan(lagged)]
    median = float(np.median(known)) if len(known) else 0.0
    return min(median, 0.9) if median > min(TOLERATED, 2 / math.sqrt(blocks * max(1, len(known)))) else 0.0
