"""A family's series on one calendar, visited a tile at a time so that the whole matrix is never needed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Index: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Job: TypeAlias = tuple[Index, tuple[Any, ...]]
R = TypeVar("R")


class Panel(Protocol):
    """`trials` series over `periods` rows in time order. NaN is a missing observation."""

    @property
    def trials(self) -> int: ...

    @property
    def periods(self) -> int: ...

    def map(self, task: Callable[..., R], jobs: Iterable[Job]) -> Iterator[R]:
        """Yield `task(tile, *arguments)` for each `(trials, arguments)`, in order.

        A tile is len(trials) x periods and must not be written to. The task may run in another process:
        it, its arguments and its result must pickle.
        """


@dataclass(frozen=True)
class ArrayPanel:
    """A panel held in memory, one row for each trial."""

    values: Floats

    @property
    def trials(self) -> int:
        return int(self.values.shape[0])

    @property
    def periods(self) -> int:
        return int(self.values.shape[1])

    def map(self, task: Callable[..., R], jobs: Iterable[Job]) -> Iterator[R]:
        return (task(self.values[trials], *arguments) for trials, arguments in jobs)
