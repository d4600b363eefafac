"""A family's stored series, aligned by date a tile at a time."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from hashlib import sha256
from itertools import chain, islice, starmap
from typing import Any, NamedTuple, TypeVar

import numpy as np

from trialbook.analysis.series.periods import places
from trialbook.analysis.series.yardsticks import Yardsticks
from trialbook.analysis.shelf import Call, Shelf
from trialbook.errors import InvalidError
from trialbook.record import stamps
from trialbook.record.protocol import Factor
from trialbook.record.protocol import Protocol as SearchProtocol
from trialbook.record.series import Blobs, Floats, Series, Times, as_times, as_values
from trialbook.runners import Runner, in_process
from trialbook.stats.factors import intercept_series
from trialbook.stats.panel import ArrayPanel, Index, Job, Panel

R = TypeVar("R")
_BATCH_BYTES = 16 * 2**20
_READING = "reading series"


@dataclass(frozen=True)
class Source:
    """Where an analysis reads series, where its tiles run, and whom it tells of (step, done, total).

    What it works out from series is kept on the `shelf`, for analyses of the same `scope`.
    """

    blobs: Blobs
    runner: Runner = in_process
    progress: Callable[[str, int, int], None] = lambda step, done, total: None
    shelf: Shelf = field(default_factory=Shelf)
    scope: Hashable = None

    def on_series(self, function: Callable[[Blobs, Any], R], batches: Iterable[tuple[Any, ...]]) -> Iterator[R]:
        """`function(blobs, batch)` for each batch of hashes."""

        def calls() -> Iterator[Call]:
            for batch in batches:
                self.progress(_READING, 0, 0)
                yield self.key(function, batch), partial(tuple, (self.blobs, batch))

        return self.shelf.run(self.runner, function, calls())

    def key(self, *inputs: Any) -> Hashable:
        """None if nothing is kept."""
        return (self.scope, sha256(pickle.dumps(inputs)).digest()) if self.shelf.room else None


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


@dataclass(frozen=True, slots=True)
class Row:
    """`by_date` is method 1's reading: the benchmark counts only on the series' own stamps.

    `digest` is a hash of all that decides the row's values.
    """

    series: tuple[Series, ...]
    excess: Excess
    by_date: bool = False
    digest: bytes = field(init=False, compare=False)

    def __post_init__(self) -> None:
        hashes = "".join([part.calendar + part.values for part in self.series])
        object.__setattr__(self, "digest", sha256(f"{_spelled(self.excess)}{self.by_date}{hashes}".encode()).digest())

    @property
    def observations(self) -> int:
        return sum([part.observations for part in self.series])


@lru_cache(maxsize=64)
def _spelled(excess: Excess) -> str:
    return sha256(repr(excess).encode()).hexdigest()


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
    """The `Panel` that the statistics walk. `step` names the work for progress reports.

    `calendar` is the hash of the dates of which `times` are a run. Without it no tile's result is kept.
    """

    source: Source
    rows: Sequence[Row]
    times: Times
    calendar: str | None = None
    step: str = _READING

    @property
    def trials(self) -> int:
        return len(self.rows)

    @property
    def periods(self) -> int:
        return len(self.times)

    def map(self, task: Callable[..., R], jobs: Iterable[Job]) -> Iterator[R]:
        def arguments(trials: Index, rest: tuple[Any, ...]) -> tuple[Any, ...]:
            return self.source.blobs, self.times, [self.rows[index] for index in trials.tolist()], task, rest

        return self.source.shelf.run(self.source.runner, _on_tile, self.calls(task, jobs, arguments))

    def reduced(self, values: Floats, how: Hashable) -> Panel:
        return _Reduced(values, self, how)

    def calls(self, work: Any, jobs: Iterable[Job], arguments: Callable[..., tuple[Any, ...]]) -> Iterator[Call]:
        done = 0
        for trials, rest in jobs:
            self.source.progress(self.step, done, self.trials)
            yield self._key(trials.tolist(), work, rest), partial(arguments, trials, rest)
            done += len(trials)

    def once(self, name: Hashable, compute: Callable[[], R], first: int | None = None) -> R:
        key = self._key(range(self.trials)[:first], name)
        return self.source.shelf.get(key, compute) if key else compute()

    def _key(self, trials: Iterable[int], *work: Any) -> Hashable:
        if not (self.calendar and self.source.shelf.room):
            return None
        rows, dates = self.rows, (self.calendar, self.times[:1].tolist(), self.periods)
        return self.source.key(b"".join([rows[index].digest for index in trials]), dates, work)

    def named(self, step: str) -> "SeriesPanel":
        return replace(self, step=step)

    def values(self, index: int) -> Floats:
        row: Floats = load_tile(self.source.blobs, self.times, [self.rows[index]])[0]
        return row


@dataclass(frozen=True)
class _Reduced(ArrayPanel):
    """Values in memory, whose tiles are known by the series that they came from."""

    origin: SeriesPanel
    how: Hashable

    def map(self, task: Callable[..., R], jobs: Iterable[Job]) -> Iterator[R]:
        calls = self.origin.calls((self.how, task), jobs, lambda trials, rest: (self.tile(trials), *rest))
        return self.origin.source.shelf.run(starmap, task, calls)


def read_calendars(blobs: Blobs, series: Iterable[Series]) -> Iterator[tuple[Series, Times]]:
    """One series for each distinct calendar, with its dates."""
    distinct = list({part.calendar: part for part in series}.values())
    pending, batch = (iter(distinct), _BATCH_BYTES // (8 * max((part.observations for part in distinct), default=1)))
    while parts := list(islice(pending, batch + 1)):
        yield from zip(parts, map(as_times, blobs.read([part.calendar for part in parts])), strict=True)


def union(calendars: Sequence[Times]) -> Times:
    """Most calendars lie within the longest, and need no sorting."""
    longest = max(calendars, key=len, default=np.empty(0, np.int64))
    others = [times for times in calendars if len(times) and not _within(times, longest)]
    if not others:
        return longest
    merged = np.sort(np.concatenate([longest, *others]))
    return np.asarray(merged[np.append(True, merged[1:] > merged[:-1])])


def _within(calendar: Times, times: Times) -> bool:
    _, found = places(calendar, times)
    return isinstance(found, slice) or bool(found.all())
