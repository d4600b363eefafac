"""A confidence sequence for the Sharpe ratio: intervals that all hold it at once, however often they are read."""

import math

import numpy as np

from trialbook.stats.forward.record import divide
from trialbook.stats.panel import Floats

LEVEL = 0.9
# The prior's weight in years, which makes the intervals tightest after about three.
_PRIOR_YEARS = 0.5
# Fewer observations than this say too little of their own spread.
MIN_OBSERVATIONS = 12


def sharpe_interval(
    count: Floats, mean: Floats, own: Floats, known: Floats, ratio: Floats, periods_per_year: float
) -> tuple[Floats, Floats]:
    """Robbins's normal mixture, as an asymptotic confidence sequence (Waudby-Smith and others, 2024). Annual.

    `own` is the volatility since the opening and `known` that of the whole record, which may hold losses that have
    yet to come again. The interval covers either being right. NaN where there is none.
    """
    wider = np.maximum(own, known)
    years, prior = count / periods_per_year, _PRIOR_YEARS * ratio
    boundary = np.sqrt((years + prior) * (np.log1p(years / prior) - 2 * math.log(1 - LEVEL)))
    # The volatility is estimated too (Lo, 2002).
    error = wider * np.sqrt(ratio * (1 + divide(mean, wider) ** 2 / 2))
    centre, radius = mean * math.sqrt(periods_per_year), error * divide(boundary, years)
    usable = np.where((count >= MIN_OBSERVATIONS) & (own > 0), 1, np.nan)
    low = np.minimum(divide(centre - radius, own), divide(centre - radius, wider))
    high = np.maximum(divide(centre + radius, own), divide(centre + radius, wider))
    return usable * low, usable * high
