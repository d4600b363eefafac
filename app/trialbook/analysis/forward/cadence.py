"""Which dates a forward test expects, so that one left out is noticed. Times are microseconds since 1970."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from trialbook.analysis.forward.holidays import TradingDays, weekday
from trialbook.record import stamps
from trialbook.record.series import Times
from trialbook.record.stamps import DAY
from trialbook.stats.panel import Mask

_MONTH = stamps.YEAR / 12
_NAMES = {1: "monthly", 3: "quarterly", 6: "half-yearly", 12: "yearly"}
# A weekend or a holiday moves a week's date by up to two days, and a month's by up to six.
_WEEK_SLIP, _MONTH_SLIP = 2, 6
# No market closes for this long.
_CLOSED = 31 * DAY
# A step this many times the usual one has left something out.
_LONG = 1.5
# Steps within this share of the usual one are regular, and most of a regular series' steps are.
_NEAR, _MOSTLY = 0.2, 0.45


@dataclass(frozen=True)
class Cadence(ABC):
    """`step` is the usual time between observations."""

    name: str
    step: float

    @abstractmethod
    def counts_from(self, opened: int) -> int:
        """The earliest time that can stand for a period which begins after `opened`."""

    @abstractmethod
    def periods(self, times: Times) -> Times:
        """Equal for times that stand for the same period."""

    @abstractmethod
    def fits(self, times: Times) -> Mask:
        """Whether each could be a date of such a series."""

    @abstractmethod
    def missing(self, after: int, before: int, first: bool = False) -> int | None:
        """The first date expected between two. With `first`, `after` is the last time that does not count."""

    def following(self, after: int, first: bool = False) -> int:
        """The next date expected."""
        expected = self.missing(after, after + int(3 * self.step) + _CLOSED, first)
        return after + int(self.step) if expected is None else expected

    def known_from(self, time: int) -> int:
        """The earliest at which the return with this stamp could be known."""
        return time


@dataclass(frozen=True)
class Daily(Cadence):
    days: TradingDays

    def counts_from(self, opened: int) -> int:
        return (opened // DAY + 1) * DAY

    def periods(self, times: Times) -> Times:
        return times // DAY

    def fits(self, times: Times) -> Mask:
        return np.isin(weekday(times // DAY), list(self.days.possible))

    def missing(self, after: int, before: int, first: bool = False) -> int | None:
        day = self.days.first_between(after // DAY, before // DAY)
        return None if day is None else day * DAY


@dataclass(frozen=True)
class Weekly(Cadence):
    """A date stands for the seven days that end on it. `anchor` is one such day."""

    anchor: int

    def counts_from(self, opened: int) -> int:
        earliest = opened // DAY + 7
        return (earliest + (self.anchor - earliest) % 7 - 3) * DAY

    def periods(self, times: Times) -> Times:
        return (times // DAY - self.anchor + 3) // 7

    def fits(self, times: Times) -> Mask:
        return np.asarray(np.abs(times // DAY - self.anchor - 7 * self.periods(times)) <= _WEEK_SLIP)

    def missing(self, after: int, before: int, first: bool = False) -> int | None:
        last, following = self.periods(np.array([after, before])).tolist()
        return (self.anchor + 7 * (last + 1)) * DAY if following > last + 1 else None


@dataclass(frozen=True)
class Monthly(Cadence):
    """A date stands for the `months` calendar months that end with its own. `anchor` is one such month."""

    months: int
    anchor: int
    day: int

    def counts_from(self, opened: int) -> int:
        earliest = int(_month(np.array(opened))) + self.months
        return int(_start(np.array(earliest + (self.anchor - earliest) % self.months)))

    def periods(self, times: Times) -> Times:
        return (_month(times) - self.anchor) // self.months

    def fits(self, times: Times) -> Mask:
        slip = np.abs(times - self._date(_month(times))) // DAY
        return np.asarray((slip <= _MONTH_SLIP) & ((_month(times) - self.anchor) % self.months == 0))

    def missing(self, after: int, before: int, first: bool = False) -> int | None:
        last, following = self.periods(np.array([after, before])).tolist()
        return int(self._date(np.array(self.anchor + self.months * (last + 1)))) if following > last + 1 else None

    def known_from(self, time: int) -> int:
        """The start of a month names that month."""
        last_week = int(_start(_month(np.array(time)) + self.months)) - _MONTH_SLIP * DAY
        return last_week if self.day <= _MONTH_SLIP else time

    def _date(self, months: Times) -> Times:
        return np.minimum(_start(months) + (self.day - 1) * DAY, _start(months + 1) - DAY)


@dataclass(frozen=True)
class Spaced(Cadence):
    """Bars within a day, or any other spacing. A time stands for the step that ends on it.

    A pause longer than `longest` is allowed only from a time of day at which the development series paused to one
    at which it went on, and over no whole trading day.
    """

    longest: float
    days: TradingDays
    closes: frozenset[int] = frozenset()
    opens: frozenset[int] = frozenset()

    def counts_from(self, opened: int) -> int:
        return opened + int(self.step) + 1

    def periods(self, times: Times) -> Times:
        return times

    def fits(self, times: Times) -> Mask:
        shortest = self.step / 3 if self.longest <= _LONG * self.step else 0  # An irregular series has none.
        return np.diff(times, prepend=times[:1] - int(self.step)) >= shortest

    def following(self, after: int, first: bool = False) -> int:
        return after + 1 if first else super().following(after)

    def missing(self, after: int, before: int, first: bool = False) -> int | None:
        if before - after <= self.longest:
            return None
        # The test may open in the night, so its first bar may come at any time of its first session.
        if self.step < DAY and (first or after % DAY in self.closes):
            if (day := self.days.first_between(after // DAY + first, before // DAY)) is not None:
                return day * DAY + min(self.opens, default=0)
            if first or before % DAY in self.opens:
                return None
        return after + int(self.step)


def cadence(times: Times, periods_per_year: float) -> Cadence:
    """From the development dates, which are evidence of the frequency. Without them, from `periods_per_year`."""
    if len(times) < 3:
        return _declared(periods_per_year)
    steps = np.diff(times)
    step = float(np.quantile(steps, 0.5, method="lower"))
    regular = bool(np.mean(np.abs(steps - step) <= _NEAR * step) >= _MOSTLY)
    if regular and _near(step, DAY):
        return Daily("daily", DAY, TradingDays.of(times))
    if regular and _near(step, 7 * DAY, 0.01):
        return Weekly("weekly", 7 * DAY, int(np.bincount(times // DAY % 7).argmax()))
    for months in _NAMES:
        if regular and _near(step, months * _MONTH) and (np.diff(_month(times)) > 0).all():
            day = int(np.median((times - _start(_month(times))) // DAY)) + 1
            return Monthly(_NAMES[months], months * _MONTH, months, int(_month(times[-1])), 31 if day >= 28 else day)
    if not regular or step > DAY:
        return Spaced(
            _every(step), step, _LONG * (step if regular else float(np.quantile(steps, 0.99))), TradingDays.of(times)
        )
    pauses = np.flatnonzero(steps > _LONG * step)
    closes, opens = (frozenset((times[pauses + side] % DAY).tolist()) for side in (0, 1))
    return Spaced(_every(step), step, _LONG * step, TradingDays.of(times), closes, opens)


def _declared(periods_per_year: float) -> Cadence:
    step = stamps.YEAR / periods_per_year
    if 240 <= periods_per_year <= 366:
        return Daily("daily", DAY, TradingDays.plain(7 if periods_per_year >= 360 else 5))
    if _near(step, 7 * DAY, 0.05):
        return Weekly("weekly", 7 * DAY, anchor=1)  # A Friday.
    if months := next((months for months in _NAMES if _near(step, months * _MONTH, 0.01)), None):
        return Monthly(_NAMES[months], months * _MONTH, months, anchor=11, day=31)
    return Spaced(_every(step), step, _LONG * step, TradingDays.plain(5))


def _every(step: float) -> str:
    units = (("days", DAY), ("hours", DAY / 24), ("minutes", 6e7), ("seconds", 1e6))
    unit, size = next((pair for pair in units if step >= 2 * pair[1]), units[-1])
    return f"one every {step / size:.3g} {unit}"


def _near(step: float, usual: float, share: float = _NEAR) -> bool:
    return abs(step - usual) <= share * usual


def _month(times: Times) -> Times:
    return times.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)


def _start(months: Times) -> Times:
    return months.astype("datetime64[M]").astype("datetime64[us]").astype(np.int64)
