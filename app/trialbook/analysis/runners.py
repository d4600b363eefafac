"""Where a panel's tiles run."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, starmap
from typing import Any, Protocol, TypeVar

R = TypeVar("R")
_THREADS = min(os.cpu_count() or 1, 4)


class Runner(Protocol):
    """Runs `function(*arguments)` for each call, anywhere, and yields the results in order."""

    def __call__(self, function: Callable[..., R], calls: Iterable[tuple[Any, ...]], /) -> Iterator[R]: ...


def in_process(function: Callable[..., R], calls: Iterable[tuple[Any, ...]], /) -> Iterator[R]:
    """On threads, so that one tile is read while another is worked on."""
    first = list(islice(calls := iter(calls), 2))
    if len(first) < 2:
        yield from starmap(function, first)
        return
    with ThreadPoolExecutor(_THREADS, "tile") as pool:
        for future in ahead((pool.submit(function, *arguments) for arguments in chain(first, calls)), _THREADS):
            yield future.result()


def ahead(futures: Iterable[R], count: int) -> Iterator[R]:
    """Each future once `count` later ones are under way, and no more, which bounds memory."""
    pending: deque[R] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > count:
            yield pending.popleft()
    yield from pending
