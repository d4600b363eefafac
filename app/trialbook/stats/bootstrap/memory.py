"""Evidence of dependence that outlasts the blocks, from variance that grows with the span and from late echoes."""

from dataclasses import dataclass

import numpy as np

from trialbook.stats.bootstrap.blocks import SAMPLE, Blocking, block_sums, block_totals, inflation
from trialbook.stats.bootstrap.participation import unit_sums
from trialbook.stats.moments import Outline, centre, dot
from trialbook.stats.panel import Floats, Index, Panel, gather, ratio, spaced

COARSE_BLOCKS = 10
FINE_BLOCKS = 70
LONGEST_LAG = 24
# For what an AR(1) leaves over.
ROOM = 1.1


@dataclass(frozen=True)
class Memory:
    """`factor` is how much larger the variance of a mean may be than the blocks show: 1 without clear
    evidence. `independent` is about how many unrelated series gave the evidence."""

    factor: float
    independent: float


def measure_memory(panel: Panel, sketch: Outline, blocking: Blocking, resampled: Index) -> Memory:
    """Under short memory the variance of a sum grows in proportion to its span.

    Growth beyond that, in the winner or across a sample of the family, is carried on to the whole record.
    """
    winner = blocking.sample[0]
    others = np.union1d(np.intersect1d(blocking.sample, resampled), spaced(resampled, SAMPLE))
    # Dependence that merged blocks already carry is no cause for doubt, but few blocks show little.
    fine = min(blocking.finest, max(blocking.blocks, FINE_BLOCKS))
    sums = gather(panel, block_sums, fine, trials=np.append(winner, others[others != winner]))
    count, _, deviations = centre(sums)
    weights = _uniqueness(sums, count)
    independent = max(1.0, float(weights.sum()))
    growth = _growth(deviations, count)
    evidence = [(float(np.average(growth, weights=weights)), independent), (float(growth[0]), 1.0)]
    clear = max((value for value, series in evidence if value > _chance_growth(series)), default=1.0)
    spans = np.log(count[0]) / np.log(max(2, count[0] / COARSE_BLOCKS))
    echoes = _echoes(deviations, count, weights, fine // blocking.blocks + 1)
    return Memory(max(float(clear**spans), echoes, _drift(sketch, blocking, panel.periods, independent)), independent)


def _drift(sketch: Outline, blocking: Blocking, periods: int, independent: float) -> float:
    """If neighbouring blocks correlate more than neighbouring periods explain, later blocks will too."""
    left, trials = blocking.understatement, blocking.sample
    explained = inflation(sketch.autocorrelation[trials], sketch.observations[trials], periods / blocking.blocks)
    clear = blocking.leftover > 3 / np.sqrt(blocking.blocks * min(independent, len(trials)))
    return left if clear and left > ROOM * np.median(explained) else 1.0


def _echoes(deviations: Floats, count: Floats, weights: Floats, first: int) -> float:
    """What clear correlation between blocks that are not neighbours, as from a season, adds to the variance."""
    lags = range(first, min(LONGEST_LAG, int(count[0]) // 4) + 1)
    products = np.reshape([dot(deviations[:, lag:], deviations[:, :-lag]) for lag in lags], (len(lags), len(count)))
    correlations = np.nan_to_num(ratio(products, dot(deviations, deviations)) + 1 / count) @ weights / weights.sum()
    return float(1 + 2 * correlations[correlations > 3 / np.sqrt(weights @ count)].sum())


def _uniqueness(sums: Floats, count: Floats) -> Floats:
    """One over the number of trials that tell the same story: squared correlations, net of chance."""
    unit = unit_sums(sums, sums.shape[1])
    shared = ((unit @ unit.T) ** 2).sum(axis=1) - (len(sums) - 1) / (sums.shape[1] - 1)
    return np.asarray(1 / np.maximum(shared * count / (count - 1), 1))


def _growth(deviations: Floats, count: Floats) -> Floats:
    """The variance of each trial's total as coarse blocks estimate it, over the fine blocks' estimate."""
    growth = np.ones(len(count))
    varies = dot(deviations, deviations) > 0
    for size in np.unique(count[varies]).astype(np.intp):
        chosen = varies & (count == size)
        fine = deviations[chosen, :size]
        coarse = block_totals(fine, COARSE_BLOCKS)
        growth[chosen] = dot(coarse, coarse) / dot(fine, fine) * (1 - 1 / size) / (1 - 1 / COARSE_BLOCKS)
    return growth


def _chance_growth(independent: float) -> float:
    """Wilson and Hilferty's 99% point of a mean square."""
    spread = 2 / (9 * (COARSE_BLOCKS - 1) * independent)
    return float(ROOM * (1 - spread + 2.326 * np.sqrt(spread)) ** 3)
