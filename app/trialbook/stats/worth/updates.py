"""A Sharpe ratio net of selection, after returns that had no part in the selection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from trialbook.stats.panel import Floats
from trialbook.stats.worth.net import TAIL, NetSharpe

# The in-sample figure becomes a prior with Student's tails, so that clear evidence against it prevails (O'Hagan, 1979).
FREEDOM = 2
_POINTS = np.sinh(np.linspace(-12, 12, 2400))


@dataclass(frozen=True)
class Observed:
    """An out-of-sample Sharpe ratio and its standard error, in the units of the figure that they update."""

    value: float
    error: float


def updated(before: NetSharpe, evidence: Sequence[Observed]) -> NetSharpe:
    """Bayes' rule, from the three numbers that a selection records. The evidence must not overlap in time."""
    if not evidence:
        return before
    precision = sum(each.error**-2 for each in evidence)
    value, error = sum(each.value / each.error**2 for each in evidence) / precision, precision**-0.5
    # Edges that are fine both where the prior lies and where the evidence does.
    edges = np.union1d(before.estimate + (before.high - before.low) * _POINTS / 8, value + error * _POINTS)
    middles = (edges[1:] + edges[:-1]) / 2
    with np.errstate(divide="ignore"):
        score = np.log(np.maximum(np.diff(_prior_cdf(before, edges)), 0)) - ((middles - value) / error) ** 2 / 2
    mass = special.softmax(score)
    estimate = float((mass * middles).sum())
    low, high = np.interp([TAIL, 1 - TAIL], np.cumsum(mass), edges[1:])
    return NetSharpe(estimate, min(estimate, float(low)), max(estimate, float(high)))


def _prior_cdf(before: NetSharpe, points: Floats) -> Floats:
    """Two halves of Student's t, each reaching one end of the interval, and weighted to keep the estimate as mean."""
    least = (before.high - before.low) / 10
    down, up = max(before.estimate - before.low, least), max(before.high - before.estimate, least)
    offset = points - before.estimate
    standard = special.stdtr(FREEDOM, special.stdtrit(FREEDOM, TAIL) * np.abs(offset) / np.where(offset < 0, down, up))
    below = 2 * standard * up / (up + down)
    return np.asarray(np.where(offset < 0, below, 1 - below * down / up))
