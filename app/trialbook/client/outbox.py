"""Writes that wait on disk while the ledger is away, and reach it in order.

Each is safe to repeat, so one that was sent but not yet removed when a process died arrives only once.
"""

import atexit
import json
import logging
import math
import os
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from trialbook import files
from trialbook.client.connection import Connection
from trialbook.client.kept_checkpoints import slug
from trialbook.errors import (
    ConflictError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    TooLargeError,
    TrialbookError,
    UnreachableError,
)

logger = logging.getLogger("trialbook")
REFUSALS = (InvalidError, ConflictError, ForbiddenError, NotFoundError, TooLargeError)
_REST_SECONDS = 2.0
# A write first forwards this many that wait, so the backlog shrinks and no one trial pays for all of it.
_SHARE = 16
# Writers that find another forwarding pause this long, or together they could outrun it for ever.
_PATIENCE_SECONDS = 0.25


@dataclass(frozen=True)
class Parcel:
    route: str
    media_type: str
    body: bytes
    trials: int = 0


class Outbox:
    """One search's waiting writes, shared by every thread and process on this machine that has its key."""

    def __init__(self, connection: Connection, folder: Path) -> None:
        self.connection, self.folder = connection, folder
        self._rest_until = 0.0
        self._oldest: deque[Path] = deque()

    @classmethod
    def root(cls, connection: Connection) -> Path:
        return connection.state / "outbox" / slug(f"{connection.key} {connection.project}")

    @classmethod
    def of(cls, connection: Connection, search: str) -> "Outbox":
        return cls(connection, cls.root(connection) / slug(search))

    def waiting(self) -> list[Path]:
        return sorted(self.folder.glob("*.parcel"))

    def deliver(self, parcel: Parcel) -> bytes | None:
        """The reply, or None if the parcel has to wait. Trials are kept through any error but their own refusal."""
        _at_exit()[self.folder], began = self, time.monotonic()
        try:
            if began >= self._rest_until and self._make_way():
                return self._send(parcel)
        except UnreachableError as error:
            if not self._rest_until:
                logger.warning("%s The run goes on, and its trials wait on disk until the ledger is back.", error)
            # A ledger that hangs may take a tenth of the run's time, and no more.
            self._rest_until = (now := time.monotonic()) + max(_REST_SECONDS, 9 * (now - began))
        except BaseException as error:
            # After an earlier refusal, such as the search's own, the fault may not be this parcel's.
            if parcel.trials and (not isinstance(error, REFUSALS) or self._holds(".refused")):
                self._put(parcel)
            raise
        self._put(parcel)
        return None

    def drain(self, most: float = math.inf, patience: float = -1) -> int:
        """Send the oldest parcels and count their trials, unless another sender outlasts `patience` seconds."""
        sent = 0
        with suppress(Timeout), FileLock(self.folder / "sending.lock", timeout=patience):
            while most > 0 and (path := self._next()):
                sent, most = sent + self._forward(path), most - 1
        return sent

    def flush(self) -> int:
        """Raise unless nothing is left, since a report on part of a search would flatter its winner."""
        sent = self.drain() if self._holds(".parcel") else 0
        self._rest_until = 0.0
        if refused := sorted(self.folder.glob("*.refused")):
            raise ConflictError(
                f"The ledger refused {len(refused)} of the writes that waited, starting with: "
                f"{refused[0].with_suffix('.why').read_text(encoding='utf-8')} They are kept in {self.folder}. "
                "Put the cause right and run `trialbook sync --retry`, or delete them."
            )
        return sent

    def remember(self, description: bytes | None) -> bytes | None:
        """Keep the ledger's last description of the search, so that its holdouts are known while it is away."""
        path = self.folder / "search.json"
        if description is None:
            return path.read_bytes() if path.exists() else None
        self._make_folder()
        files.write(path, description.decode(), durable=False)
        return description

    def retry_refused(self) -> None:
        for path in self.folder.glob("*.refused"):
            path.rename(path.with_suffix(".parcel"))
            path.with_suffix(".why").unlink(missing_ok=True)

    def _holds(self, suffix: str) -> bool:
        """Stops at the first such file, however many there are."""
        with suppress(FileNotFoundError), os.scandir(self.folder) as entries:
            return any(entry.name.endswith(suffix) for entry in entries)
        return False

    def _make_way(self) -> bool:
        """Whether a new parcel can go at once without overtaking another."""
        if not self._holds(".parcel"):
            return True
        self.drain(_SHARE, _PATIENCE_SECONDS)
        return not self._holds(".parcel")

    def _next(self) -> Path | None:
        """New parcels join at the back, so one listing serves until it is used up."""
        while self._oldest and not self._oldest[0].exists():
            self._oldest.popleft()
        if not self._oldest:
            with self._joining():  # A listing made while parcels arrive could show a later one and miss an earlier.
                self._oldest.extend(self.waiting())
        return self._oldest[0] if self._oldest else None

    def _send(self, parcel: Parcel) -> bytes:
        headers = {"Content-Type": parcel.media_type}
        return self.connection.send("POST", parcel.route, headers, content=parcel.body).content

    def _forward(self, path: Path) -> int:
        heading, _, body = path.read_bytes().partition(b"\n")
        parcel = Parcel(body=body, **json.loads(heading))
        try:
            self._send(parcel)
        except REFUSALS as error:
            files.write(path.with_suffix(".why"), str(error))
            path.rename(path.with_suffix(".refused"))
            return 0
        except TrialbookError as error:
            raise type(error)(f"{error} Trials still wait in {self.folder}; `trialbook sync` sends them.") from None
        path.unlink()
        return parcel.trials

    def _make_folder(self) -> None:
        if not self.folder.is_dir():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for parent in self.folder.parents[:3]:
                files.sync_folder(parent)

    def _put(self, parcel: Parcel) -> None:
        self._make_folder()
        heading = json.dumps({"route": parcel.route, "media_type": parcel.media_type, "trials": parcel.trials})
        with self._joining(), files.replacing(self.folder / f"{self._ticket():020}.parcel") as file:
            file.writelines((heading.encode(), b"\n", parcel.body))

    def _joining(self) -> FileLock:
        return FileLock(self.folder / "joining.lock", poll_interval=0.002)

    def _ticket(self) -> int:
        """A number above all before it: the last one guards against the clock, and the clock against its loss."""
        last, ticket = self.folder / "ticket", time.time_ns()
        with suppress(FileNotFoundError, ValueError):
            ticket = max(ticket, int(last.read_text()) + 1)
        files.write(last, str(ticket), durable=False)
        return ticket


@cache
def _at_exit() -> dict[Path, Outbox]:
    """The outboxes that get one last try when the program ends."""
    outboxes: dict[Path, Outbox] = {}

    @atexit.register
    def last_try() -> None:
        for outbox in outboxes.values():
            with suppress(TrialbookError, OSError):
                if outbox.waiting():
                    outbox.connection.close()  # Its sockets may be shut down by now; the next request opens new ones.
                    outbox.drain(patience=_PATIENCE_SECONDS)
            if outbox.waiting():
                logger.warning("Trials still wait in %s. Run `trialbook sync` to send them.", outbox.folder)

    return outboxes
