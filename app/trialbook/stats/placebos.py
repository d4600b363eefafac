"""Tests on what a function earned from data whose direction was randomised."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from trialbook.stats.multiplicity import student_p
from trialbook.stats.panel import Floats

# A mean return below this is rounding, as when a strategy earns exactly its declared interest.
_DUST = 1e-14


def profit_p(means: Floats, sds: Floats, observations: Floats) -> float:
    """The p of "it earns nothing", from each run's mean, standard deviation and length: the larger of two tests'.

    Student's test across the runs holds whatever the dependence within one, but not if they are skewed. The sum of all
    returns over the root of their squares holds under any skew of the runs, if each period is a fair bet (Efron, 1969).
    """
    totals = means * observations
    if totals.sum() <= _DUST * observations.sum():
        return 1.0
    spread = float(totals.std(ddof=1))
    t = totals.mean() / spread * math.sqrt(len(totals)) if spread else math.inf
    squares = np.sum((observations - 1) * sds**2 + observations * means**2)
    return max(float(student_p(t, len(totals))), float(special.ndtr(-totals.sum() / math.sqrt(squares))))


@dataclass(frozen=True)
class Rank:
    """The first `used` runs decide, and `beaten_by` of them did as well as the real data, or are missing."""

    p_value: float
    used: int
    beaten_by: int


def sequential_rank(real: float, placebos: Floats, alpha: float) -> Rank:
    """Besag and Clifford's (1991) Monte Carlo p, which stops as soon as it cannot reach `alpha`.

    `placebos` has every planned run in order, and NaN for one that is unfinished.
    """
    as_good = np.flatnonzero(~(placebos < real))
    enough = max(1, most_to_pass(len(placebos), alpha))
    if len(as_good) < enough:
        return Rank((len(as_good) + 1) / (len(placebos) + 1), len(placebos), len(as_good))
    used = int(as_good[enough - 1]) + 1
    return Rank(enough / used, used, enough)


def most_to_pass(runs: int, alpha: float) -> int:
    """The lowest rank among the runs and itself with which the real result passes, or 0 if none does."""
    return math.floor(round(alpha * (runs + 1), 9))
