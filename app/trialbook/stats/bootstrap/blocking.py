"""Choosing blocks that are long enough to carry the series' dependence.

The length starts from the rule for an AR(1) series, and doubles while neighbouring blocks stay correlated.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trialbook.stats.bootstrap.blocks import MAX_BLOCKS, MIN_BLOCKS, block_sums, fewest_blocks
from trialbook.stats.moments import Outline, outline
from trialbook.stats.panel import ArrayPanel, Floats, Index, Panel, gather, ratio, spaced

# Twice the 1.1447 of Andrews (1991) for Bartlett weights. His rule balances bias against variance, and a test
# suffers more from the bias.
PLUG_IN = 2.29
# More blocks than this in the winner's span cost time and add no power.
ENOUGH_BLOCKS = 256
# The AR(1) formulas diverge at 1. Andrews and Monahan (1992) stop at the same value.
MAX_AUTOCORRELATION = 0.97
# Blocks are merged while the autocorrelation between them is above this, which understates a variance by 18%.
TOLERATED = 0.1
# Keeps the correction for what is left between blocks finite: at most 19 times the variance.
MAX_LEFTOVER = 0.9
# A median of this many trials has a sixth of one trial's noise, and is quick to read.
SAMPLE = 64
# Trials whose autocorrelations differ by under this share of a standard error are taken for copies.
SAME_AUTOCORRELATION = 0.25
# Among equally persistent trials the 90th percentile lies 1.28 standard errors above the median, as the 10th
# lies below it. Of that lower gap, this much is put down to real differences and the rest to noise...
REAL_SPREAD = 0.75
# ...within these bounds, in standard errors. The lower keeps noise from lengthening the blocks of independent
# returns, and the upper keeps a few anti-persistent trials from hiding persistent ones.
NOISE_BOUNDS = (1, 3)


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


def choose_blocks(panel: Panel, sketch: Outline, winner: int | None, min_length: int) -> Blocking:
    """Choose the blocks from the winner and a sample of distinct trials. Some trial must vary."""
    long_enough = sketch.varies & (sketch.observations >= MIN_BLOCKS)
    rho = np.where(long_enough if long_enough.any() else sketch.varies, sketch.autocorrelation, np.nan)
    trials = distinct(rho, SAME_AUTOCORRELATION / math.sqrt(panel.periods))
    if winner is None or not sketch.varies[winner]:
        winner = int(trials[np.argmax(sketch.observations[trials])])
    persistence = max(float(sketch.autocorrelation[winner]), _persistence(rho[trials], sketch.observations[trials]))
    length = max(wanted_length(persistence, int(sketch.observations[winner])), min_length)
    fewest = fewest_blocks(gather(panel, np.array, trials=np.array([winner])))
    finest = min(max(panel.periods // length, fewest), MAX_BLOCKS)
    return _merged(panel, np.concatenate([[winner], trials[trials != winner]]), finest, fewest)


def distinct(values: Floats, step: float) -> Index:
    """The earliest trial in each cell of a grid over `values`, thinned evenly to a bounded sample.

    Near-copies of a trial share its cell, so padding a family cannot move what is estimated from these.
    """
    known = np.flatnonzero(~np.isnan(values))
    first = known[np.unique(np.rint(values[known] / step), return_index=True)[1]]
    return spaced(first, SAMPLE)


def wanted_length(autocorrelation: float, observations: int) -> int:
    """The block length for an AR(1) series of this persistence.

    The floor of half the cube root of the record allows for dependence that the first lag does not show.
    """
    rho = min(max(autocorrelation, 0), MAX_AUTOCORRELATION)
    plug_in = PLUG_IN * (4 * rho**2 * observations / (1 - rho**2) ** 2) ** (1 / 3)
    length = max(plug_in, observations ** (1 / 3) / 2, observations / ENOUGH_BLOCKS, 1)
    return math.ceil(round(length, 9))  # A cube root's last digit differs between machines.


def inflation(autocorrelation: ArrayLike, observations: ArrayLike, length: ArrayLike) -> Floats:
    """By how much blocks of this length understate the variance of an AR(1) series' mean."""
    sample = np.asarray(autocorrelation)
    bias = ratio(1 + 3 * sample, observations)  # Kendall (1954): a sample autocorrelation is too low by this.
    rho = np.clip(sample + bias, 0, MAX_AUTOCORRELATION)
    missed = 2 * rho * (1 - np.power(rho, length)) / np.multiply(length, 1 - rho**2)
    return ratio(1, 1 - missed)


def _persistence(autocorrelations: Floats, observations: Index) -> float:
    """The 90th percentile, less the part that is noise. The lower tail shows how far noise reaches."""
    error = float(np.median(observations)) ** -0.5
    low, middle, high = np.quantile(autocorrelations, [0.1, 0.5, 0.9])
    least, most = (bound * error for bound in NOISE_BOUNDS)
    return float(high - np.clip(middle - low - REAL_SPREAD * error, least, most))


def _merged(panel: Panel, sample: Index, finest: int, fewest: int) -> Blocking:
    """Halve the number of blocks until little autocorrelation is left, or `fewest` allows no more."""
    ladder = [finest >> doublings for doublings in range(max(1, (finest // fewest).bit_length()))]
    leftovers = _leftovers(panel, sample, ladder[:1])
    if leftovers[0] > TOLERATED and ladder[1:]:  # Most families stop at the first rung.
        leftovers += _leftovers(panel, sample, ladder[1:])
    rung = next((rung for rung, leftover in enumerate(leftovers) if leftover <= TOLERATED), -1)
    return Blocking(ladder[rung], leftovers[rung], finest, sample)


def _leftovers(panel: Panel, sample: Index, ladder: list[int]) -> list[float]:
    lagged = gather(panel, _block_autocorrelations, ladder, trials=sample)
    return [_leftover(column, blocks) for column, blocks in zip(lagged.T, ladder, strict=True)]


def _block_autocorrelations(tile: Floats, ladder: list[int]) -> Floats:
    """Trials x rungs. Among n independent blocks the sample autocorrelation averages -1 / n, so that is added."""
    outlines = (outline(ArrayPanel(block_sums(tile, blocks))) for blocks in ladder)
    return np.column_stack([sums.autocorrelation + ratio(1, sums.observations) for sums in outlines])


def _leftover(lagged: Floats, blocks: int) -> float:
    """The median autocorrelation between blocks, or zero if it is both small and within two standard errors."""
    known = lagged[~np.isnan(lagged)]
    median = float(np.median(known)) if len(known) else 0.0
    noise = 2 / math.sqrt(blocks * max(1, len(known)))
    return min(median, MAX_LEFTOVER) if median > min(TOLERATED, noise) else 0.0
