"""The participation ratio of a family's correlation matrix: a heuristic, never used in a decision."""

import numpy as np

from trialbook.errors import UnavailableError
from trialbook.stats.bootstrap.blocks import block_sums
from trialbook.stats.moments import Outline, centre, dot
from trialbook.stats.panel import Floats, Panel, gather, ratio, spaced

# These bound the correlation matrix to a billion multiplications.
MAX_TRIALS = 500
MAX_PERIODS = 4096


def participation_ratio(panel: Panel, moments: Outline) -> float:
    """(Sum of eigenvalues)^2 over the sum of their squares, from 1 for copies to K for unrelated trials.

    A large family is estimated from evenly spaced trials, and a long one from block sums. Periods that two
    trials do not share add nothing to their correlation.
    """
    varying = np.flatnonzero(moments.varies)
    if not len(varying):
        raise UnavailableError("No trial has a series that varies.")
    sample = spaced(varying, MAX_TRIALS)
    unit = gather(panel, unit_sums, min(panel.periods, MAX_PERIODS), trials=sample)
    products = unit @ unit.T
    np.fill_diagonal(products, 0)
    mean_square = float((products**2).sum()) / max(1, len(sample) * (len(sample) - 1))
    return len(varying) / (1 + (len(varying) - 1) * mean_square)


def uniqueness(sums: Floats, count: Floats) -> Floats:
    """For each trial, one over the number that tell the same story: squared correlations, net of chance."""
    unit = unit_sums(sums, sums.shape[1])
    by_chance = (len(sums) - 1) / (sums.shape[1] - 1)
    shared = ((unit @ unit.T) ** 2).sum(axis=1) - by_chance
    return np.asarray(1 / np.maximum(shared * count / (count - 1), 1))


def unit_sums(tile: Floats, blocks: int) -> Floats:
    """Centred block sums of length one, with zero where missing, so that products are correlations."""
    sums = block_sums(tile, blocks)
    deviations = np.where(np.isnan(sums), 0, sums - centre(sums)[1][:, None])
    return np.asarray(deviations * np.nan_to_num(ratio(1, np.sqrt(dot(deviations, deviations))))[:, None])
