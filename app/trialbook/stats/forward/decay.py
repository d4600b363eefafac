"""The alarm for an edge that has fallen short of its budget.

It is a Shiryaev-Roberts detector made of bets (Shin, Ramdas and Rinaldo, 2023): each period a little new wealth
joins a bet against the budgeted return. While the budget holds, all that is staked in ten years is one unit, so by
Ville's inequality it reaches `ALARM` with a chance of at most 1 / `ALARM`.
"""

import math
from dataclasses import dataclass

import numpy as np

from trialbook.stats.forward.record import running
from trialbook.stats.panel import Floats

# The last years' stakes have little time to grow, so this is false about 4% of the time where the bound allows 5.9%.
ALARM = 17.0
_YEARS = 10
# Staked on the first day, since an edge that was only ever in the backtest is dead from the start.
_HEAD_START = 0.35
YEARLY_STAKE = (1 - _HEAD_START) / _YEARS
# A bet sized for a smaller fall in the Sharpe ratio would take decades to notice even a reversal.
SMALLEST_FALL = 1.0


@dataclass(frozen=True)
class Detector:
    """In logs: what one unit staked on the first day has become, and all the stakes in units of that."""

    growth: float = 0.0
    stakes: float = math.log(_HEAD_START)

    @property
    def log_level(self) -> float:
        return self.growth + self.stakes

    def advanced(self, steps: Floats, periods_per_year: float) -> tuple["Detector", Floats]:
        """After bets with these log returns, with the log of the level after each."""
        growth = running(self.growth, steps)
        stakes = running(self.stakes, math.log(YEARLY_STAKE / periods_per_year) - growth[:-1], np.logaddexp)
        return Detector(float(growth[-1]), float(stakes[-1])), (growth + stakes)[1:]
