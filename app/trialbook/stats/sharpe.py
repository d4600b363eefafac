"""Inference on Sharpe ratios, after Bailey and Lopez de Prado (2012, 2014) and Harvey and Liu (2015).

Sharpe ratios are per period and kurtosis is raw (3 for a normal). Array results hold NaN for "none".
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from trialbook.errors import UnavailableError
from trialbook.stats.multiplicity import as_count, check_level
from trialbook.stats.panel import Floats, ratio


@dataclass(frozen=True)
class Haircut:
    """The Sharpe ratio that a single test would need for the adjusted p, and the fraction given up."""

    sharpe: float
    fraction: float


def probabilistic_sharpe(
    sharpe: ArrayLike,
    observations: ArrayLike,
    skewness: ArrayLike = 0.0,
    kurtosis: ArrayLike = 3.0,
    benchmark: ArrayLike = 0.0,
) -> Floats:
    """One minus the p-value of "the Sharpe ratio is at most `benchmark`". Not a posterior probability."""
    precision = ratio(np.subtract(observations, 1), sharpe_variance(sharpe, skewness, kurtosis))
    root = np.sqrt(np.where(precision > 0, precision, np.nan))
    return np.asarray(special.ndtr(np.subtract(sharpe, benchmark) * root))


def deflation_benchmark(sharpes: ArrayLike, counted: int) -> float:
    """The published benchmark: the expected best of `counted` trials spread as `sharpes` (NaN skipped)."""
    if as_count(counted) == 1:
        return 0.0
    known = np.asarray(sharpes, dtype=np.float64)
    known = known[np.isfinite(known)]
    if len(known) < 2:
        raise UnavailableError("The variance of Sharpe ratios across trials needs two trials that have one.")
    return float(known.std(ddof=1)) * _approximate_maximum(counted)


def deflated_sharpe(
    sharpe: ArrayLike,
    observations: ArrayLike,
    skewness: ArrayLike = 0.0,
    kurtosis: ArrayLike = 3.0,
    *,
    sharpes: ArrayLike,
    counted: int,
) -> Floats:
    """The published deflated Sharpe ratio. For any other benchmark, use `probabilistic_sharpe`."""
    return probabilistic_sharpe(sharpe, observations, skewness, kurtosis, deflation_benchmark(sharpes, counted))


def minimum_track_record(
    sharpe: ArrayLike,
    skewness: ArrayLike = 0.0,
    kurtosis: ArrayLike = 3.0,
    benchmark: ArrayLike = 0.0,
    alpha: float = 0.05,
) -> Floats:
    """Observations at which the probabilistic Sharpe reaches 1 - alpha; NaN if it never does."""
    check_level(alpha)
    spread = ratio(special.ndtri(alpha), np.subtract(sharpe, benchmark))
    return np.asarray(1 + sharpe_variance(sharpe, skewness, kurtosis) * spread**2)


def minimum_backtest_length(sharpe: ArrayLike, counted: int) -> Floats:
    """The length below which noise is expected to reach `sharpe`: in years if the Sharpe ratio is annual."""
    return ratio(_approximate_maximum(counted), sharpe) ** 2


def haircut(sharpe: float, observations: int, adjusted_p: float, two_sided: bool = False) -> Haircut:
    """Harvey and Liu's haircut on normal tails. It never raises a Sharpe ratio or changes its sign."""
    size = abs(sharpe) if two_sided else sharpe
    if not (size > 0 and observations > 0 and 0 <= adjusted_p <= 1):
        raise UnavailableError("A haircut needs a Sharpe ratio in the tested direction and an adjusted p.")
    needed = -special.ndtri(adjusted_p / (1 + two_sided)) / np.sqrt(observations)
    kept = float(np.clip(needed / size, 0, 1))
    return Haircut(sharpe * kept, 1 - kept)


def sharpe_variance(sharpe: ArrayLike, skewness: ArrayLike, kurtosis: ArrayLike) -> Floats:
    """Of a Sharpe ratio's estimate, times the observations (Mertens, 2002). NaN for moments that cannot be."""
    variance = 1 - np.multiply(skewness, sharpe) + np.subtract(kurtosis, 1) * np.square(sharpe) / 4
    return np.where(variance > 0, variance, np.nan)


def _approximate_maximum(counted: int) -> float:
    count = as_count(counted)
    if count == 1:
        return 0.0
    near, far = -special.ndtri([1 / count, 1 / (count * np.e)])
    return float((1 - np.euler_gamma) * near + np.euler_gamma * far)
