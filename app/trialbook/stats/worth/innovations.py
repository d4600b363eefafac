"""What each trial added to those before it.

A trial's innovation is the part of its t-statistic that earlier trials do not explain. With no edge the
innovations are independent standard normals, even if each trial was designed from the results of the earlier
ones: a hill climb's winner is a long sum of ordinary innovations, where a real discovery is a single large one.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy import special

from trialbook.stats.panel import Floats, Mask

# A trial with less than this share of new variance is a copy or a blend of earlier ones, up to rounding.
COPY = 1e-6
# The chance that unrelated series are taken to be related, which only costs a degree of freedom.
FALSE_LINK = 0.01
# A near-blend of earlier trials has a higher Sharpe ratio than theirs, which would rule out any shared edge. So an
# innovation's exposure is held to this many times its trial's, which sampling error alone seldom reaches.
MOST_EXPOSURE = 2.0


@dataclass(frozen=True)
class Entrants:
    """Trials in order of entry, with the correlation of their t-statistics on `freedom` degrees of freedom.

    `exposure` is each one's t for a unit of Sharpe ratio, and `weight` its t's part in the pick's Sharpe
    ratio. Only those `surveyed` were taken without regard to their results. `unseen`
    counts the earlier trials that each may have been built on, and that are not among these.
    """

    t: Floats
    correlation: Floats
    freedom: float
    skewness: float
    exposure: Floats
    weight: Floats
    surveyed: Mask
    unseen: Floats


@dataclass(frozen=True)
class Innovations:
    """`value` is each innovation in units of its own noise, and `novelty` the new share of its trial's deviation.

    `clarity` is under one where that noise is more than a t-statistic's.
    `exposure` is its mean for a unit of shared edge, and `weight` its part in the pick's Sharpe ratio.
    """

    value: Floats
    novelty: Floats
    clarity: Floats
    exposure: Floats
    weight: Floats
    surveyed: Mask

    def __add__(self, other: "Innovations") -> "Innovations":
        names = (field.name for field in fields(self))
        return Innovations(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in names))


def innovations_of(entrants: Entrants, adaptive: bool) -> Innovations:
    """Gram-Schmidt in order of entry. Unless `adaptive`, links that could be sampling error are left in."""
    left, t, exposure = entrants.correlation.copy(), entrants.t.copy(), entrants.exposure.copy()
    rows, removed = [], 0
    for trial in range(len(t)):
        exhausted = removed >= entrants.freedom / 2
        if left[trial, trial] < COPY or (exhausted and not entrants.weight[trial]):
            continue
        novelty, later = left[trial, trial] ** 0.5, slice(trial + 1, None)
        value, loadings = t[trial] / novelty, left[trial, later] / novelty
        most = MOST_EXPOSURE * entrants.exposure[trial]
        shared = np.clip(exposure[trial] / novelty, -most, most)
        # Estimated loadings add noise (Hotelling), and so does each step that we cannot see.
        clarity = (1 - removed / entrants.freedom) / (1 + entrants.unseen[trial]) ** 0.5
        noise = _stretch(value / entrants.freedom**0.5, entrants.skewness) / clarity
        weight = novelty * entrants.weight[trial]
        if not exhausted and (adaptive or _linked(loadings, left.diagonal()[later], entrants.freedom - removed)):
            left[later, later] -= np.outer(loadings, loadings)
            t[later] -= loadings * value
            exposure[later] -= loadings * shared
            weight += loadings @ entrants.weight[later]
            removed += 1
        rows.append((value / noise, novelty, clarity, shared / noise, weight * noise, entrants.surveyed[trial]))
    value, novelty, clarity, shared, weight, surveyed = np.array(rows).reshape(-1, 6).T
    return Innovations(value, novelty, clarity, shared, weight, surveyed > 0)


def beyond_chance(squared_correlations: Floats, freedom: float) -> Mask:
    """Which of these correlations are too large for any of them to be sampling error."""
    level = FALSE_LINK / max(1, len(squared_correlations))
    return np.asarray(squared_correlations * freedom > special.chdtri(1, level))


def _linked(loadings: Floats, variances: Floats, freedom: float) -> bool:
    """Whether later trials share this innovation: one of them strongly, or many a little."""
    distinct = variances >= COPY
    squared = loadings[distinct] ** 2 / variances[distinct]
    if not squared.any():
        return False
    return bool(
        beyond_chance(squared, freedom).any() or squared.sum() * freedom > special.chdtri(len(squared), FALSE_LINK)
    )


def _stretch(sharpe: float, skewness: float) -> float:
    """A large t is noisier than a normal: its deviation is estimated, and too small if its rare losses are missing."""
    return float((1 + sharpe**2 / 2 + max(0.0, -skewness * sharpe)) ** 0.5)
