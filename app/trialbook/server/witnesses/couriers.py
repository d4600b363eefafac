"""A thread for each witness takes it new checkpoints. No write waits for one, and no witness for another."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from trialbook.client.network import http_client
from trialbook.errors import InvalidError, UnreachableError
from trialbook.server.project import Project
from trialbook.server.store.directory import Directory
from trialbook.server.witnesses.remote import PATIENCE_SECONDS, NotCosignedError, Reason, Remote

logger = logging.getLogger(__name__)
# Each cosignature is a row for ever, and the times that matter are measured in days.
ROUND_SECONDS = 10.0
# A quiet log is cosigned again, which shows that the witness is there and that the log has not grown.
QUIET_SECONDS = 3600.0
# How long an export or a shutdown waits for the witnesses to catch up.
WAIT_SECONDS = 5.0
# Exports share their threads with writes, so only a few may wait at once.
_WAITING = threading.BoundedSemaphore(4)


@dataclass(frozen=True)
class Standing:
    """What a witness last cosigned of a log, and why the last request failed if it did."""

    size: int = 0
    seconds: int = 0
    fault: Reason | None = None
    failures: int = 0
    due: float = 0.0


class Courier:
    def __init__(self, remote: Remote, directory: Directory, project: Callable[[str], Project]) -> None:
        self.remote, self._directory, self._project = remote, directory, project
        self._http = http_client(remote.url, PATIENCE_SECONDS)
        self.standings: dict[str, Standing] = {}
        self._wake, self._stop, self._next_round = threading.Event(), threading.Event(), threading.Event()
        threading.Thread(target=self._run, name="witness", daemon=True).start()

    def standing(self, project: str) -> Standing:
        return self.standings.get(project, Standing())

    def is_behind(self, project: str, size: int) -> bool:
        return self.standing(project).size < size

    def hurry(self) -> threading.Event:
        """Start a round now. The event is set when one that began after this call has ended."""
        ended = self._next_round
        self._wake.set()
        return ended

    def stop(self) -> None:
        self._stop.set()
        self._wake.set()

    def _run(self) -> None:
        with self._http:
            while not self._stop.is_set():
                ended, self._next_round = self._next_round, threading.Event()
                with _survived():
                    self._round()
                ended.set()
                self._wake.wait(ROUND_SECONDS)
                self._wake.clear()

    def _round(self) -> None:
        for name, size in self._directory.sizes().items():
            due = self.is_behind(name, size) or time.monotonic() >= self.standing(name).due
            if size and due and not self._stop.is_set():
                with _survived():
                    self._deliver(self._project(name))

    def _deliver(self, project: Project) -> None:
        standing = self.standing(project.name)
        if last := project.cosignatures.last(str(self.remote.key)):  # Perhaps another API process fetched it.
            standing = self.standings[project.name] = replace(standing, size=last.checkpoint.size, seconds=last.seconds)
        try:
            cosignature = self.remote.cosign(self._http, project, standing.size)
        except NotCosignedError as error:
            if error.reason != standing.fault:
                facts = {"witness": self.remote.key.name, "project": project.name, "reason": error.reason}
                logger.warning("witness did not cosign", extra=facts)
            self.standings[project.name] = replace(standing, fault=error.reason, failures=standing.failures + 1)
            return
        if not self._stop.is_set():  # The database may be closed by now.
            project.cosignatures.add(cosignature)
            due = time.monotonic() + QUIET_SECONDS
            self.standings[project.name] = Standing(
                cosignature.checkpoint.size, cosignature.seconds, None, standing.failures, due
            )


@contextmanager
def _survived() -> Iterator[None]:
    """The next round tries again. An outage of the database has been logged where it was met."""
    try:
        yield
    except UnreachableError:
        pass
    except Exception:
        logger.exception("witnessing failed")


def catch_up(couriers: Sequence[Courier]) -> None:
    """Give the witnesses a moment to cosign all that has been written."""
    deadline = time.monotonic() + WAIT_SECONDS
    rounds = [courier.hurry() for courier in couriers]
    if rounds and _WAITING.acquire(blocking=False):
        try:
            for ended in rounds:
                ended.wait(max(deadline - time.monotonic(), 0))
        finally:
            _WAITING.release()


@contextmanager
def delivering(
    remotes: Sequence[Remote], directory: Directory, project: Callable[[str], Project]
) -> Iterator[list[Courier]]:
    """The last entries are offered before the block ends, or they would be dated by the next start."""
    if len({remote.key.name for remote in remotes}) < len(remotes):
        raise InvalidError("Two of the witnesses listed have the same name. List each once.")
    couriers = [Courier(remote, directory, project) for remote in remotes]
    try:
        yield couriers
    finally:
        catch_up(couriers)
        for courier in couriers:
            courier.stop()
