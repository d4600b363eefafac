"""Series and calendars: little-endian binary, addressed by SHA-256.

A series keeps only the observations that are present, so that padding never changes its hashes.
An undated series counts its periods back from the end: its calendar runs from -n to -1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from typing import Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from trialbook.errors import InvalidError, VerificationError
from trialbook.record import limits, stamps
from trialbook.record.lazy import lazy

Floats: TypeAlias = NDArray[np.float64]
Times: TypeAlias = NDArray[np.int64]
Blob: TypeAlias = bytes | memoryview


@dataclass(frozen=True, slots=True, kw_only=True)
class Series:
    """How an entry names a series. `start` and `end` are absent if it is undated.

    `gap` is the dates on either side of its longest gap, if that is unusual, as around a sealed range. These
    three only spell out the calendar, so series are equal whatever their spelling.
    """

    calendar: str
    values: str
    observations: int
    start: str | None = field(default=None, compare=False)
    end: str | None = field(default=None, compare=False)
    gap: tuple[str, str] | None = field(default=None, compare=False)
    constant: bool = False

    @property
    def ranges(self) -> list[tuple[str, str]]:
        if not (self.start and self.end):
            return []
        return [(self.start, self.gap[0]), (self.gap[1], self.end)] if self.gap else [(self.start, self.end)]


class Blobs(Protocol):
    """Where series and calendars are kept. It must pickle if tiles are to run in other processes."""

    def read(self, hashes: Sequence[str]) -> Sequence[Blob]:
        """The bytes of each hash, in order, checked against it."""


@dataclass(frozen=True)
class Staged:
    """Series that are about to be stored, in front of those that are."""

    staged: Mapping[str, Blob]
    stored: Blobs

    def read(self, hashes: Sequence[str]) -> list[Blob]:
        older = iter(self.stored.read([digest for digest in hashes if digest not in self.staged]))
        return [self.staged.get(digest) or next(older) for digest in hashes]


def checked(digest: str, data: Blob | None) -> Blob:
    if data is None or sha256(data).hexdigest() != digest:
        raise VerificationError(f"Series {digest} {'is missing' if data is None else 'was changed'}.")
    return data


def as_times(data: Blob) -> Times:
    return np.frombuffer(data, "<i8")


def as_values(data: Blob) -> Floats:
    return np.frombuffer(data, "<f8")


@dataclass(frozen=True, eq=False)
class Calendar:
    """Strictly ascending microseconds, shared by the series that have the same dates."""

    times: Times
    dated: bool = True

    @classmethod
    def of(cls, times: Times) -> Self:
        """Raises `InvalidError` on dates that are missing, repeated or out of order."""
        if len(times) and not stamps.EARLIEST <= times.min() <= times.max() < stamps.LATEST:
            raise InvalidError("A date is missing or outside the years 1000 to 8999.", "dates")
        if len(faults := np.flatnonzero(times[1:] <= times[:-1])):
            before, after = (stamps.text(int(time)) for time in times[faults[0] :][:2])
            fault = f"{after} is there twice" if before == after else f"{after} comes after {before}"
            raise InvalidError(f"Dates must ascend without repeats, but {fault}.", "dates")
        return cls(np.ascontiguousarray(times, "<i8"))

    @classmethod
    def parse(cls, dates: Sequence[str]) -> Self:
        try:
            times = np.fromiter(map(stamps.first, dates), np.int64, len(dates))
        except ValueError as error:
            raise InvalidError(f"{error}.", "dates") from None
        if not stamps.are_dates(times) and (days := stamps.local_days(map(datetime.fromisoformat, dates))):
            times = np.array(days, np.int64)
        return cls.of(times)

    @lazy
    def digest(self) -> str:
        return sha256(self.times.data).hexdigest()

    @lazy
    def gap(self) -> tuple[str, str] | None:
        steps = np.diff(self.times)
        if not self.dated or not len(steps) or steps.max() <= max(1.5 * steps.mean(), 7 * stamps.DAY):
            return None
        before, after = self.times[steps.argmax() :][:2].tolist()
        return stamps.text(before, not stamps.are_dates(self.times)), stamps.text(after)

    @lazy
    def ends(self) -> tuple[str | None, str | None]:
        return stamps.ends(self.times) if self.dated else (None, None)


@dataclass(frozen=True, eq=False)
class Observations:
    """A checked series in memory, with at least one observation and none missing."""

    calendar: Calendar
    values: Floats
    series: Series

    @classmethod
    def of(cls, values: Floats, calendar: Calendar | None) -> Self | None:
        """NaN is a missing observation; with nothing else there is no series."""
        calendar = check_shape(values, calendar)
        if (missing := np.isnan(values)).any():
            values, calendar = values[~missing], Calendar(calendar.times[~missing], calendar.dated)
        if not len(values):
            return None
        low, high = extremes(values)
        values = (values + 0.0).astype("<f8", copy=False)  # Adding zero makes -0.0 hash as 0.0.
        start, end = calendar.ends
        series = Series(
            calendar=calendar.digest,
            values=sha256(values.data).hexdigest(),
            observations=len(values),
            start=start,
            end=end,
            gap=calendar.gap,
            constant=bool(low == high),
        )
        return cls(calendar, values, series)

    def between(self, first: int, last: int) -> Self | None:
        times = self.calendar.times
        rows = slice(times.searchsorted(first), times.searchsorted(last, "right"))
        return self.of(self.values[rows], Calendar(times[rows]))

    def blobs(self) -> dict[str, Blob]:
        return {
            self.series.calendar: self.calendar.times.data.cast("B"),
            self.series.values: self.values.data.cast("B"),
        }


def check_shape(values: Floats, calendar: Calendar | None) -> Calendar:
    """The calendar that goes with `values`, if they are a series of a permitted length."""
    if values.ndim != 1 or len(values) > limits.OBSERVATIONS:
        raise InvalidError(f"A series is one column of at most {limits.OBSERVATIONS:,} values.", "values")
    if calendar is None:
        return Calendar(np.arange(-len(values), 0, dtype="<i8"), dated=False)
    if len(values) != len(calendar.times):
        raise InvalidError(f"There are {len(values)} values for {len(calendar.times)} dates.", "values")
    return calendar


def extremes(values: Floats) -> tuple[float, float]:
    """The least and greatest value present, which must be of a permitted size."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if max(-low, high) > limits.MAGNITUDE:
        raise InvalidError(
            f"A value is {low if -low > high else high}. Values must be finite and at most "
            f"{limits.MAGNITUDE:g} in size; a missing one is null or NaN.",
            "values",
        )
    return low, high
