"""The calendars that the calibration's series are laid on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trialbook.record import stamps
from trialbook.record.series import Times


@dataclass(frozen=True)
class Pace:
    """`days` gives the first so many dates, counted from 1970."""

    unit: str
    per_year: int
    days: Callable[[int], Times]

    def times(self, periods: int) -> Times:
        return self.days(periods) * stamps.DAY


def _weekdays(periods: int) -> Times:
    return np.busday_offset("1970-01-01", np.arange(periods)).astype(np.int64)


def _month_ends(periods: int) -> Times:
    return np.arange(1, periods + 1).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) - 1


def _every_day(periods: int) -> Times:
    return np.arange(periods)


EVERY_DAY = Pace("days", 365, _every_day)
DAILY = Pace("days", 252, _weekdays)
MONTHLY = Pace("months", 12, _month_ends)
