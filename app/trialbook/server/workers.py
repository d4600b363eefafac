"""Running tiles on a Dask cluster. The workers read their own series from PostgreSQL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from trialbook.analysis.panel import Runner, in_process
from trialbook.errors import SetupError

R = TypeVar("R")
_AHEAD = 32


@contextmanager
def runner(scheduler: str | None) -> Iterator[Runner]:
    if not scheduler:
        yield in_process
        return
    try:
        import distributed

        client = distributed.Client(scheduler, set_as_default=False, timeout=10)  # type: ignore[no-untyped-call]
    except ImportError:
        raise SetupError("A scheduler needs the dask extra: pip install 'trialbook[dask]'.") from None
    except (OSError, ValueError):
        raise SetupError(f"No Dask scheduler answers at {scheduler}.") from None
    with client:
        yield partial(_on_dask, client)


def _on_dask(client: Any, function: Callable[..., R], calls: Iterable[tuple[Any, ...]]) -> Iterator[R]:
    """Only a few tiles are under way at once, which bounds memory. Dask redoes those of a lost worker."""
    pending: deque[Any] = deque()
    for arguments in calls:
        # Bound in a partial, so that Dask does not search the arguments for tasks.
        pending.append(client.submit(partial(function, *arguments), pure=False, retries=2))
        if len(pending) > _AHEAD:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
