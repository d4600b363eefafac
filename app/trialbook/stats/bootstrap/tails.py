"""Tail probabilities of one trial's statistic, beyond the reach of the replicates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trialbook.stats.bootstrap.replicates import Reals
from trialbook.stats.multiplicity import student_p
from trialbook.stats.panel import Floats

# The exponential is fitted to this many of the largest replicates, which fixes its scale to within 14%...
TOP = 50
# ...and to at most one part in this many of them, since only the far tail is exponential.
TAIL_PART = 10
# Keeps the fit finite if the largest replicates are all equal.
SMALLEST_SCALE = 1e-9


@dataclass(frozen=True)
class Tail:
    """Sorted replicates, continued past their largest few by an exponential fitted to those."""

    ordered: Reals

    @classmethod
    def of(cls, replicates: Reals) -> "Tail":
        return cls(np.sort(replicates, axis=None))

    def __call__(self, statistic: ArrayLike) -> Floats:
        size = len(self.ordered)
        top = min(TOP, size // TAIL_PART)
        counted = resampled_p(size - np.searchsorted(self.ordered, np.asarray(statistic, np.float32)), size)
        if top < 2:
            return counted
        threshold = float(self.ordered[-top - 1])
        scale = max(float(self.ordered[-top:].mean(dtype=np.float64)) - threshold, SMALLEST_SCALE)
        beyond = np.maximum(np.subtract(statistic, threshold), 0)
        return np.where(beyond > 0, resampled_p(top, size) * np.exp(-beyond / scale), counted)


@dataclass(frozen=True)
class FamilyTail:
    """The p-value of any statistic, as the tested trial's alone and as the best of its family.

    `maxima` are sorted. Each of the trials `outside` the resample adds the larger of the tested trial's tail and
    that of the `pooled` replicates.
    """

    maxima: Floats
    own: Tail
    active_blocks: int
    two_sided: bool
    outside: float
    pooled: Tail | None

    def single(self, statistic: ArrayLike) -> Floats:
        return np.maximum(student_p(statistic, self.active_blocks, self.two_sided), self.own(statistic))

    def family(self, statistic: Floats) -> Floats:
        """A union bound, which can exceed 1."""
        p = resampled_p(len(self.maxima) - np.searchsorted(self.maxima, statistic), len(self.maxima))
        return p + self.outside * np.maximum(self.single(statistic), self.pooled(statistic)) if self.pooled else p


def resampled_p(exceedances: ArrayLike, reps: int) -> Floats:
    """The observed statistic counts as one more replicate, so a p-value is never zero."""
    return np.asarray(np.add(exceedances, 1) / (reps + 1))
