"""Writes that wait on disk while the ledger is away, and reach it in order.

Each is safe to repeat, so one that was sent but not yet removed when a process died arrives only once.
"""

import atexit
import json
import logging
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from trialbook import files
from trialbook.client.connection import Connection
from trialbook.client.witness import slug
from trialbook.errors import (
    ConflictError,
    InvalidError,
    NotFoundError,
    TooLargeError,
    TrialbookError,
    UnreachableError,
)

logger = logging.getLogger("trialbook")
_REFUSALS = (InvalidError, ConflictError, NotFoundError, TooLargeError)
_REST_SECONDS = 2.0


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
        self._last_stamp = 0

    @classmethod
    def root(cls, connection: Connection) -> Path:
        return connection.state / "outbox" / slug(f"{connection.key} {connection.project}")

    @classmethod
    def of(cls, connection: Connection, search: str) -> "Outbox":
        return cls(connection, cls.root(connection) / slug(search))

    def waiting(self) -> list[Path]:
        return sorted(self.folder.glob("*.parcel"))

    def deliver(self, parcel: Parcel) -> bytes | None:
        """The reply, or None if the parcel has to wait. Only one that the ledger refuses is not kept."""
        try:
            if time.monotonic() >= self._rest_until and (not self.waiting() or self.drain(wait=False) is not None):
                return self._send(parcel)
        except _REFUSALS:
            raise
        except UnreachableError as error:
            if not self._rest_until:
                logger.warning("%s Trials wait in %s until it is back.", error, self.folder)
            self._rest_until = time.monotonic() + _REST_SECONDS
        except BaseException:
            self._put(parcel)
            raise
        self._put(parcel)
        return None

    def drain(self, wait: bool = True) -> int | None:
        """Send what waits, and count its trials. None if another process is at it and `wait` is off."""
        sent = 0
        try:
            with FileLock(self.folder / "lock", timeout=-1 if wait else 0):
                while waiting := self.waiting():
                    sent += sum(map(self._forward, waiting))
        except Timeout:
            return None
        return sent

    def flush(self) -> int:
        """Raise unless nothing is left, since a report on part of a search would flatter its winner."""
        try:
            sent = self.drain() if self.waiting() else 0
        except UnreachableError as error:
            raise UnreachableError(
                f"{error} Trials still wait in {self.folder}; `trialbook sync` sends them."
            ) from None
        self._rest_until = 0.0
        if refused := sorted(self.folder.glob("*.refused")):
            raise ConflictError(
                f"The ledger refused {len(refused)} of the writes that waited, starting with: "
                f"{refused[0].with_suffix('.why').read_text(encoding='utf-8')} They are kept in {self.folder}. "
                "Put the cause right and run `trialbook sync --retry`, or delete them."
            )
        return sent or 0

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

    def _send(self, parcel: Parcel) -> bytes:
        headers = {"Content-Type": parcel.media_type}
        return self.connection.send("POST", parcel.route, headers, content=parcel.body).content

    def _forward(self, path: Path) -> int:
        heading, _, body = path.read_bytes().partition(b"\n")
        parcel = Parcel(body=body, **json.loads(heading))
        try:
            self._send(parcel)
        except _REFUSALS as error:
            files.write(path.with_suffix(".why"), str(error))
            path.rename(path.with_suffix(".refused"))
            return 0
        path.unlink()
        return parcel.trials

    def _make_folder(self) -> None:
        if not self.folder.is_dir():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for parent in self.folder.parents[:3]:
                files.sync_folder(parent)

    def _put(self, parcel: Parcel) -> None:
        self._make_folder()
        self._last_stamp = stamp = max(time.time_ns(), self._last_stamp + 1)
        heading = json.dumps({"route": parcel.route, "media_type": parcel.media_type, "trials": parcel.trials})
        with files.replacing(self.folder / f"{stamp:020}-{os.getpid()}-{threading.get_ident()}.parcel") as file:
            file.writelines((heading.encode(), b"\n", parcel.body))
        _at_exit()[self.folder] = self


@cache
def _at_exit() -> dict[Path, Outbox]:
    """The outboxes that get one last try when the program ends."""
    outboxes: dict[Path, Outbox] = {}

    @atexit.register
    def last_try() -> None:
        for outbox in outboxes.values():
            with suppress(TrialbookError, OSError):
                if outbox.waiting():
                    outbox.drain(wait=False)
            if outbox.waiting():
                logger.warning("Trials still wait in %s. Run `trialbook sync` to send them.", outbox.folder)

    return outboxes
