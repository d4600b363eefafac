"""The last checkpoint that this machine saw of a log, and the key that must sign the next."""

import base64
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO, cast

from filelock import lock_descriptor, unlock_descriptor

from trialbook import files
from trialbook.client.credentials import slug
from trialbook.errors import TrialbookError, VerificationError
from trialbook.record.checkpoints import Checkpoint, follow_handovers
from trialbook.record.signed_notes import Verifier, encode
from trialbook.record.tree import EMPTY_ROOT, check_consistency
from trialbook.schema import headers

logger = logging.getLogger("trialbook")
STATE_REMEDY = "Make room there, or set TRIALBOOK_STATE_DIR to a folder that can be written."
_HASH_BYTES = 32
_DAMAGED = "{} is damaged, so the log cannot be checked against what this machine saw. `trialbook trust` starts anew."


class KeptCheckpoints:
    """Checkpoints are kept for each ledger and project, so a new address or access key does not forget them.

    Where the folder cannot be written, what it holds is still checked, and newer checkpoints are kept in memory.
    """

    def __init__(self, folder: Path, pin_name: str, project: str, verifier: Verifier) -> None:
        self.folder, self.pin_name, self.verifier = folder, pin_name, verifier
        self.origin = f"{verifier.name}/{project}"
        self.path = folder / "checkpoints" / f"{slug(self.origin)}.checkpoint"
        self._unsaved = self._none = Checkpoint(self.origin, 0, EMPTY_ROOT)

    @classmethod
    def of(cls, folder: Path, pin_name: str, project: str, fetch_key: Callable[[], str]) -> "KeptCheckpoints":
        """The verifier key is trusted the first time that an access key is used, and pinned from then on."""
        known = pinned(folder, pin_name)
        checkpoints = cls(folder, pin_name, project, known or Verifier.parse(fetch_key()))
        if not known:
            checkpoints._pin()
        return checkpoints

    def follow(self, handovers: list[str]) -> None:
        """Move to the signing key that the pinned one has vouched for."""
        self.verifier = follow_handovers(self.verifier, handovers)
        self._pin()

    def set_aside(self) -> None:
        """The old checkpoint stays beside its place, as evidence."""
        with files.using(self.path), suppress(FileNotFoundError):
            note = self.path.read_text(encoding="utf-8", errors="replace")
            self.path.rename(self.path.with_suffix(f".{slug(note)}.before-reset"))

    def _pin(self) -> None:
        with self._saving(pin := _pin_path(self.folder, self.pin_name)):
            files.write(pin, f"{self.verifier}\n")

    @contextmanager
    def _saving(self, file: Path) -> Iterator[None]:
        try:
            with suppress(OSError):  # If it matters, the write fails too.
                file.parent.mkdir(mode=0o700, parents=True)
            yield
        except OSError as error:
            _warn_once(self.folder, error.strerror)

    @contextmanager
    def _locked(self, flags: int, mode: str) -> Iterator[BinaryIO]:
        """The file is overwritten in place, since replacing it would cost every request a write to the disk."""
        with open(os.open(self.path, flags, 0o600), mode, buffering=0) as file:
            # NFS locks only a file that is open for writing. One that we cannot write is read as it is.
            if locking := file.writable():
                lock_descriptor(file.fileno(), poll_interval=0.001)
            try:
                yield cast(BinaryIO, file)
            finally:
                if locking:
                    unlock_descriptor(file.fileno())

    def _read(self, file: BinaryIO) -> Checkpoint:
        text = file.read().decode(errors="replace").partition("\n\n")[0]
        try:
            return Checkpoint.parse(text + "\n") if text else self._none
        except VerificationError:
            raise VerificationError(_DAMAGED.format(f"The kept checkpoint {self.path}")) from None

    def kept(self) -> Checkpoint:
        for flags, mode in ((os.O_RDWR, "r+b"), (os.O_RDONLY, "rb")):
            with suppress(OSError), self._locked(flags, mode) as file:
                return max(self._read(file), self._unsaved, key=lambda checkpoint: checkpoint.size)
        return self._unsaved

    def accept(self, kept: Checkpoint, reply: Mapping[str, str]) -> None:
        """Keep the reply's checkpoint if it provably extends `kept`, and raise if it does not."""
        note = _decoded(reply, headers.CHECKPOINT).decode(errors="replace")
        new, proof = Checkpoint.open(note, self.verifier), _decoded(reply, headers.CONSISTENCY)
        if new.origin != self.origin:
            raise VerificationError(f"The server signed for {new.origin}, not for {self.origin}.")
        hashes = [proof[at : at + _HASH_BYTES] for at in range(0, len(proof), _HASH_BYTES)]
        check_consistency(kept.size, kept.root, new.size, new.root, hashes)
        if new.size > kept.size:
            self._keep(new, note)

    def _keep(self, new: Checkpoint, note: str) -> None:
        with self._saving(self.path), self._locked(os.O_RDWR | os.O_CREAT, "r+b") as file:
            if new.size > self._read(file).size:
                file.seek(0)
                file.write(note.encode())
            return
        self._unsaved = new


def pinned(folder: Path, pin_name: str) -> Verifier | None:
    """The verifier key that an access key first met, if it has met one."""
    pin = _pin_path(folder, pin_name)
    try:
        return Verifier.parse(pin.read_text(encoding="utf-8", errors="replace"))
    except OSError:
        return None
    except TrialbookError:
        raise VerificationError(_DAMAGED.format(f"The pinned key {pin}")) from None


def forget_pin(folder: Path, pin_name: str) -> None:
    with files.using(pin := _pin_path(folder, pin_name)):
        pin.unlink(missing_ok=True)


@cache
def _warn_once(folder: Path, reason: str | None) -> None:
    logger.warning(
        "Cannot write in %s (%s), so checkpoints are kept only until this program ends. %s",
        folder,
        reason,
        STATE_REMEDY,
    )


def extends(kept: Checkpoint) -> dict[str, str]:
    return {headers.EXTENDS: f"{kept.size} {encode(kept.root)}"}


def _pin_path(folder: Path, pin_name: str) -> Path:
    return folder / "verifiers" / pin_name


def _decoded(reply: Mapping[str, str], name: str) -> bytes:
    try:
        return base64.b64decode(reply.get(name, ""))
    except ValueError:
        raise VerificationError(f"The {name} header is not base64.") from None
