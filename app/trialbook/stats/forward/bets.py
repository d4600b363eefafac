"""How much to stake on the next return, from the past alone, and what the stake then earns."""

import math
from dataclasses import dataclass

import numpy as np

from trialbook.stats.forward.record import Sums, divide
from trialbook.stats.panel import Floats

# The test's wealth is spread over Kelly's bets for these annual Sharpe ratios, in these shares. They make
# the slowest of 1, 1.5, 2 and 3 as quick as it can be, beside a test that knows the answer. The backtest's own figure
# has no say, since selection inflates it.
SHARPES = np.array([0.5, 1.2, 2.0, 3.0, 5.0])
SHARES = np.array([0.02, 0.4, 0.12, 0.44, 0.02])
# Fewer non-zero returns than this say too little of the scale to size a bet by.
MIN_KNOWN = 20
# No bet is ruined by a move this many times the worst one known.
_SAFETY = 1.5
# What a bet keeps after a move beyond even that, so that one shock does not end the test for good.
_LEFT = 0.02
# Gains this steady (mean over root mean square, when trading) look like those of a seller of options. Until the
# record is long enough to have shown it, allow for a loss that takes them all back once in this many years.
_SMOOTH, _YEARS_BETWEEN_CRASHES = 0.55, 0.8
# The chance of having missed such a loss at which the allowance ends.
_MISSED = 0.01


@dataclass(frozen=True)
class Limits:
    """The largest leverage for the pick and against it, at each moment. Both are zero while too little is known."""

    long: Floats
    short: Floats


@dataclass(frozen=True)
class Stakes:
    """`leverages` has a column for each bet on the pick, and `against` is the decay alarm's bet.

    Their log returns are divided by `ratio` and by `alarm_ratio`, which allows for a budget in estimated volatilities.
    """

    volatility: Floats
    ratio: Floats
    leverages: Floats
    alarm_ratio: Floats
    against: Floats


def limits(known: Sums, periods_per_year: float, chances: int) -> Limits:
    """The best of many `chances` may have won by meeting no crash, so its record must be longer."""
    typical = np.sqrt(divide(known.squares, known.active))
    gain, between = divide(known.total, known.active), _YEARS_BETWEEN_CRASHES * periods_per_year
    untried = known.active < between * (math.log(chances) - math.log(_MISSED))
    unseen = np.where((gain > _SMOOTH * typical) & untried, gain * between / _SAFETY, 0)
    # However kind the record has been, a move of twice the typical size can come.
    loss = np.maximum(np.maximum(-known.lowest, unseen), 2 * typical)
    rise = np.maximum(known.highest, 2 * typical)
    ready = known.active >= MIN_KNOWN
    return Limits(divide(ready, _SAFETY * loss), divide(ready, _SAFETY * rise))


def kelly(annual_sharpe: Floats | float, volatility: Floats, periods_per_year: float) -> Floats:
    return divide(annual_sharpe / math.sqrt(periods_per_year), volatility)


def log_growth(leverage: Floats, values: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(1 + leverage * values, _LEFT)))
