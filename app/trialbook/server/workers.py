"""Running tiles on a Dask cluster. The workers read their own series from PostgreSQL."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, TypeVar

from trialbook.errors import SetupError, UnreachableError
from trialbook.installs import needed
from trialbook.runners import Runner, ahead, in_process

R = TypeVar("R")
_AHEAD = 32
_PATIENCE_SECONDS = 30


@contextmanager
def runner(scheduler: str | None) -> Iterator[Runner]:
    if not scheduler:
        yield in_process
        return
    with closing(_Cluster(scheduler)) as cluster:
        try:
            with needed("dask"):
                cluster.client()
        except (OSError, ValueError):
            raise SetupError(f"No Dask scheduler answers at {scheduler}.") from None
        yield cluster


class _Cluster:
    def __init__(self, address: str) -> None:
        self._address, self._lock = address, threading.Lock()
        self._client: Any = None

    def client(self) -> Any:
        """A client gives up for good on a scheduler that it has lost, so that takes a new one."""
        import distributed

        with self._lock:
            if self._client is None or self._client.status == "closed":
                self._client = distributed.Client(self._address, set_as_default=False, timeout=10)  # type: ignore[no-untyped-call]
            return self._client

    def close(self) -> None:
        if self._client:
            self._client.close()

    def __call__(self, function: Callable[..., R], calls: Iterable[tuple[Any, ...]], /) -> Iterator[R]:
        """Dask redoes the tiles of a lost worker."""
        from distributed.client import ClosedClientError

        try:
            client = self.client()
            # Bound in a partial, so that Dask does not search the arguments for tasks.
            futures = (client.submit(partial(function, *arguments), pure=False, retries=2) for arguments in calls)
            yield from (_result(client, future) for future in ahead(futures, _AHEAD))
        except (OSError, CancelledError, ClosedClientError):
            raise UnreachableError("The Dask scheduler is not answering. It is safe to retry.") from None


def _result(client: Any, future: Any) -> Any:
    while True:
        try:
            return future.result(_PATIENCE_SECONDS)
        except TimeoutError:
            if not client.nthreads():
                raise UnreachableError("The Dask cluster has no workers. Start some, then retry.") from None
