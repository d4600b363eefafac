"""A family's stored series, aligned by date a tile at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from trialbook.record import stamps
from trialbook.record.protocol import Protocol as SearchProtocol
from trialbook.record.series import Blob, Blobs, Floats, Series, Times, as_times, as_values
from trialbook.runners import Runner, in_process
from trialbook.stats.panel import Job

R = TypeVar("R")
_BATCH_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Source:
    """Where an analysis reads series, where its tiles run, and whom it tells of (step, done, total)."""

    blobs: Blobs
    runner: Runner = in_process
    progress: Callable[[str, int, int], None] = lambda step, done, total: None


@dataclass
class Remembering:
    """Keeps what it has read, up to a budget, for an analysis's later passes. It pickles empty."""

    blobs: Blobs
    room: int = 384 * 2**20
    kept: dict[str, Blob] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        return Remembering, (self.blobs, 0)

    def read(self, hashes: Sequence[str]) -> list[Blob]:
        missing = list(dict.fromkeys(digest for digest in hashes if digest not in self.kept))
        fresh = dict(zip(missing, self.blobs.read(missing) if missing else (), strict=True))
        if (size := sum(map(len, fresh.values()))) <= self.room:
            self.room -= size
            self.kept.update(fresh)
        return [fresh.get(digest) or self.kept[digest] for digest in hashes]

    def forget(self) -> None:
        self.room, self.kept = 0, {}


class Excess(NamedTuple):
    """What turns a search's posted values into the series that is tested."""

    rate: float = 0.0
    benchmark: Series | None = None
    sign: float = 1.0

    @classmethod
    def of(cls, protocol: SearchProtocol) -> "Excess":
        rate = (protocol.benchmark and protocol.benchmark.annual_rate) or 0.0
        benchmark = protocol.benchmark.series if protocol.benchmark else None
        return cls(rate / protocol.periods_per_year, benchmark, -1.0 if protocol.direction == "less" else 1.0)


class Row(NamedTuple):
    series: tuple[Series, ...]
    excess: Excess


def load_tile(blobs: Blobs, times: Times, rows: Sequence[Row]) -> Floats:
    """Rows x times. An observation with no benchmark on its date is missing."""
    kinds = {row.excess for row in rows}
    benchmarks = [Row((kind.benchmark,), Excess()) for kind in kinds if kind.benchmark]
    tile = _align(blobs, times, [*rows, *benchmarks])
    against = {row.series[0]: values for row, values in zip(benchmarks, tile[len(rows) :], strict=True)}
    for kind in kinds - {Excess()}:
        where = np.flatnonzero([row.excess == kind for row in rows])
        tile[where] = (tile[where] - (against[kind.benchmark] if kind.benchmark else kind.rate)) * kind.sign
    return tile[: len(rows)]


def load_row(blobs: Blobs, row: Row) -> tuple[Times, Floats]:
    """One series on its own dates."""
    times = np.concatenate([np.empty(0, np.int64), *map(as_times, blobs.read([it.calendar for it in row.series]))])
    return times, load_tile(blobs, times, [row])[0] if len(times) else np.empty(0)


def _align(blobs: Blobs, times: Times, rows: Sequence[Row]) -> Floats:
    parts = [(index, part) for index, row in enumerate(rows) for part in row.series]
    calendars = list({part.calendar for _, part in parts})
    data = blobs.read([*calendars, *(part.values for _, part in parts)])
    places = {digest: _places(as_times(blob), times) for digest, blob in zip(calendars, data, strict=False)}
    tile = np.full((len(rows), len(times)), np.nan)
    for (index, part), blob in zip(parts, data[len(calendars) :], strict=True):
        target, source = places[part.calendar]
        tile[index, target] = as_values(blob)[source]
    return tile


def _places(calendar: Times, times: Times) -> tuple[Any, Any]:
    """Where a calendar's dates are among `times`, and which of them are there."""
    start = int(times.searchsorted(calendar[0]))
    if np.array_equal(times[start : start + len(calendar)], calendar):
        return slice(start, start + len(calendar)), slice(None)
    places = times.searchsorted(calendar)
    found = times[np.minimum(places, len(times) - 1)] == calendar if len(times) else places > 0
    return places[found], found


def _on_tile(blobs: Blobs, times: Times, rows: Sequence[Row], task: Callable[..., R], arguments: Any) -> R:
    return task(load_tile(blobs, times, rows), *arguments)


@dataclass(frozen=True)
class SeriesPanel:
    """The `Panel` that the statistics walk. `step` names the work for progress reports."""

    source: Source
    rows: Sequence[Row]
    times: Times
    step: str = "reading series"

    @property
    def trials(self) -> int:
        return len(self.rows)

    @property
    def periods(self) -> int:
        return len(self.times)

    def map(self, task: Callable[..., R], jobs: Iterable[Job]) -> Iterator[R]:
        return self.source.runner(_on_tile, self._calls(task, jobs))

    def _calls(self, task: Callable[..., Any], jobs: Iterable[Job]) -> Iterator[tuple[Any, ...]]:
        done = 0
        for trials, arguments in jobs:
            self.source.progress(self.step, done, self.trials)
            yield (self.source.blobs, self.times, [self.rows[index] for index in trials.tolist()], task, arguments)
            done += len(trials)

    def named(self, step: str) -> "SeriesPanel":
        return replace(self, step=step)

    def values(self, index: int) -> Floats:
        row: Floats = load_tile(self.source.blobs, self.times, [self.rows[index]])[0]
        return row


class Frequency(NamedTuple):
    """Series can share a panel if they agree in this. `step` is the usual gap in microseconds."""

    dated: bool
    step: float

    def matches(self, other: "Frequency") -> bool:
        return self.dated == other.dated and (not self.dated or 1 / 3 < self.step / other.step < 3)


def read_calendars(blobs: Blobs, series: Iterable[Series]) -> Iterator[tuple[Series, Times]]:
    """One series for each distinct calendar, with its dates."""
    distinct = list({part.calendar: part for part in series}.values())
    pending, batch = (iter(distinct), _BATCH_BYTES // (8 * max((it.observations for it in distinct), default=1)))
    while parts := list(islice(pending, batch + 1)):
        yield from zip(parts, map(as_times, blobs.read([part.calendar for part in parts])), strict=True)


def frequency(series: Series, times: Times) -> Frequency:
    gaps = np.diff(times[:256])
    return Frequency(series.start is not None, float(np.median(gaps)) if len(gaps) else stamps.DAY)


def union(times: Times, calendar: Times) -> Times:
    _, found = _places(calendar, times)
    return times if isinstance(found, slice) or found.all() else np.union1d(times, calendar)
