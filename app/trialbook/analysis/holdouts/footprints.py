"""An index of the dates that trials have touched, so that no holdout has to read every trial.

It is derived from a history and may be dropped. Trials of one search on the same dates share a footprint, and each
of a footprint's ranges is a row of its dataset's table.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

import numpy as np

from trialbook.record import stamps
from trialbook.record.entries import Entry, Trial
from trialbook.record.fields import Span

_ROW = np.dtype(
    [("footprint", "i8"), ("search", "i8"), ("position", "i8"), ("first", "i8"), ("last", "i8"), ("days", "?")]
)


@dataclass(eq=False)
class Footprints:
    """One dataset's. Readers may use it while one writer adds to it."""

    trials: list[list[Entry[Trial]]] = field(default_factory=list)
    backdated: list[Entry[Trial]] = field(default_factory=list)
    _numbers: dict[Hashable, int] = field(default_factory=dict)
    _searches: dict[str, int] = field(default_factory=dict)
    _waiting: list[tuple[int, int, int, int, int, bool]] = field(default_factory=list)
    _rows: np.ndarray = field(default_factory=lambda: np.empty(0, _ROW))

    def add(self, entry: Entry[Trial]) -> None:
        """Takes effect at the next `publish`."""
        trial, ranges = entry.body, entry.body.ranges
        if not (ranges or trial.has_result):
            return
        if trial.claimed_time:
            self.backdated.append(entry)
        day_posted = None if ranges else stamps.first(entry.time) // stamps.DAY
        number = self._numbers.setdefault((trial.search, *ranges, day_posted), len(self.trials))
        if number == len(self.trials):
            self.trials.append([])
            search = self._searches.setdefault(trial.search, len(self._searches))
            bounds = [(stamps.EARLIEST, (day_posted + 1) * stamps.DAY, True)] if day_posted is not None else []
            bounds += [_bounds(start, end) for start, end in ranges]
            self._waiting += [(number, search, entry.position, *edges) for edges in bounds]
        self.trials[number].append(entry)

    def publish(self) -> None:
        if self._waiting:
            self._rows = np.concatenate([self._rows, np.array(self._waiting, _ROW)])
            self._waiting = []

    def touching(self, sealed: Span, position: int, search: str | None = None) -> Iterator[list[Entry[Trial]]]:
        """The trials of each footprint that may reach into `sealed`, in the order that the footprints appeared."""
        rows = self._rows[: self._rows["position"].searchsorted(position, "right")]
        if search is not None:
            rows = rows[rows["search"] == self._searches.get(search, -1)]
        in_days = (rows["first"] <= sealed.last) & (rows["last"] >= sealed.first)
        in_time = (rows["first"] <= stamps.last(sealed.end)) & (rows["last"] >= stamps.first(sealed.start))
        previous = None
        for number in rows["footprint"][np.where(rows["days"], in_days, in_time)]:
            if number != previous:
                yield self.trials[number]
            previous = number


def _bounds(start: str, end: str) -> tuple[int, int, bool]:
    """A range as `Span.overlaps` reads it, and whether that is in days."""
    first_day, last_day = stamps.local_day(start), stamps.local_day(end)
    if stamps.is_date(first_day) and stamps.is_date(last_day):
        return stamps.first(first_day), stamps.last(last_day), True
    return stamps.first(start), stamps.last(end), False
