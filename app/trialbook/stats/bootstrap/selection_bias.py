"""What the resampled maximum says about the size of a winner, in standard errors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trialbook.stats.gaussian import independent_cdf
from trialbook.stats.panel import Floats, Mask

# In standard errors. No count of trials that fits a float takes the maximum past the end.
STEP = 0.02
GRID = np.arange(-6, 40, STEP)
# A search tries this many intervals in each of its rounds, which narrows it by 16^7, about 3e8.
INTERVALS, ROUNDS = 16, 7


@dataclass(frozen=True)
class NullMaximum:
    """The largest statistic of a family with no edge, as masses on points."""

    points: Floats
    mass: Floats

    @classmethod
    def of(cls, maxima: Floats, outside: float, two_sided: bool) -> "NullMaximum":
        """Combine sorted replicate maxima with an independent normal for each trial outside them."""
        cdf = independent_cdf(GRID, outside, two_sided)
        if len(maxima):
            cdf = cdf * np.searchsorted(maxima, GRID) / len(maxima)
        mass = np.diff(cdf, append=1)
        return cls((GRID + STEP / 2)[mass > 0], mass[mass > 0])

    @property
    def mean(self) -> float:
        return max(0.0, float((self.points * self.mass).sum()))


def crossing(reached: Callable[[Floats], Mask], low: float, high: float) -> float:
    """The least value in [low, high] at which a monotone condition holds, or `high` if there is none."""
    for _ in range(ROUNDS):
        points = np.linspace(low, high, INTERVALS + 1)
        first = int(np.count_nonzero(~reached(points[:-1])))
        low, high = float(points[max(first - 1, 0)]), float(points[first])
    return high
