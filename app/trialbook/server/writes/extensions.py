"""Extending an attempt's series over later dates, at a cost that does not grow with its earlier extensions."""

from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trialbook.analysis.shelf import Shelf
from trialbook.record import stamps
from trialbook.record.series import Blobs, Calendar, Floats, Observations, Series, Times, as_times, as_values


class _Whole(NamedTuple):
    parts: list[Series]
    times: Times
    values: Floats


_NOTHING = _Whole([], np.empty(0, np.int64), np.empty(0))


def end_of(part: Series) -> int:
    return stamps.first(part.end or "")


@dataclass(frozen=True)
class Extensible:
    """An attempt's dated `parts`. The shelf keeps them joined under `key`, so that each is read once."""

    parts: list[Series]
    blobs: Blobs
    shelf: Shelf
    key: Hashable

    def agrees_with(self, posted: Observations) -> bool:
        """Whether the post repeats, exactly and in full, each part that it reaches into."""
        parts, (start, stop) = self.parts, posted.calendar.times[[0, -1]].tolist()
        first, last = bisect_left(parts, start, key=end_of), min(bisect_left(parts, stop, key=end_of), len(parts) - 1)
        if first > last:
            return True
        dates = end_of(parts[first - 1]) + 1 if first else stamps.EARLIEST, end_of(parts[last])
        if first == last:
            repeated = posted.between(*dates)
            return repeated is not None and repeated.series == parts[first]
        whole = self._whole()
        given, held = _cut(posted.calendar.times, posted.values, *dates), _cut(whole.times, whole.values, *dates)
        return all(map(np.array_equal, given, held))

    def joined_with(self, later: Observations) -> str | None:
        """The hash of all the values, unless they are constant."""
        whole = self._whole()
        times, values = np.append(whole.times, later.calendar.times), np.append(whole.values, later.values)
        self.shelf.put(self.key, _Whole([*self.parts, later.series], times, values))
        joined = Observations.of(values, Calendar(times, dated=False))
        return joined.series.values if joined and not joined.series.constant else None

    def _whole(self) -> _Whole:
        """What is kept may end with a part whose write was planned and never made."""
        kept: _Whole = self.shelf.find(self.key) or _NOTHING
        if kept.parts == self.parts:
            return kept
        data = self.blobs.read([digest for part in self.parts for digest in (part.calendar, part.values)])
        times, values = list(map(as_times, data[::2])), list(map(as_values, data[1::2]))
        return self.shelf.put(self.key, _Whole(self.parts, np.concatenate(times), np.concatenate(values)))


def _cut(times: Times, values: Floats, first: int, last: int) -> tuple[Times, Floats]:
    rows = slice(times.searchsorted(first), times.searchsorted(last, "right"))
    return times[rows], values[rows]
