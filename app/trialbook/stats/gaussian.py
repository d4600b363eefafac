"""The maximum of standard normal statistics: the exact reference for a search of pure noise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from trialbook.errors import InvalidError
from trialbook.stats.multiplicity import as_count, check_level
from trialbook.stats.panel import Floats

# The trapezoid rule converges geometrically on smooth densities that vanish at both ends.
STEP = 0.005
GRID = np.arange(-9, 40, STEP)


@dataclass(frozen=True)
class SpuriousIC:
    """The expected best IC among features with no skill: exact, sqrt(2 ln P / T), and Gumbel's refinement."""

    exact: float
    asymptotic: float
    gumbel: float | None


@dataclass(frozen=True)
class ReferenceCell:
    """Rejection rates, in percent: at the single-trial cutoff, the family's, and with one trial shifted."""

    trials: int
    correlation: float
    naive: float
    corrected: float
    control: float


def independent_cdf(z: ArrayLike, trials: float, two_sided: bool = False) -> Floats:
    """P(maximum <= z) for independent trials; of absolute values if `two_sided`."""
    tail = np.minimum(1, (1 + two_sided) * special.ndtr(np.negative(z)))
    return np.asarray(np.exp(special.xlog1py(trials, -tail)))


def maximum_cdf(z: float, trials: int, correlation: float = 0.0) -> float:
    """P(maximum <= z) for equicorrelated trials, integrating over their shared component."""
    if not 0 <= correlation < 1:
        raise InvalidError("The correlation must be at least 0 and below 1.", field="correlation")
    given = independent_cdf((z - np.sqrt(correlation) * GRID) / np.sqrt(1 - correlation), as_count(trials))
    return float((given * density(GRID)).sum() * STEP)


def gaussian_cutoff(trials: int, alpha: float = 0.05, correlation: float = 0.0, two_sided: bool = False) -> float:
    """The value that the maximum exceeds with probability alpha."""
    check_level(alpha)
    if correlation == 0:
        return float(-special.ndtri(-np.expm1(np.log1p(-alpha) / as_count(trials)) / (1 + two_sided)))
    if two_sided:
        raise InvalidError("The equicorrelated reference is one-sided.", field="two_sided")
    from scipy.optimize import brentq  # Slow to import, and no report needs it.

    return float(brentq(lambda z: maximum_cdf(z, trials, correlation) - (1 - alpha), GRID[0], GRID[-1]))


def expected_maximum(trials: int, two_sided: bool = False) -> float:
    """The mean of the largest of independent standard normals (or of their sizes), by quadrature."""
    mass = np.diff(independent_cdf(GRID, as_count(trials), two_sided))
    return 0.0 if trials == 1 and not two_sided else float((mass * (GRID[1:] - STEP / 2)).sum())


def spurious_ic(features: int, observations: int, two_sided: bool = False) -> SpuriousIC:
    """Takes each feature's IC to be an independent N(0, 1 / observations)."""
    if observations < 1:
        raise InvalidError("The number of observations must be positive.", field="observations")
    root = float(np.sqrt(observations))
    log = float(np.log(as_count(features) * (1 + two_sided)))
    leading = (2 * log) ** 0.5
    gumbel = None
    if features > 1:
        location = leading - np.log(4 * np.pi * log) / (2 * leading)
        gumbel = float(location + np.euler_gamma / location) / root
    return SpuriousIC(expected_maximum(features, two_sided) / root, leading / root, gumbel)


def reference_table(repetitions: int = 50_000, seed: int = 21092026) -> tuple[ReferenceCell, ...]:
    """Simulate Table I of Mahé (2026), "Overfitting in strategy research". The defaults are its design."""
    random = np.random.default_rng(seed)
    return tuple(_cell(random, repetitions, k, rho) for rho in (0.0, 0.5, 0.9) for k in (1, 5, 20, 100))


def density(z: Floats) -> Floats:
    return np.asarray(np.exp(-z * z / 2) / np.sqrt(2 * np.pi))


def _cell(random: np.random.Generator, repetitions: int, trials: int, rho: float) -> ReferenceCell:
    shared = random.standard_normal((repetitions, 1))
    z = np.sqrt(rho) * shared + np.sqrt(1 - rho) * random.standard_normal((repetitions, trials))
    best, cutoff = z.max(axis=1), gaussian_cutoff(trials)
    rejected = best > gaussian_cutoff(1), best > cutoff, np.maximum(best, z[:, 0] + 3) > cutoff
    return ReferenceCell(trials, rho, *(100 * float(each.mean()) for each in rejected))
