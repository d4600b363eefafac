"""Resampling a longer series at a holdout's length, to borrow the losses and persistence that it shows."""

from bisect import bisect_left

import numpy as np

from trialbook.stats.bootstrap.blocking import wanted_length
from trialbook.stats.bootstrap.blocks import block_t
from trialbook.stats.bootstrap.replicates import Design, draw
from trialbook.stats.panel import Floats, Index, strips

# Weighted draws are whole numbers below this, which are the same on every machine.
FINENESS = 1 << 30
# A run is at most one part in this many of the series, or all runs would be alike.
MIN_RUNS = 4
# Reweighting stops when the weights are worth one part in this many of the sample (Kish's effective size).
LEAST_WORTH = 4
# The tilt is sought on an even grid up to this, in standard deviations. The limit on worth is met long before.
LARGEST_TILT = 8
TILTS = 1 << 28
# The t of blocks that are all equal: beyond any that is observed, and still a float32.
UNBOUNDED = 1e30


def borrowed_t(series: Floats, edges: Index, rho: float, design: Design) -> Floats:
    """Replicates of the block t, when runs of `series`, moved to a mean of zero, fill blocks with these `edges`.

    Runs are taken around a circle, and are long enough for a lag-1 autocorrelation of `rho`.
    """
    size, blocks, lengths = int(edges[-1]), len(edges) - 1, np.diff(edges)
    # Neighbouring blocks come from one run, which keeps the dependence between them.
    run_length = min(wanted_length(rho, len(series)), len(series) // MIN_RUNS, size)
    blocks_per_run = max(1, run_length * blocks // size)
    run_of_block = np.arange(blocks) // blocks_per_run
    offset_in_run, span = edges[:-1] - edges[run_of_block * blocks_per_run], int(edges[blocks_per_run])
    running = np.concatenate([[0], np.cumsum(np.resize(series, len(series) + span))])
    run_means = (running[span:-1] - running[: len(series)]) / span
    weights = _tilted(run_means)
    mean_left, cumulative = (weights * run_means).sum(), np.cumsum(weights)[:-1] * FINENESS
    bits, replicates = design.bits(purpose=2), np.empty(design.reps)
    for strip in strips(design.reps, blocks):
        drawn = draw(bits, len(replicates[strip]), run_of_block[-1] + 1, FINENESS)
        first = np.searchsorted(cumulative, drawn)[:, run_of_block] + offset_in_run
        sums = running[first + lengths] - running[first] - mean_left * lengths
        t = block_t(sums)[0]
        replicates[strip] = np.where(np.isnan(t), np.where(sums[:, 0] > 0, UNBOUNDED, -UNBOUNDED), t)
    return replicates


def _tilted(means: Floats) -> Floats:
    """Exponential weights that move the mean to zero (Efron, 1981), or as far as `LEAST_WORTH` allows.

    A winner was selected for having few bad spells. Subtracting its mean would keep them few and shrink its
    ordinary gains; reweighting keeps the gains and makes the bad spells as frequent as the null requires.
    """
    never_zero = max(1e-9 * float(np.abs(means).max()), 1e-300)
    excess = np.sign(means.mean()) * means / max(float(means.std()), never_zero)

    def weights(tilt: float) -> Floats:
        raw = np.exp(-tilt * (excess - excess.min()))
        return np.asarray(raw / raw.sum())

    def enough(tilt: float) -> bool:
        tried = weights(tilt)
        return bool((tried * excess).sum() <= 0 or (tried * tried).sum() * len(tried) >= LEAST_WORTH)

    step = LARGEST_TILT / TILTS
    return weights(step * bisect_left(range(TILTS), True, key=lambda tried: enough(step * tried)))
