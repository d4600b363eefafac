"""How long a forward test is likely to take from here."""

import math
from dataclasses import dataclass

import numpy as np

from trialbook.stats.forward import bets, decay
from trialbook.stats.forward.record import divide
from trialbook.stats.forward.sequential import ForwardState, log_mixture
from trialbook.stats.panel import Floats, Mask

# From a day to half a century, in steps of 2%.
_YEARS = np.geomspace(1 / 365, 50, 500)
# The budget weighs as this many years of returns, so it is taken as good to about 0.7 either way.
_BUDGET_YEARS = 2.0


@dataclass(frozen=True)
class Outlook:
    """If the annual Sharpe ratio is `sharpe` from here on. None is more than fifty years, or too early to say."""

    sharpe: float
    years_to_confirm: float | None
    years_to_alarm: float | None


def outlook(state: ForwardState, threshold: float, sharpe: float | None = None) -> Outlook:
    """When the evidence would reach `threshold`, and the alarm sound, if each bet grew at its expected rate.

    By default `sharpe` is the budget, moved towards the forward returns' own as they add up.
    """
    year = state.periods_per_year
    stakes = state.stakes(state.known, *np.array([[state.count], [state.total], [state.squares]]))
    volatility, ratio = float(stakes.volatility[0]), float(stakes.ratio[0])
    if sharpe is None:
        earned = float(divide(state.total, volatility * math.sqrt(year)))
        sharpe = (_BUDGET_YEARS * state.budget + earned / ratio) / (_BUDGET_YEARS + state.count / year / ratio)
    # Where too little is known to bet yet, suppose Kelly's bets. All are in units of a year's volatility.
    annual = volatility * math.sqrt(year)
    ready = bool(stakes.against[0])
    leverages = annual * stakes.leverages[0] if ready else bets.SHARPES
    against = annual * float(stakes.against[0]) if ready else max(state.budget, decay.SMALLEST_FALL)

    wealth = state.log_wealth + _YEARS[:, None] * _growth(leverages, sharpe)
    rate = float(_growth(against, state.budget - sharpe) / stakes.alarm_ratio[0])
    joined = math.log(decay.YEARLY_STAKE) + np.logaddexp.accumulate(np.log(np.diff(_YEARS, prepend=0)) - rate * _YEARS)
    level = rate * _YEARS + np.logaddexp(state.detector.log_level, joined)
    return Outlook(
        sharpe,
        0.0 if state.log_peak >= math.log(threshold) else _first(log_mixture(wealth / ratio) >= math.log(threshold)),
        0.0 if state.decayed else _first(level >= math.log(decay.ALARM)),
    )


def _growth(leverage: Floats | float, sharpe: float) -> Floats:
    return np.asarray(leverage * sharpe - leverage**2 / 2)


def _first(reached: Mask) -> float | None:
    return float(_YEARS[reached.argmax()]) if reached.any() else None
