"""How many periods carry the information of one independent period, with a block length chosen from the data."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trialbook.stats.bootstrap.company import Company, usable
from trialbook.stats.forward.record import LAGS, Sums, divide
from trialbook.stats.panel import Floats, Index

_LAG = np.arange(1, LAGS + 1)
# Standard errors at which one autocorrelation among 64, or their running sum, is seldom chance.
_ONE_LAG, _MANY_LAGS = 3.2, 2.5
# Too low a ratio costs more errors than too high a one saves. To second order that is made up by ln(20) / 2 times
# the ratio's variance, which is four times that of the summed autocorrelations.
_MARGIN = 6
_MOST_PERSISTENT = 0.99


@dataclass(frozen=True)
class Dependence:
    """`ratio` is the long-run variance over one period's, at least 1. `block_length` is the lags that it sums."""

    ratio: Floats
    block_length: Index


def dependence(known: Sums) -> Dependence:
    """Sum the autocorrelations over a block, and let the last die away as an AR(1)'s would.

    The block ends at the last lag that stands out alone (after Politis and White, 2004), or where the running
    sum stands out most. The standard errors allow for volatility that clusters.
    """
    count, mean = known.count[:, None], known.mean[:, None]
    precision = divide(1, known.variance * (known.count - 1))[:, None]
    correlations = (known.products - (count - _LAG) * (mean * mean)) * precision
    correlations *= count >= 3 * _LAG
    noise = np.maximum(known.squared_products * divide(1, known.squares**2)[:, None], divide(1, count))
    summed, summed_noise = correlations.cumsum(axis=1), noise.cumsum(axis=1)

    alone = ((correlations > 0) & (correlations**2 > _ONE_LAG**2 * noise)) * _LAG
    scores = summed / np.sqrt(np.maximum(summed_noise, 1e-300))
    together = np.where(scores.max(axis=1) > _MANY_LAGS, scores.argmax(axis=1) + 1, 1)
    length = np.maximum(alone.max(axis=1), together)

    end = np.arange(len(length)), length - 1
    persistence = np.clip(correlations[:, 0], 0, _MOST_PERSISTENT)
    tail = np.maximum(correlations[end], 0) * persistence / (1 - persistence)
    ratio = np.maximum(1 + 2 * (summed[end] + tail), 1 + 2 * correlations.max(axis=1) * (length > 1))
    # Taking out the sample's own mean lowers each autocorrelation by about ratio / count.
    centring = 1 + divide(2 * length + 1, known.count)
    return Dependence(np.maximum(1, ratio * centring * (1 + _MARGIN * summed_noise[end])), length)


def wandering(development: Floats, rivals: Iterable[ArrayLike]) -> float:
    """How much more the family's means vary over years than any block shows: 1 without clear evidence.

    One series seldom shows that, so with no rivals it is not looked for.
    """
    others = usable(rivals)
    company = Company.of(development, others) if others else None
    return company.memory.factor if company else 1.0
