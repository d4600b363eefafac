"""Writes that wait on disk while the ledger is away, and reach it in order.

Each is safe to repeat, so one that was sent but not yet removed when a process died arrives only once.
"""

import atexit
import logging
import math
import os
import time
from collections import deque
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from trialbook import files
from trialbook.client import outbox_folders
from trialbook.client.connection import Connection
from trialbook.client.credentials import slug
from trialbook.client.kept_checkpoints import STATE_REMEDY
from trialbook.client.parcel import Parcel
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


class Outbox:
    """One search's waiting writes, shared by every thread and process on this machine that has its key."""

    def __init__(self, connection: Connection, folder: Path, search: str | None = None) -> None:
        self.connection, self.folder, self.search = connection, folder, search
        self._rest_until = 0.0
        self._oldest: deque[Path] = deque()
        self._is_foremost = False

    @classmethod
    def of(cls, connection: Connection, search: str) -> "Outbox":
        return cls(connection, outbox_folders.own_root(connection) / slug(search), search)

    def __reduce__(self) -> tuple[Any, ...]:
        """In a pickle, a grant to record in the search takes the key's place."""
        return Outbox.of, (self.connection.narrowed(self.search), self.search)

    def __deepcopy__(self, memo: object) -> "Outbox":
        return self

    def is_empty(self) -> bool:
        return not self._holds(".parcel", ".refused")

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

    def drain(self, most: float = math.inf, patience: float = -1, persist: bool = False) -> int:
        """Send the oldest parcels and count their trials, unless another sender outlasts `patience` seconds.

        With `persist`, a busy ledger is tried a few times.
        """
        sent = 0
        if not self._holds(".parcel"):
            return sent
        with self._on_disk(), suppress(Timeout), FileLock(self.folder / "sending.lock", timeout=patience):
            while most > 0 and (path := self._next()):
                sent, most = sent + self._forward(path, persist), most - 1
        return sent

    def flush(self) -> int:
        """Raise unless nothing is left, since a report on part of a search would flatter its winner."""
        self._send_earlier_keys_parcels()
        sent = self.drain()
        self._rest_until = 0.0
        if refused := sorted(self.folder.glob("*.refused")):
            why = refused[0].with_suffix(".why")
            reason = why.read_text(encoding="utf-8", errors="replace") if why.exists() else "(the reason is lost)."
            raise ConflictError(
                f"The ledger refused {len(refused)} of the writes that waited, starting with: {reason} They are "
                f"kept in {self.folder}. Put the cause right and run `trialbook sync --retry`, or delete them."
            )
        return sent

    def remember(self, description: bytes | None) -> bytes | None:
        """Keep the ledger's last description of the search, so that its holdouts are known while it is away."""
        path = self.folder / outbox_folders.DESCRIPTION
        with suppress(OSError):  # A folder that cannot be written does not stop reading.
            if description is None:
                return path.read_bytes()
            self._make_folder()
            files.write(path, description.decode(), durable=False)
        return description

    def retry_refused(self) -> None:
        with self._on_disk():
            for path in self.folder.glob("*.refused"):
                path.rename(path.with_suffix(".parcel"))
                path.with_suffix(".why").unlink(missing_ok=True)

    def _on_disk(self) -> AbstractContextManager[None]:
        return files.using(self.folder, STATE_REMEDY)

    def _holds(self, *suffixes: str) -> bool:
        """Stops at the first such file, however many there are."""
        with self._on_disk(), suppress(FileNotFoundError, NotADirectoryError), os.scandir(self.folder) as entries:
            return any(entry.name.endswith(suffixes) for entry in entries)
        return False

    def _make_way(self) -> bool:
        """Whether a new parcel can go at once without overtaking another."""
        self._send_earlier_keys_parcels()
        if not self._holds(".parcel"):
            return True
        self.drain(_SHARE, _PATIENCE_SECONDS)
        return not self._holds(".parcel")

    def _send_earlier_keys_parcels(self) -> None:
        """What the same search left under a key that has since been replaced is older than anything here."""
        if self.search is not None and not self._is_foremost:
            for root in outbox_folders.other_roots(self.connection):
                earlier = Outbox(self.connection, root / self.folder.name)
                if earlier._holds(".parcel") and outbox_folders.belongs(root, self.connection):
                    earlier.drain()
            self._is_foremost = True

    def _next(self) -> Path | None:
        """New parcels join at the back, so one listing serves until it is used up."""
        while self._oldest and not self._oldest[0].exists():
            self._oldest.popleft()
        if not self._oldest:
            with self._joining():  # A listing made while parcels arrive could show a later one and miss an earlier.
                self._oldest.extend(self.waiting())
        return self._oldest[0] if self._oldest else None

    def _send(self, parcel: Parcel, persist: bool = False) -> bytes:
        send = self.connection.request if persist else self.connection.send
        headers = {"Content-Type": parcel.media_type, "Content-Length": str(len(parcel.body))}
        return send("POST", parcel.route, headers=headers, content=parcel.pieces()).content

    def _forward(self, path: Path, persist: bool) -> int:
        try:
            self._send(parcel := Parcel.read(path), persist)
        except TrialbookError as error:
            if isinstance(error, ForbiddenError) and self.connection.credential.is_grant:
                # A worker's trials queue behind it, just as if the ledger were away.
                raise UnreachableError(f"A write that only the key itself can send waits in {self.folder}.") from None
            if not self._is_final(error):
                raise type(error)(f"{error} Trials still wait in {self.folder}; `trialbook sync` sends them.") from None
            files.write(path.with_suffix(".why"), str(error))
            path.rename(path.with_suffix(".refused"))
            return 0
        path.unlink()
        return parcel.trials

    def _is_final(self, error: TrialbookError) -> bool:
        """What is forbidden to another key than the one that wrote it may be allowed to that key."""
        if isinstance(error, ForbiddenError):
            return self.folder.parent == outbox_folders.own_root(self.connection)
        return isinstance(error, REFUSALS)

    def _make_folder(self) -> None:
        if not self.folder.is_dir():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for parent in self.folder.parents[:3]:
                files.sync_folder(parent)
        outbox_folders.label(self.connection)

    def _put(self, parcel: Parcel) -> None:
        remedy = f"The ledger did not take this write, and it cannot wait there, so it is not recorded. {STATE_REMEDY}"
        with files.using(self.folder, remedy):
            self._make_folder()
            with self._joining():
                parcel.write(self.folder / f"{self._ticket():020}.parcel")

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
