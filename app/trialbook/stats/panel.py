"""A family's series on one calendar, visited a tile at a time so that the whole matrix is never needed."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialbook.errors import InvalidError

Floats: TypeAlias = NDArray[np.float64]
Index: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Job: TypeAlias = tuple[Index, tuple[Any, ...]]
R = TypeVar("R")

TILE_CELLS = 1 << 21
TILE_TRIALS = 2048
# An array stored a period at a time is read up to three times as fast in whole rows. So one of up to this many
# tiles' cells is not cut for its size, unless it has gaps, which would have it copied several times.
WIDE_TILES = 4
CACHE_CELLS = 1 << 17


class Panel(Protocol):
    """`trials` series over `periods` rows in time order. NaN is a missing observation."""

    @property
    def trials(self) -> int: ...

    @property
    def periods(self) -> int: ...

    def map(self, task: Callable[..., R], jobs: Iterable[Job]) -> Iterator[R]:
        """Yield `task(tile, *arguments)` for each `(trials, arguments)`, in order.

        A tile is len(trials) x periods and must not be written to. The task may run in another process:
        it, its arguments and its result must pickle. A panel may answer from an earlier run of the same task.
        """

    def reduced(self, values: Floats, how: Hashable) -> "Panel":
        """A panel of `values`, whose every row was worked out from that trial alone, in the way that `how` names."""

    def once(self, name: Hashable, compute: Callable[[], R], first: int | None = None) -> R:
        """A result that depends only on its name and the `first` trials (default: all), and so may be a kept one."""


@dataclass(frozen=True)
class ArrayPanel:
    """A panel held in memory, one row for each trial."""

    values: Floats
    wide_tiles: bool = field(default=False, kw_only=True)

    @property
    def trials(self) -> int:
        return int(self.values.shape[0])

    @property
    def periods(self) -> int:
        return int(self.values.shape[1])

    def map(self, task: Callable[..., R], jobs: Iterable[Job]) -> Iterator[R]:
        return (task(self.tile(trials), *arguments) for trials, arguments in jobs)

    def reduced(self, values: Floats, how: Hashable) -> Panel:
        return ArrayPanel(values)

    def once(self, name: Hashable, compute: Callable[[], R], first: int | None = None) -> R:
        return compute()

    def tile(self, trials: Index) -> Floats:
        consecutive = len(trials) > 0 and (np.diff(trials) == 1).all()
        return self.values[trials[0] : trials[-1] + 1] if consecutive else self.values[trials]


@dataclass(frozen=True)
class Window:
    """Rows `start` to `stop` (exclusive) of another panel."""

    panel: Panel
    start: int
    stop: int

    def __post_init__(self) -> None:
        if not 0 <= self.start <= self.stop <= self.panel.periods:
            raise InvalidError(f"Rows {self.start} to {self.stop} are not within {self.panel.periods} periods.")

    @property
    def trials(self) -> int:
        return self.panel.trials

    @property
    def periods(self) -> int:
        return self.stop - self.start

    def map(self, task: Callable[..., R], jobs: Iterable[Job]) -> Iterator[R]:
        rows = slice(self.start, self.stop)
        return self.panel.map(_on_rows, ((trials, (rows, task, *rest)) for trials, rest in jobs))

    def reduced(self, values: Floats, how: Hashable) -> Panel:
        return self.panel.reduced(values, (how, self.start, self.stop))

    def once(self, name: Hashable, compute: Callable[[], R], first: int | None = None) -> R:
        return self.panel.once((name, self.start, self.stop), compute, first)


def _on_rows(tile: Floats, rows: slice, task: Callable[..., R], *arguments: Any) -> R:
    return task(tile[:, rows], *arguments)


def tiles(panel: Panel, trials: Index | None = None) -> list[Index]:
    """Cut `trials` (default: all), in their order, into runs small enough to read at once."""
    if isinstance(panel, Window):
        return tiles(panel.panel, trials)
    trials = np.arange(panel.trials) if trials is None else trials
    cells = TILE_CELLS * (WIDE_TILES if isinstance(panel, ArrayPanel) and panel.wide_tiles else 1)
    size = min(TILE_TRIALS, max(1, cells // max(1, panel.periods)))
    return [trials[start : start + size] for start in range(0, len(trials), size)]


def scan(panel: Panel, task: Callable[..., R], *arguments: Any, trials: Index | None = None) -> Iterator[R]:
    """Run one task, with the same arguments, over every tile."""
    return panel.map(task, ((tile, arguments) for tile in tiles(panel, trials)))


def gather(panel: Panel, task: Callable[..., Floats], *arguments: Any, trials: Index | None = None) -> Floats:
    """Join the results of a task that gives one row for each trial of its tile."""
    joined = np.empty((panel.trials if trials is None else len(trials), 0))
    if not len(joined):
        return task(np.empty((0, panel.periods)), *arguments)
    start = 0
    for part in scan(panel, task, *arguments, trials=trials):
        if start == 0:
            joined = np.empty((len(joined), *part.shape[1:]))
        joined[start : start + len(part)] = part
        start += len(part)
    return joined


def spaced(trials: Index, most: int) -> Index:
    """An evenly spaced sample, or all of them if they are few enough."""
    return trials[np.linspace(0, len(trials) - 1, min(most, len(trials))).astype(np.intp)]


def strips(rows: int, width: int) -> list[slice]:
    """Slices of `rows`, at least one, each small enough for the processor's cache at this width."""
    size = max(1, CACHE_CELLS // max(1, width))
    return [slice(start, start + size) for start in range(0, max(1, rows), size)]


def as_panel(returns: ArrayLike) -> ArrayPanel:
    """Check a periods x trials array or data frame (or one series), and view it as a panel."""
    try:
        values = np.asarray(returns)
        if values.dtype.kind not in "fiubO":
            raise TypeError(f"found {values.dtype}")
        values = values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        message = f"Returns must be numbers, with NaN for missing and no date column: {error}"
        raise InvalidError(message, field="returns") from error
    if values.ndim not in (1, 2) or not values.size:
        raise InvalidError(f"Returns must be periods x trials, not shape {values.shape}.", field="returns")
    complete = bool(np.isfinite(values).all())
    if not complete and np.isinf(values).any():
        raise InvalidError("Returns hold an infinity. Use NaN for a missing observation.", field="returns")
    wide = complete and values.flags.c_contiguous and values.size <= WIDE_TILES * TILE_CELLS
    return ArrayPanel(values.reshape(len(values), -1).T, wide_tiles=wide)


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """The quotient, or NaN where the denominator is not positive."""
    return np.asarray(np.divide(numerator, np.where(np.greater(denominator, 0), denominator, np.nan)))
