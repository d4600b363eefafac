"""Running a series of calls, such as a panel's tiles, a little ahead of the use of their results."""

import math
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
    """On threads, so that one call can wait for input while another works. A lone call needs none."""
    first = list(islice(calls := iter(calls), 2))
    if len(first) < 2:
        yield from starmap(function, first)
        return
    with ThreadPoolExecutor(_THREADS) as pool:
        for future in ahead((pool.submit(function, *arguments) for arguments in chain(first, calls)), _THREADS):
            yield future.result()


def batches(sized: Iterable[tuple[R, int]], full: int, most: float = math.inf) -> Iterator[list[R]]:
    """The items in order, in lists that end once their sizes add up to `full` or they hold `most` items."""
    batch, total = [], 0
    for item, size in sized:
        batch.append(item)
        total += size
        if total >= full or len(batch) >= most:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def ahead(futures: Iterable[R], count: int) -> Iterator[R]:
    """Each future once `count` later ones are under way, and no more, which bounds memory."""
    pending: deque[R] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > count:
            yield pending.popleft()
    yield from pending
