"""One series' returns over another's periods: how a benchmark or a factor meets a trial on a different calendar."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trialbook.record import stamps
from trialbook.record.series import Floats, Times
from trialbook.record.stamps import DAY
from trialbook.stats.panel import Index, Mask

# Steps within this factor of each other are one frequency: months differ by a ninth, and a missing period doubles one.
_SAME = 1.5
# Easter, from Thursday to Tuesday. A longer step in a daily series holds missing observations.
_LONG_WEEKEND = 5 * DAY
# The longest that a large market closes, at the lunar new year.
_CLOSED = 11 * DAY
# The last business day of a week or month is at most this long before its last day.
_LABEL_SLACK = 3 * DAY
_WEEK, _SHORTEST_MONTH = 7 * DAY, 28 * DAY
# With fewer stamps, a weekend could be the median step.
_FEWEST_STAMPS = 6


@dataclass(frozen=True)
class _Periods:
    """Where a calendar's periods end, and their usual length."""

    ends: Times
    step: int

    @classmethod
    def of(cls, times: Times, declared: float) -> "_Periods":
        steps = np.diff(times)
        step = int(np.median(steps)) if len(steps) else int(declared // DAY * DAY or declared)
        if len(times) < _FEWEST_STAMPS and DAY < step <= _LONG_WEEKEND:
            step = DAY
        periods = cls(times, step)
        if periods.months and (_month_starts(times, 0) == times).all():  # The first of a month names that month.
            return cls(_month_starts(times, periods.months) - DAY, step)
        return periods

    @property
    def months(self) -> int:
        return round(12 * self.step / stamps.YEAR) if self.step >= _SHORTEST_MONTH else 0

    @property
    def slack(self) -> int:
        """How far a stamp may lie from the end of the period that it names."""
        return _LABEL_SLACK if self.step >= _WEEK else 0

    def by_day(self) -> "_Periods":
        """Each period ends with its day, whatever the hour of its stamp."""
        days = self.ends // DAY * DAY + DAY - 1
        return _Periods(days, self.step) if (np.diff(days) > 0).all() else self

    def usual_starts(self) -> Times:
        """Where each period starts if it has the usual length."""
        if self.months and (_month_starts(self.ends + _LABEL_SLACK + DAY, 0) > self.ends).all():
            return _month_starts(self.ends, 1 - self.months) - 1
        return self.ends - self.step


def _month_starts(times: Times, later: int) -> Times:
    months = times.view("datetime64[us]").astype("datetime64[M]") + later
    return np.asarray(months, "datetime64[us]").view(np.int64)


def places(calendar: Times, times: Times) -> tuple[Any, Any]:
    """Where a calendar's dates are among `times`, and which of them are there."""
    start = int(times.searchsorted(calendar[0]))
    if np.array_equal(times[start : start + len(calendar)], calendar):
        return slice(start, start + len(calendar)), slice(None)
    found_at = times.searchsorted(calendar)
    found = times[np.minimum(found_at, len(times) - 1)] == calendar if len(times) else found_at > 0
    return found_at[found], found


def meet(times: Times, other_times: Times, other: Floats, by_date: bool) -> Floats:
    """`other` over the periods stamped `times`, or `by_date`, only its values on those very stamps."""
    if not by_date:
        return over_periods(times, other_times, other)
    found, (target, source) = np.full(len(times), np.nan), places(other_times, times)
    found[target] = other[source]
    return found


def over_periods(times: Times, other_times: Times, other: Floats, periods_per_year: float = 365.25) -> Floats:
    """`other` compounded over each period of a series stamped `times`, or NaN where it does not cover one.

    A period runs from the stamp before it. The first, and one after a gap, has the usual length. A series that is
    coarser than `times` covers nothing. `periods_per_year` gives the length of a series' only period.
    """
    start = int(other_times.searchsorted(times[0]))
    if len(times) > 1 and np.array_equal(other_times[start : start + len(times)], times):
        return other[start : start + len(times)]
    declared = stamps.YEAR / periods_per_year
    own, theirs = _Periods.of(times, declared), _Periods.of(other_times, declared)
    if theirs.step > _SAME * own.step:
        return np.full(len(times), np.nan)
    if theirs.step * _SAME > DAY:
        own, theirs = _on_days(own, theirs)
    elif stamps.are_dates(own.ends):
        own = own.by_day()
    starts = _starts(own, theirs)
    first, stop = (theirs.ends.searchsorted(edges + theirs.slack, "right") for edges in (starts, own.ends))
    return np.where(_covered(starts, own.ends, theirs, first, stop), _compounded(other, first, stop), np.nan)


def _on_days(own: _Periods, theirs: _Periods) -> tuple[_Periods, _Periods]:
    """Both by their days. An evening in New York is the next day in UTC, as two daily series' weekends show."""
    zone_may_differ = own.step < _SAME * DAY and not (stamps.are_dates(own.ends) and stamps.are_dates(theirs.ends))
    own, theirs = own.by_day(), theirs.by_day()
    shifts = (0, -DAY, DAY) if zone_may_differ else (0,)
    inner = own.ends[(own.ends > theirs.ends[0]) & (own.ends < theirs.ends[-1])]  # No shift takes these past an end.
    shift = max(shifts, key=lambda shift: np.isin(inner + shift, theirs.ends).sum())
    return _Periods(own.ends + shift, own.step), theirs


def _starts(own: _Periods, theirs: _Periods) -> Times:
    alike = own.step < _SAME * theirs.step
    usual = own.ends - (own.step + 1) // 2 - theirs.slack if alike else own.usual_starts()
    follows = np.diff(own.ends) <= max(_SAME * own.step, _LONG_WEEKEND)
    return np.concatenate([usual[:1], np.where(follows, own.ends[:-1], usual[1:])])


def _covered(starts: Times, ends: Times, theirs: _Periods, first: Index, stop: Index) -> Mask:
    """Whether rows `first` to `stop` of their calendar span each period with no hole."""
    longest = max(_SAME * theirs.step, _CLOSED)
    holes = np.concatenate([[0], np.cumsum(np.diff(theirs.ends) > longest)])
    head, tail = np.minimum(first, len(holes) - 1), np.maximum(stop - 1, 0)
    reaches = ends - theirs.ends[tail] <= _LONG_WEEKEND
    return np.asarray((stop > first) & (theirs.ends[head] - starts <= longest) & (holes[head] == holes[tail]) & reaches)


def _compounded(values: Floats, first: Index, stop: Index) -> Floats:
    """The return over rows `first` to `stop`. That of one row is the row's own value, to the last bit."""
    padded = np.append(values, 0.0)
    with np.errstate(over="ignore", invalid="ignore"):
        growth = np.multiply.reduceat(1 + padded, np.column_stack([first, stop]).ravel())[::2]
    return np.where(stop - first == 1, padded[first], np.where(np.isfinite(growth), growth - 1, np.nan))
