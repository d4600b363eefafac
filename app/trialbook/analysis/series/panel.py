"""A family's stored series, aligned by date a tile at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from trialbook.analysis.series.periods import places
from trialbook.analysis.series.yardsticks import Yardsticks
from trialbook.errors import InvalidError
from trialbook.record import stamps
from trialbook.record.protocol import Factor
from trialbook.record.protocol import Protocol as SearchProtocol
from trialbook.record.series import Blob, Blobs, Floats, Series, Times, as_times, as_values
from trialbook.runners import Runner, in_process
from trialbook.stats.factors import intercept_series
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
    """What turns a search's posted values into the series that is tested.

    `later` continues the benchmark, under no name, and the factors over dates that the protocol's own series lack.
    """

    rate: float = 0.0
    benchmark: Series | None = None
    sign: float = 1.0
    factors: tuple[Factor, ...] = ()
    cash: str | None = None  # The name of the factor that is the benchmark.
    later: tuple[tuple[str | None, Series], ...] = ()

    @classmethod
    def of(cls, protocol: SearchProtocol) -> "Excess":
        rate = (protocol.benchmark and protocol.benchmark.annual_rate) or 0.0
        subtracted = protocol.benchmark or protocol.cash
        benchmark, sign = subtracted.series if subtracted else None, -1.0 if protocol.direction == "less" else 1.0
        cash = subtracted.name if isinstance(subtracted, Factor) else None
        return cls(rate / protocol.periods_per_year, benchmark, sign, protocol.risks, cash)

    def continued(self, benchmark: Series | None, factors: Sequence[Factor] = ()) -> "Excess":
        later = [(None if factor.name == self.cash else factor.name, factor.series) for factor in factors]
        return self._replace(later=(*([(None, benchmark)] if benchmark else []), *later))

    @property
    def sources(self) -> dict[str | None, list[Series]]:
        """The series of the benchmark, under no name, and of each factor."""
        frozen: dict[str | None, Series] = {None: self.benchmark} if self.benchmark else {}
        frozen |= {factor.name: factor.series for factor in self.factors}
        return {name: [first, *(more for of, more in self.later if of == name)] for name, first in frozen.items()}

    def read(self, blobs: Blobs, by_date: bool = False) -> Yardsticks:
        return Yardsticks.read(blobs, chain.from_iterable(self.sources.values()), by_date)


class Row(NamedTuple):
    """`by_date` is method 1's reading: the benchmark counts only on the series' own stamps."""

    series: tuple[Series, ...]
    excess: Excess
    by_date: bool = False


def load_tile(blobs: Blobs, times: Times, rows: Sequence[Row]) -> Floats:
    """Rows x times. An observation whose period the benchmark or a factor lacks is missing.

    With factors, each row is regressed on them over `times`, and its mean is its intercept.
    """
    tile, calendars = _align(blobs, times, rows)
    kinds: defaultdict[tuple[Excess, bool], list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        kinds[row.excess, row.by_date].append(index)
    for (excess, by_date), members in kinds.items():
        if excess.sources:
            yardsticks = excess.read(blobs, by_date)
            for alike in _by_calendar(rows, members):
                parts = rows[alike[0]].series
                own = np.concatenate([calendars[part.calendar] for part in parts])
                tile[alike] = _net(tile[alike], times, own, bool(parts[0].start), excess, yardsticks)
        elif excess != Excess():
            tile[members] = (tile[members] - excess.rate) * excess.sign
    return tile


def _by_calendar(rows: Sequence[Row], members: list[int]) -> Iterable[list[int]]:
    alike = defaultdict(list)
    for index in members:
        alike[tuple(part.calendar for part in rows[index].series)].append(index)
    return alike.values()


def _net(values: Floats, times: Times, own: Times, dated: bool, excess: Excess, yardsticks: Yardsticks) -> Floats:
    """Series that share the calendar `own`, laid out on `times`. `values` is overwritten."""
    against = np.full((len(excess.sources), len(times)), np.nan)
    target, source = places(own, times)
    for row, sources in zip(against, excess.sources.values(), strict=True):
        row[target] = yardsticks.over(own, sources, dated)[source]
    values -= against[0] if excess.benchmark else excess.rate
    values *= excess.sign
    if not excess.factors:
        return values
    return intercept_series(values, np.where(np.isnan(values[0]), np.nan, against[-len(excess.factors) :]))


def load_row(blobs: Blobs, row: Row) -> tuple[Times, Floats]:
    """One series on its own dates."""
    calendars = blobs.read([part.calendar for part in row.series])
    times = np.concatenate([np.empty(0, np.int64), *map(as_times, calendars)])
    return times, load_tile(blobs, times, [row])[0] if len(times) else np.empty(0)


def load_later(
    blobs: Blobs, series: Series, excess: Excess, benchmark: Series | None, factors: Sequence[Factor] = ()
) -> tuple[Times, Floats]:
    """A result on sealed dates. The protocol's own benchmark and factors stand wherever they have a value.

    Raises `InvalidError`, naming the one that lacks a period.
    """
    excess = excess.continued(benchmark, factors)
    times, values = load_row(blobs, Row((series,), excess))
    yardsticks = excess.read(blobs)
    for name, sources in excess.sources.items():
        if (lacking := np.isnan(yardsticks.over(times, sources))).any():
            column = name or excess.cash
            what, field = (f"Factor {column!r}", "factors") if column else ("The search's benchmark", "benchmark")
            first = stamps.text(int(times[lacking][0]))
            raise InvalidError(f"{what} lacks these dates, from {first}. Post its values as {field}.", field)
    if np.isnan(values).any():
        raise InvalidError("These dates are too few to tell the intercept from the factors.", "factors")
    return times, values


def _align(blobs: Blobs, times: Times, rows: Sequence[Row]) -> tuple[Floats, dict[str, Times]]:
    """The posted values, and each calendar by its hash."""
    parts = [(index, part) for index, row in enumerate(rows) for part in row.series]
    digests = list({part.calendar for _, part in parts})
    data = blobs.read([*digests, *(part.values for _, part in parts)])
    calendars = dict(zip(digests, map(as_times, data), strict=False))
    placed = {digest: places(calendar, times) for digest, calendar in calendars.items()}
    tile = np.full((len(rows), len(times)), np.nan)
    for (index, part), blob in zip(parts, data[len(digests) :], strict=True):
        target, source = placed[part.calendar]
        tile[index, target] = as_values(blob)[source]
    return tile, calendars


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
    pending, batch = (iter(distinct), _BATCH_BYTES // (8 * max((part.observations for part in distinct), default=1)))
    while parts := list(islice(pending, batch + 1)):
        yield from zip(parts, map(as_times, blobs.read([part.calendar for part in parts])), strict=True)


def frequency(series: Series, times: Times) -> Frequency:
    gaps = np.diff(times[:256])
    return Frequency(series.start is not None, float(np.median(gaps)) if len(gaps) else stamps.DAY)


def union(times: Times, calendar: Times) -> Times:
    _, found = places(calendar, times)
    return times if isinstance(found, slice) or found.all() else np.union1d(times, calendar)
