"""Evidence of dependence that outlasts the blocks, from variance that grows with the span and from late echoes."""

from dataclasses import dataclass

import numpy as np

from trialbook.stats.bootstrap.blocking import SAMPLE, Blocking, inflation
from trialbook.stats.bootstrap.blocks import block_sums, block_totals
from trialbook.stats.bootstrap.participation import uniqueness
from trialbook.stats.moments import Outline, centre, dot
from trialbook.stats.panel import Floats, Index, Panel, gather, ratio, spaced

# Growth is the variance that a few long blocks show over that of many short ones. With fewer than ten the first
# is mostly noise, and seventy leave the spans a factor of seven apart.
COARSE_BLOCKS = 10
FINE_BLOCKS = 70
# Two years of monthly blocks, so that a yearly season shows twice.
LONGEST_LAG = 24
# Box and Jenkins advise against autocorrelations at lags past a quarter of the record.
RECORD_PER_LAG = 4
# Blocks of an AR(1) series understate its variance by up to a tenth, which is no sign of long memory.
ROOM = 1.1
# A correlation is clear at this many standard errors: chance gives that once in 740, and 24 lags are tried.
CLEAR = 3
# Growth is clear at its 99% point, which is this many standard deviations of a normal.
NORMAL_99 = 2.326


@dataclass(frozen=True)
class Memory:
    """`factor` is how much larger the variance of a mean may be than the blocks show: 1 without clear
    evidence. `trials` gave the evidence, the winner first, and about `independent` of them are unrelated."""

    factor: float
    independent: float
    trials: Index


def measure_memory(panel: Panel, sketch: Outline, blocking: Blocking, resampled: Index) -> Memory:
    """The largest of three factors, from the winner and a sample of the family: growth, echoes and drift."""
    winner = blocking.sample[0]
    others = np.union1d(np.intersect1d(blocking.sample, resampled), spaced(resampled, SAMPLE))
    # Dependence that merged blocks already carry is no cause for doubt, but few blocks show little.
    fine = min(blocking.finest, max(blocking.blocks, FINE_BLOCKS))
    trials = np.append(winner, others[others != winner])
    sums = gather(panel, block_sums, fine, trials=trials)
    count, _, deviations = centre(sums)
    weights = uniqueness(sums, count)
    independent = max(1.0, float(weights.sum()))
    growth = _clear_growth(_growth(deviations, count), weights, independent, count[0])
    echoes = _echoes(deviations, count, weights, first_lag=fine // blocking.blocks + 1)
    drift = _drift(sketch, blocking, panel.periods, independent)
    return Memory(max(growth, echoes, drift), independent, trials)


def _growth(deviations: Floats, count: Floats) -> Floats:
    """The variance of each trial's total as coarse blocks estimate it, over the fine blocks' estimate.

    Under short memory the variance of a sum grows in proportion to its span, and this is 1.
    """
    growth = np.ones(len(count))
    varies = dot(deviations, deviations) > 0
    for size in np.unique(count[varies]).astype(np.intp):
        chosen = varies & (count == size)
        fine = deviations[chosen, :size]
        coarse = block_totals(fine, COARSE_BLOCKS)
        growth[chosen] = dot(coarse, coarse) / dot(fine, fine) * (1 - 1 / size) / (1 - 1 / COARSE_BLOCKS)
    return growth


def _clear_growth(growth: Floats, weights: Floats, independent: float, blocks: float) -> float:
    """Growth beyond chance, in the family or in the winner (the first trial), carried on to the whole record."""
    evidence = [(float(np.average(growth, weights=weights)), independent), (float(growth[0]), 1.0)]
    clear = max((value for value, series in evidence if value > _chance_growth(series)), default=1.0)
    steps_to_whole_record = np.log(blocks) / np.log(max(2, blocks / COARSE_BLOCKS))
    return float(clear**steps_to_whole_record)


def _chance_growth(independent: float) -> float:
    """Wilson and Hilferty's (1931) approximation to the 99% point of a mean square."""
    spread = 2 / (9 * (COARSE_BLOCKS - 1) * independent)
    return float(ROOM * (1 - spread + NORMAL_99 * np.sqrt(spread)) ** 3)


def _echoes(deviations: Floats, count: Floats, weights: Floats, first_lag: int) -> float:
    """What clear correlation between blocks that are not neighbours, as from a season, adds to the variance."""
    lags = range(first_lag, min(LONGEST_LAG, int(count[0]) // RECORD_PER_LAG) + 1)
    products = np.reshape([dot(deviations[:, lag:], deviations[:, :-lag]) for lag in lags], (len(lags), len(count)))
    unbiased = np.nan_to_num(ratio(products, dot(deviations, deviations)) + 1 / count)
    correlations = unbiased @ weights / weights.sum()
    return float(1 + 2 * correlations[correlations > CLEAR / np.sqrt(weights @ count)].sum())


def _drift(sketch: Outline, blocking: Blocking, periods: int, independent: float) -> float:
    """If neighbouring blocks correlate more than neighbouring periods explain, later blocks will too."""
    left, trials = blocking.understatement, blocking.sample
    explained = inflation(sketch.autocorrelation[trials], sketch.observations[trials], periods / blocking.blocks)
    clear = blocking.leftover > CLEAR / np.sqrt(blocking.blocks * min(independent, len(trials)))
    return left if clear and left > ROOM * np.median(explained) else 1.0
