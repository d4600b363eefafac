"""The last checkpoint that this machine saw of a log, and the key that must sign the next."""

import base64
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from filelock import lock_descriptor, unlock_descriptor

from trialbook import files
from trialbook.errors import VerificationError
from trialbook.record.checkpoints import Checkpoint, follow_handovers
from trialbook.record.signed_notes import Verifier, encode
from trialbook.record.tree import EMPTY_ROOT, check_consistency
from trialbook.schema import headers


def slug(text: str) -> str:
    """A file name for any text, which also keeps a secret out of the path."""
    return sha256(text.encode()).hexdigest()[:24]


@dataclass(frozen=True)
class KeptCheckpoints:
    """Checkpoints are kept for each ledger and project, so a new address or access key does not forget them."""

    folder: Path
    project: str
    verifier: Verifier

    @classmethod
    def of(cls, folder: Path, secret: str, project: str, fetch_key: Callable[[], str]) -> "KeptCheckpoints":
        """The verifier key is trusted the first time that an access key is used, and pinned from then on."""
        for part in ("verifiers", "checkpoints"):
            (folder / part).mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (pin := _pin(folder, secret)).exists():
            files.write(pin, f"{Verifier.parse(fetch_key())}\n")
        return cls(folder, project, Verifier.parse(pin.read_text()))

    def after_rotation(self, secret: str, handovers: list[str]) -> "KeptCheckpoints":
        files.write(_pin(self.folder, secret), f"{(key := follow_handovers(self.verifier, handovers))}\n")
        return KeptCheckpoints(self.folder, self.project, key)

    def forget(self, secret: str) -> None:
        """The old checkpoint stays beside its place, as evidence."""
        if (kept := self.kept()).size:
            self.path.rename(self.path.with_suffix(f".{kept.size}-{slug(kept.text())}.before-reset"))
        _pin(self.folder, secret).unlink()

    @property
    def origin(self) -> str:
        return f"{self.verifier.name}/{self.project}"

    @cached_property
    def path(self) -> Path:
        return self.folder / "checkpoints" / f"{slug(self.origin)}.checkpoint"

    @contextmanager
    def _locked(self) -> Iterator[BinaryIO]:
        """The file is overwritten in place, since replacing it would cost every request a write to the disk."""
        with open(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0) as file:
            lock_descriptor(file.fileno(), poll_interval=0.001)
            try:
                yield file
            finally:
                unlock_descriptor(file.fileno())

    def _read(self, file: BinaryIO) -> Checkpoint:
        text = file.read().decode(errors="replace").partition("\n\n")[0]
        return Checkpoint.parse(text + "\n") if text else Checkpoint(self.origin, 0, EMPTY_ROOT)

    def kept(self) -> Checkpoint:
        with self._locked() as file:
            return self._read(file)

    def accept(self, kept: Checkpoint, reply: Mapping[str, str]) -> None:
        """Keep the reply's checkpoint if it provably extends `kept`, and raise if it does not."""
        note = _decoded(reply, headers.CHECKPOINT).decode(errors="replace")
        new, proof = Checkpoint.open(note, self.verifier), _decoded(reply, headers.CONSISTENCY)
        if new.origin != self.origin:
            raise VerificationError(f"The server signed for {new.origin}, not for {self.origin}.")
        check_consistency(
            kept.size, kept.root, new.size, new.root, [proof[at : at + 32] for at in range(0, len(proof), 32)]
        )
        if new.size > kept.size:
            with self._locked() as file:
                if new.size > self._read(file).size:
                    file.seek(0)
                    file.write(note.encode())


def extends(kept: Checkpoint) -> dict[str, str]:
    return {headers.EXTENDS: f"{kept.size} {encode(kept.root)}"}


def _pin(folder: Path, secret: str) -> Path:
    return folder / "verifiers" / slug(secret)


def _decoded(reply: Mapping[str, str], name: str) -> bytes:
    try:
        return base64.b64decode(reply.get(name, ""))
    except ValueError:
        raise VerificationError(f"The {name} header is not base64.") from None
