"""One error budget for all of a project's claims.

A claim is judged when its result arrives, by Benjamini and Hochberg's (1995) step-up over every claim so far. One
with no result stands at p = 1. At any one moment that keeps the false discovery rate at alpha, for claims that are
independent or positively dependent (Benjamini and Yekutieli, 2001).

Judging again at each new result would let a patient team pass noise, since the sum of alpha / n has no limit. A look
can be repeated in minutes, so it also pays for the run of failed looks before it. The n-th try of a run then has at
most 2 alpha / (n (n + 1)), and those sum to 2 alpha: however long one tries, under any dependence between the tries.
"""

import numpy as np
from numpy.typing import ArrayLike

from trialbook.stats.multiplicity import benjamini_hochberg
from trialbook.stats.panel import Floats


def adjust_claims(p: ArrayLike, others: ArrayLike = (), failures: int = 0) -> Floats:
    """The adjusted p of each claim in `p`, given the p of the project's other claims. NaN is "no result".

    `failures` counts the looks that have failed since a claim was last confirmed. It is 0 for a forward test,
    which cannot be tried again without waiting for new data.
    """
    own = np.atleast_1d(np.asarray(p, dtype=np.float64))
    adjusted = benjamini_hochberg(np.concatenate([own, np.asarray(others, dtype=np.float64)]))
    return np.minimum(1, adjusted[: len(own)] * _retry_factor(failures))


def claim_level(alpha: float, others: ArrayLike = (), failures: int = 0) -> float:
    """The largest p with which one more claim would pass."""
    ranked = np.sort(np.fmin(np.asarray(others, dtype=np.float64), 1))
    step = alpha / _retry_factor(failures) / (len(ranked) + 1)
    # Beside the new claim, the k-th smallest of the others has rank k + 1.
    passing = np.flatnonzero(ranked <= step * np.arange(2, len(ranked) + 2))
    return float(step * (passing[-1] + 2 if len(passing) else 1))


def _retry_factor(failures: int) -> float:
    return 1 + failures / 2
