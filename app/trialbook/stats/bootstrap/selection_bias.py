"""What the resampled maximum says about the size of a winner, in standard errors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from trialbook.stats.gaussian import density, independent_cdf
from trialbook.stats.panel import Floats, Mask

GRID = np.arange(-6, 40, 0.02)
# The bandwidth that turns masses into a density.
SMOOTHING = 0.1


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
        return cls((GRID + 0.01)[mass > 0], mass[mass > 0])

    @property
    def mean(self) -> float:
        return max(0.0, float((self.points * self.mass).sum()))

    def explain(self, observed: float) -> float:
        """The winner's likely effect, supposing that one trial has an edge and its rivals have none.

        That edge is the one whose expected best is `observed`. It is discounted by the chance that a rival
        won all the same.
        """

        def expected_best(effects: Floats) -> Floats:
            lead = effects[:, None] - self.points
            return np.asarray(((self.points + lead * special.ndtr(lead) + density(lead)) * self.mass).sum(axis=1))

        if observed <= 0:
            return observed
        edge = crossing(lambda effects: expected_best(effects) >= observed, 0, observed)
        lead, noise = (observed - self.points) / SMOOTHING, np.array(observed - edge)
        earned = density(noise) * (special.ndtr(lead) * self.mass).sum()
        lucky = special.ndtr(noise) * (density(lead) * self.mass).sum() / SMOOTHING
        return edge * float(earned / (earned + lucky)) if earned > 0 else 0.0


def crossing(reached: Callable[[Floats], Mask], low: float, high: float) -> float:
    """The least value in [low, high] at which a monotone condition holds, or `high` if there is none."""
    for _ in range(7):
        points = np.linspace(low, high, 17)
        first = int(np.count_nonzero(~reached(points[:-1])))
        low, high = float(points[max(first - 1, 0)]), float(points[first])
    return high
