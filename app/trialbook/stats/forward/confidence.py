"""A confidence sequence for the Sharpe ratio: intervals that all hold it at once, however often they are read."""

import math

import numpy as np

from trialbook.stats.forward.record import Sums, divide
from trialbook.stats.panel import Floats

LEVEL = 0.9
# The prior's weight in years, which makes the intervals tightest after about three.
_PRIOR_YEARS = 0.5
# Fewer observations than this say too little of their own spread.
MIN_OBSERVATIONS = 12


def sharpe_interval(
    count: Floats, mean: Floats, own: Floats, known: Sums, ratio: Floats, periods_per_year: float
) -> tuple[Floats, Floats]:
    """Robbins's normal mixture, as an asymptotic confidence sequence (Waudby-Smith and others, 2024). Annual.

    `own` is the volatility since the opening and `known` sums the whole record, which may hold losses that have
    yet to come again. The interval covers either volatility being right. NaN where there is none.
    """
    wider = np.maximum(own, np.sqrt(known.variance))
    years, prior = count / periods_per_year, _PRIOR_YEARS * ratio
    boundary = np.sqrt((years + prior) * (np.log1p(years / prior) - 2 * math.log(1 - LEVEL)))
    error = wider * np.sqrt(ratio * known.sharpe_noise(np.maximum(divide(mean, wider), divide(known.mean, wider))))
    centre, radius = mean * math.sqrt(periods_per_year), error * divide(boundary, years)
    usable = np.where((count >= MIN_OBSERVATIONS) & (own > 0), 1, np.nan)
    low = np.minimum(divide(centre - radius, own), divide(centre - radius, wider))
    high = np.maximum(divide(centre + radius, own), divide(centre + radius, wider))
    return usable * low, usable * high
