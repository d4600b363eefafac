"""The price of reading a test again each time that its record grows."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from trialbook.stats.gaussian import density

# A reading that has had c chances is made at alpha / c^SPENDING. The first has its whole alpha, and all later
# ones together spend the integral of alpha / c^2 from 1 on: alpha again, however long the record grows.
SPENDING = 2


def chances_so_far(lengths: ArrayLike, cutoff: float) -> float:
    """How many times likelier noise is to reach `cutoff`, a t, at one of these lengths than at the last alone.

    Two readings of nearly the same record are nearly one chance. This is the smaller of two bounds: Hunter's
    (1976), which adds the chance of crossing between each reading and the next, and Pickands' (1969) for a
    record that is read without pause. Both are in the limit of a high cutoff.
    """
    growth = np.diff(np.log(np.unique(lengths)))
    # Past its cutoff a normal tail falls at this rate, which a high cutoff equals.
    steepness = float(density(np.array(cutoff)) / special.ndtr(-cutoff))
    stepwise = 1 + (2 * special.ndtr(steepness * np.sqrt(growth) / 2) - 1).sum()
    span = steepness**2 * growth.sum() / 2
    unbroken = (2 + span) * special.ndtr(np.sqrt(span / 2)) + np.sqrt(span / np.pi) * np.exp(-span / 4)
    return float(min(stepwise, unbroken))
