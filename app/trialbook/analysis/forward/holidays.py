"""The days on which a market trades, learnt from the dates of a development series."""

from calendar import monthrange
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, partial

import numpy as np

from trialbook.record import stamps
from trialbook.record.series import Times

_EPOCH = date(1970, 1, 1)
# Holidays change, so only this many of the latest years speak. Two must agree, or chance would name holidays.
_YEARS, _AGREEING = 6, 2
# A weekday trades if it is there at least this often, beside the commonest.
_USUAL = 0.5
# No market has more holidays than this share of its days. A series that lacks more shows none.
_MOST_CLOSED = 0.12
# Where a holiday at the weekend is kept instead: the Monday after it, or the Friday before.
_MOVED = {0: (-1, -2), 4: (1,)}
_TUESDAY = 1
# The holidays that move with Easter run from Carnival to Corpus Christi.
_EASTER_SEASON = range(-48, 61)


@dataclass(frozen=True)
class TradingDays:
    """Days are counted from 1970, and weekdays from Monday. `seen` is the days with an observation."""

    usual: frozenset[int]
    possible: frozenset[int]
    seen: frozenset[int] = frozenset()
    span: range = range(0)

    @classmethod
    def of(cls, times: Times) -> "TradingDays":
        days = np.unique(times // stamps.DAY)
        recent = days[days > days[-1] - 366 * _YEARS]
        counts = np.bincount(weekday(recent), minlength=7)
        # Under two weeks do not show which weekdays are left out.
        possible = np.flatnonzero(counts + (days[-1] - days[0] < 14))
        usual = np.flatnonzero(counts >= _USUAL * counts.max())
        span = range(int(recent[0]), int(recent[-1]) + 1)
        if counts[usual].sum() < (1 - _MOST_CLOSED) * len(span) * len(usual) / 7:
            span = range(0)
        return cls(frozenset(usual.tolist()), frozenset(possible.tolist()), frozenset(recent.tolist()), span)

    @classmethod
    def plain(cls, days_a_week: int) -> "TradingDays":
        return cls(frozenset(range(days_a_week)), frozenset(range(7)))

    def first_between(self, after: int, before: int) -> int | None:
        return next((day for day in range(after + 1, before) if self.trades(day)), None)

    def trades(self, day: int) -> bool:
        """False for a weekend, and for a day whose like was left out in each of the latest years."""
        moment = _EPOCH + timedelta(day)
        return moment.weekday() in self.usual and not any(map(self._always_closed, _likes(moment)))

    def _always_closed(self, like: Callable[[int], date]) -> bool:
        first, last = (_EPOCH + timedelta(day) for day in (self.span.start, self.span.stop))
        years = range(first.year, last.year + 1)
        days = [(like(year) - _EPOCH).days for year in years]
        telling = [day for day in days if day in self.span and (day + 3) % 7 in self.usual]
        return len(telling) >= _AGREEING and self.seen.isdisjoint(telling)


def weekday(days: Times) -> Times:
    return (days + 3) % 7  # 1970 began on a Thursday.


def _likes(day: date) -> Iterator[Callable[[int], date]]:
    """Each way in which a holiday can recur: as a function from a year to its date in that year."""
    for shift in (0, *_MOVED.get(day.weekday(), ())):
        yield partial(_anniversary, day + timedelta(shift))
    if (day.month, day.weekday()) == (12, _TUESDAY) and day.day in (27, 28):  # Christmas has taken the Monday.
        yield partial(_anniversary, day.replace(day=26))
    week = (day.day - 1) // 7
    yield lambda year: _on_or_after(date(year, day.month, 1), day.weekday()) + timedelta(weeks=week)
    if day.day + 7 > monthrange(day.year, day.month)[1]:
        yield lambda year: _on_or_after(date(year, day.month, monthrange(year, day.month)[1] - 6), day.weekday())
    if (from_easter := day - _easter(day.year)).days in _EASTER_SEASON:
        yield lambda year: _easter(year) + from_easter


def _on_or_after(day: date, wanted: int) -> date:
    return day + timedelta((wanted - day.weekday()) % 7)


def _anniversary(day: date, year: int) -> date:
    return date(year, day.month, 1) + timedelta(day.day - 1)


@cache
def _easter(year: int) -> date:
    import pandas as pd  # Slow to load, and seldom needed here.

    return (pd.Timestamp(year, 1, 1) + pd.offsets.Easter()).date()
