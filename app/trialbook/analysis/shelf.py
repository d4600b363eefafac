"""Results of pure functions, kept up to a number of bytes. Dropping any of them never changes an answer."""

import pickle
import sys
import threading
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import fields, is_dataclass
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from trialbook.record.entries import Entry, Trial
from trialbook.record.history import SearchLog
from trialbook.record.series import Series
from trialbook.runners import Runner

T = TypeVar("T")
# A key that says all that a call's result depends on, or None not to keep it, and what makes the call's arguments.
Call: TypeAlias = tuple[Hashable | None, Callable[[], tuple[Any, ...]]]
# A little more than a tile. A larger result is of one very long series, and would push much else out.
_LARGEST_RESULT = 20 * 2**20
# A longer collection is weighed by one of its items.
_WEIGHED_ITEMS = 16
# What a key, and the shelf's own records of a result, take.
_OVERHEAD = 512


class Shelf:
    """The least recently used result goes first, and the newest always stays. With no room, nothing is kept.

    Results are shared between threads, so no one may change one.
    """

    def __init__(self, room: int = 0) -> None:
        self.room, self.used = room, 0
        self._kept: OrderedDict[Hashable, tuple[Any, dict[int, int]]] = OrderedDict()
        self._holders: Counter[int] = Counter()  # By id, so that what several results share is counted once.
        self._sizes: dict[int, int] = {}
        self._lock = threading.Lock()

    def find(self, key: Hashable) -> Any:
        """None if it is not here."""
        with self._lock:
            if key not in self._kept:
                return None
            self._kept.move_to_end(key)
            return self._kept[key][0]

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        found = self.find(key)
        return self.put(key, make()) if found is None else cast(T, found)

    def put(self, key: Hashable, value: T) -> T:
        if self.room:
            sizes = weigh(value)
            with self._lock:
                self._remove(key)
                self._add(key, value, sizes)
                while self.used > self.room and len(self._kept) > 1:
                    self._remove(next(iter(self._kept)))
        return value

    def clear(self) -> None:
        with self._lock:
            for key in list(self._kept):
                self._remove(key)

    def _add(self, key: Hashable, value: Any, sizes: dict[int, int]) -> None:
        self._kept[key] = value, sizes
        self._holders.update(sizes.keys())
        new = {part: size for part, size in sizes.items() if part not in self._sizes}
        self._sizes |= new
        self.used += _OVERHEAD + sum(new.values())

    def _remove(self, key: Hashable) -> None:
        if key in self._kept:
            self.used -= _OVERHEAD
            for part in self._kept.pop(key)[1]:
                self._holders[part] -= 1
                if not self._holders[part]:
                    del self._holders[part]
                    self.used -= self._sizes.pop(part)

    def run(self, runner: Runner, function: Callable[..., T], calls: Iterable[Call]) -> Iterator[T]:
        """Each call's result in order, running only those that are not here. The caller gets a copy of its own."""
        turns: deque[tuple[Hashable | None, bytes | None]] = deque()

        def missing() -> Iterator[tuple[Any, ...]]:
            for key, arguments in calls:
                turns.append((key, pickled := self.find(key)))
                if pickled is None:
                    yield arguments()

        def found() -> Iterator[T]:
            while turns and (pickled := turns[0][1]):
                turns.popleft()
                yield pickle.loads(pickled)

        for result in runner(function, missing()):
            yield from found()
            key = turns.popleft()[0]
            if key and self.room and len(pickled := pickle.dumps(result, pickle.HIGHEST_PROTOCOL)) <= _LARGEST_RESULT:
                self.put(key, pickled)
            yield result
        yield from found()


def weigh(value: Any) -> dict[int, int]:
    """About how many bytes each part of a value holds, by the part's id. What the log itself holds is left out."""
    sizes: dict[int, int] = {}
    parts = [value]
    while parts:
        part = parts.pop()
        while isinstance(part, np.ndarray) and isinstance(part.base, np.ndarray | bytes):
            part = part.base
        if id(part) in sizes or isinstance(part, Entry | Trial | Series | SearchLog | Shelf):
            continue
        inner = _contents(part)
        sizes[id(part)] = part.nbytes if isinstance(part, np.ndarray) else sys.getsizeof(part)
        if len(inner) > _WEIGHED_ITEMS and not is_dataclass(part):
            sizes[id(part)] += len(inner) * min(sum(weigh(inner[end]).values()) for end in (0, -1))
        else:
            parts += inner
    return sizes


def _contents(part: Any) -> list[Any] | tuple[Any, ...]:
    if isinstance(part, list | tuple):
        return part
    if isinstance(part, dict):
        return list(part.values())
    return [getattr(part, field.name) for field in fields(part)] if is_dataclass(part) else ()
