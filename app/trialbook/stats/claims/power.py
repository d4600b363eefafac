"""What a holdout can show before it is spent, and what one that did not pass has shown.

Sharpe ratios are per period. `persistence` is how many times the variance of a long mean exceeds that of
independent periods, so a holdout is worth its observations divided by it.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from trialbook.stats.moments import Moments, describe
from trialbook.stats.multiplicity import check_level
from trialbook.stats.panel import ArrayPanel

# The customary target of a power calculation.
TARGET_POWER = 0.8
# The holdout test also allows for skew and dependence, and its tails are heavier than a normal's. On normal returns
# that raises a cutoff by this times its cube. The calibration's section on plans checks both figures.
_CAUTION = 0.011
# Estimating the variance costs a t-test half a cutoff's square in observations (Guenther, 1981), and blocks this much.
_LOST = 2
# The one-sided level at which a holdout rejects the Sharpe ratio of development.
_REJECTION = 0.05
# How many standard errors of luck a winner is excused: enough for the best of 100 equally good trials.
_LUCK_EXCUSED = 1.5
# Past this, an estimate of lag-1 autocorrelation says more about prices than about returns.
_MOST_PERSISTENT = 0.97


@dataclass(frozen=True)
class Measured:
    """A Sharpe ratio and its standard error."""

    sharpe: float
    error: float


def persistence(values: ArrayLike) -> float:
    """That of a first-order autoregression with the series' lag-1 autocorrelation, net of one standard error."""
    if not (moments := _moments(values)):
        return 1.0
    noise = 1 / math.sqrt(moments.observations[0])
    autocorrelation = float(moments.autocorrelation[0])
    rho = min(math.sqrt(max(autocorrelation, noise) ** 2 - noise**2), _MOST_PERSISTENT)
    return (1 + rho) / (1 - rho)


def measured(sharpe: float, observations: int, persistence: float = 1.0) -> Measured:
    """With Lo's (2002) standard error."""
    return Measured(sharpe, math.sqrt((1 + sharpe**2 / 2) * persistence / observations))


def measure(values: ArrayLike, persistence: float = 1.0) -> Measured | None:
    """That of a series, if it has one."""
    moments = _moments(values)
    return measured(float(moments.sharpe[0]), int(moments.observations[0]), persistence) if moments else None


def _moments(values: ArrayLike) -> Moments | None:
    series = np.asarray(values, dtype=np.float64).reshape(1, -1)
    moments = describe(ArrayPanel(series)) if series.size else None
    return moments if moments and moments.varies[0] else None


def falls_short(holdout: Measured, development: Measured | None, luck: float = 0.0) -> bool:
    """Whether a holdout rejects the Sharpe ratio of development, or any edge at all.

    `luck` is how much of that ratio selection is thought to have added. Only so much is excused:
    with none, a real edge that was also lucky would fail, and with all of it, pure luck never could.
    """
    cutoff = -float(special.ndtri(_REJECTION))
    if holdout.sharpe < -cutoff * holdout.error:
        return True
    if development is None:
        return False
    promised = development.sharpe - min(max(luck, 0.0), _LUCK_EXCUSED * development.error)
    return promised - holdout.sharpe > cutoff * math.hypot(holdout.error, development.error)


def holdout_power(sharpe: float, observations: float, level: float = 0.05, persistence: float = 1.0) -> float:
    """The chance that a holdout of this length passes at `level`, if `sharpe` is the truth."""
    cutoff = _cutoff(level)
    shift = sharpe * math.sqrt(max(observations / persistence - _lost(cutoff), 0))
    return float(special.ndtr(shift - cutoff))


def smallest_edge(observations: float, level: float = 0.05, persistence: float = 1.0) -> float | None:
    """The Sharpe ratio that such a holdout finds with the target power. None if it is too short for any."""
    cutoff = _cutoff(level)
    effective = observations / persistence - _lost(cutoff)
    return _needed_shift(cutoff) / math.sqrt(effective) if effective > 0 else None


def observations_needed(sharpe: float, level: float = 0.05, persistence: float = 1.0) -> float | None:
    """The length that finds `sharpe` with the target power. None if there is no edge to find."""
    cutoff = _cutoff(level)
    return ((_needed_shift(cutoff) / sharpe) ** 2 + _lost(cutoff)) * persistence if sharpe > 0 else None


def _cutoff(level: float) -> float:
    check_level(level, "level")
    normal = -float(special.ndtri(level))
    return normal + _CAUTION * normal**3


def _needed_shift(cutoff: float) -> float:
    return cutoff + float(special.ndtri(TARGET_POWER))


def _lost(cutoff: float) -> float:
    """The observations that estimating the variance costs."""
    return _LOST * cutoff**2
