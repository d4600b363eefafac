"""Trials that reached into a sealed range."""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import islice, takewhile
from typing import Literal, TypeAlias

from trialbook.analysis.holdouts.footprints import Footprints
from trialbook.record import stamps
from trialbook.record.entries import Entry, Holdout, Revision, Trial
from trialbook.record.fields import Span
from trialbook.record.history import History, upto
from trialbook.schema.holdouts import Exposure

Kind: TypeAlias = Literal["leak", "possible_leak"]


def leak(trial: Trial, time: str, sealed: Span) -> Kind | None:
    """An undated result may have used any dates but those that were still to come when it was posted."""
    if ranges := trial.ranges:
        return "leak" if any(sealed.overlaps(*dates) for dates in ranges) else None
    return "possible_leak" if trial.has_result and stamps.first(time) >= sealed.first else None


def excused(history: History, entry: Entry[Trial], holdout: Holdout, position: int) -> bool:
    """Whether a possible leak is known not to be one: by a later ruling, or by its revision's dates, which bound it."""
    for ruling in upto(history.rulings, position):
        if ruling.position > entry.position and ruling.body.covers(holdout.name, entry.body.search, entry.body.key):
            return True
    if not entry.body.revision:
        return False
    revision = history.get(Revision, entry.body.revision).body
    return bool(revision.end) and not holdout.overlaps(
        revision.start or stamps.text(stamps.EARLIEST), revision.end or ""
    )


class Leaks:
    """Those of one holdout at a position, found only as far as they are asked for.

    Method 1 knew no `excuses` for a possible leak.
    """

    def __init__(
        self, history: History, holdout: Holdout, tables: Iterable[Footprints], position: int, excuses: bool = True
    ) -> None:
        self._history, self._holdout, self._tables = history, holdout, list(tables)
        self._position, self._excuses = position, excuses

    def kind(self, entry: Entry[Trial]) -> Kind | None:
        kind = leak(entry.body, entry.time, self._holdout)
        if kind == "possible_leak" and self._excuses and excused(self._history, entry, self._holdout, self._position):
            return None
        return kind

    def among(self, trials: Iterable[Entry[Trial]]) -> Iterator[Exposure]:
        for entry in trials:
            if kind := self.kind(entry):
                yield Exposure(
                    id=entry.position,
                    kind=kind,
                    holdout=self._holdout.name,
                    time=entry.time,
                    author=entry.author,
                    search=entry.body.search,
                    key=entry.body.key,
                )

    def came_before(self, position: int, time: str) -> bool:
        """Whether one was recorded before this entry, or claims to have run before it."""
        recorded = (entry for trials in self._footprints(position) for entry in _until(trials, position))
        backdated = (
            entry
            for table in self._tables
            for entry in upto(table.backdated, self._position)
            if stamps.last(entry.body.claimed_time or time) < stamps.first(time)
        )
        return any(map(self.kind, recorded)) or any(map(self.kind, backdated))

    def listed(self, limit: int, search: str | None = None) -> list[Exposure]:
        """At most `limit`, shared among the searches that leaked, so that one search's many hide no other's one."""
        queues: dict[str, list[Iterator[Exposure]]] = {}
        for trials in self._footprints(self._position, search):
            name = trials[0].body.search
            if name not in queues and len(queues) == limit:
                break
            leaks = self.among(_until(trials, self._position))
            if first := next(leaks, None):
                queues.setdefault(name, []).extend([iter([first]), leaks])
        streams: list[Iterator[Exposure]] = [
            merge(*queue, key=lambda exposure: exposure.id) for queue in queues.values()
        ]
        return list(islice(_in_turn(streams), limit))

    def _footprints(self, position: int, search: str | None = None) -> Iterator[list[Entry[Trial]]]:
        found = (table.touching(self._holdout, min(position, self._position), search) for table in self._tables)
        return merge(*found, key=lambda trials: trials[0].position)


def _until(trials: list[Entry[Trial]], position: int) -> Iterator[Entry[Trial]]:
    return takewhile(lambda entry: entry.position <= position, trials)


def _in_turn(streams: list[Iterator[Exposure]]) -> Iterator[Exposure]:
    while streams:
        unspent = []
        for stream in streams:
            if exposure := next(stream, None):
                unspent.append(stream)
                yield exposure
        streams = unspent
