"""A series' intercept on factors, in a form that every test of a mean can take.

The least-squares intercept is a weighted mean of the series, so its error is the same weighted mean of the
residuals. `intercept_series` gives the intercept plus each period's share of that error: its influence function.
The mean of that series is the intercept, and resampling its blocks allows for the estimated betas, as White's and
Newey and West's standard errors do. The hedged series alone would treat the betas as known.
"""

from dataclasses import dataclass

import numpy as np

from trialbook.stats.moments import dot
from trialbook.stats.panel import Floats

# A series needs this many observations more than it has coefficients.
SPARE_OBSERVATIONS = 3
# What is smaller than this share of a series' size is rounding: 32-bit floats hold about seven digits.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Regression:
    """One row for each series, per period. `influence` is series x periods, and each row's mean is its alpha."""

    alpha: Floats
    betas: Floats
    residual_sd: Floats
    influence: Floats


def regress(series: Floats, factors: Floats) -> Regression | None:
    """Series x periods on factors x periods, with nothing missing. None if the data cannot tell the intercept."""
    periods, means = series.shape[1], factors.mean(axis=1)
    basis, to_betas = _orthonormal(factors)
    freedom = periods - len(basis) - 1
    if freedom < SPARE_OBSERVATIONS or _spans_a_constant(factors, len(basis)):
        return None
    series_means = series.mean(axis=1)
    loadings = series @ basis.T  # The basis is centred, so the series need not be.
    betas = loadings @ to_betas
    alpha = series_means - betas @ means
    residuals = series - np.column_stack([series_means, loadings]) @ np.vstack([np.ones(periods), basis])
    squares = dot(residuals, residuals)
    # A mix of the factors has no residual and no alpha, and their rounding errors must not pass for either.
    rounding = _ROUNDING * np.sqrt(dot(series, series) / periods)
    exact = squares <= periods * rounding**2
    residuals[exact], squares[exact], alpha[exact & (np.abs(alpha) <= rounding)] = 0, 0, 0
    weights = 1 - periods * (to_betas @ means) @ basis
    # The fit shrinks each residual by its leverage (MacKinnon and White's HC2).
    leverage = np.minimum(np.sum(basis**2, axis=0), 1 - 1 / periods)
    influence = np.multiply(residuals, weights / np.sqrt(1 - leverage), out=residuals)
    influence += (alpha - influence.mean(axis=1))[:, None]
    return Regression(alpha, betas, np.sqrt(squares / freedom), influence)


def _orthonormal(factors: Floats) -> tuple[Floats, Floats]:
    """Orthonormal rows that span the centred factors, and the matrix that turns loadings on them into betas."""
    scale = _sizes(factors)
    left, singular, basis = np.linalg.svd((factors - factors.mean(axis=1, keepdims=True)) / scale, full_matrices=False)
    kept = singular > _ROUNDING
    return basis[kept], (left[:, kept] / singular[kept] / scale).T


def _sizes(factors: Floats) -> Floats:
    sizes: Floats = np.linalg.norm(factors, axis=1, keepdims=True)
    return np.where(sizes > 0, sizes, 1)


def _spans_a_constant(factors: Floats, centred_rank: int) -> bool:
    return centred_rank < len(factors) and np.linalg.matrix_rank(factors / _sizes(factors), _ROUNDING) > centred_rank


def first_collinear(factors: Floats) -> int | None:
    """The first factor that a constant and those before it make up."""
    counts = range(1, len(factors) + 1)
    return next((count - 1 for count in counts if len(_orthonormal(factors[:count])[0]) < count), None)


def intercept_series(series: Floats, factors: Floats) -> Floats:
    """Series x periods whose means are the intercepts. A period that a factor lacks is missing."""
    known = ~np.isnan(factors).any(axis=0)
    if known.all() and (fit := regress(series, factors)):
        return fit.influence
    result = np.full(series.shape, np.nan)
    if known.any() and (fit := regress(series[:, known], factors[:, known])):
        result[:, known] = fit.influence
    return result
