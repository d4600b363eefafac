"""Cutting a calendar into blocks long enough to carry the series' dependence."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trialbook.stats.moments import FLAT, Outline, centre, dot
from trialbook.stats.panel import Floats, Index, Panel, gather, ratio

MIN_BLOCKS = 20
# More blocks than this in the winner's span cost time and add no power.
ENOUGH_BLOCKS = 256
MAX_BLOCKS = 1024
MAX_AUTOCORRELATION = 0.97
SAMPLE = 64


@dataclass(frozen=True)
class Blocking:
    """`leftover` is the autocorrelation that remains between blocks. `sample` holds distinct trials' sums
    over the finest blocks considered, the winner's first if it varies."""

    blocks: int
    leftover: float
    sample: Floats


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
    return first[np.linspace(0, len(first) - 1, min(SAMPLE, len(first))).astype(np.intp)]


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


def choose_blocks(panel: Panel, outline: Outline, winner: int | None, min_length: int) -> Blocking:
    """Choose the blocks from the winner and a sample of distinct trials. Some trial must vary."""
    long_enough = outline.varies & (outline.observations >= MIN_BLOCKS)
    rho = np.where(long_enough if long_enough.any() else outline.varies, outline.autocorrelation, np.nan)
    trials = distinct(rho, 0.25 / math.sqrt(panel.periods))
    if winner is None or not outline.varies[winner]:
        winner = int(trials[np.argmax(outline.observations[trials])])
    r = max(float(outline.autocorrelation[winner]), float(np.quantile(rho[trials], 0.9)))
    length = max(wanted_length(r, int(outline.observations[winner])), min_length)
    fewest = _fewest_blocks(gather(panel, np.array, trials=np.array([winner])))
    blocks = min(max(panel.periods // length, fewest), MAX_BLOCKS)
    trials = np.concatenate([[winner], trials[trials != winner]])
    sample = gather(panel, block_sums, blocks, trials=trials)
    leftover = _leftover(sample)
    while leftover > 0.1 and blocks // 2 >= fewest:
        blocks //= 2
        leftover = _leftover(block_sums(sample[:, : blocks * (sample.shape[1] // blocks)], blocks))
    return Blocking(blocks, min(max(leftover, 0), 0.9), sample)


def _fewest_blocks(series: Floats) -> int:
    """The coarsest blocking that leaves this one series enough active blocks, if any does."""
    rows, periods = np.flatnonzero(np.abs(series[0]) > 0), series.shape[1]
    blocks = min(MIN_BLOCKS, periods)
    while len(rows) >= MIN_BLOCKS and blocks < min(periods, MAX_BLOCKS):
        if np.count_nonzero(np.diff(np.searchsorted(rows, block_edges(periods, blocks)))) >= MIN_BLOCKS:
            break
        blocks = min(periods, blocks + 1 + blocks // 32)
    return blocks


def _leftover(sums: Floats) -> float:
    count, _, deviations = centre(sums)
    lagged = ratio(dot(deviations[:, 1:], deviations[:, :-1]), dot(deviations, deviations)) + ratio(1, count)
    known = lagged[~np.isnan(lagged)]
    return float(np.median(known)) if len(known) else 0.0
