"""A witness's folder: its key, the last checkpoint that it cosigned of each log, and the evidence against any."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from trialbook import files
from trialbook.errors import InvalidError, SetupError, TrialbookError
from trialbook.record.checkpoints import Checkpoint
from trialbook.record.cosignatures import Cosigner, WitnessKey
from trialbook.record.signed_notes import KEY_NAME, split_note
from trialbook.record.tree import EMPTY_ROOT

_KEY, PUBLIC_KEY, _LOGS, _EVIDENCE = "witness.secret", "witness.key", "logs", "evidence"
_AMNESIA = "A witness that has forgotten a log could cosign a fork of it. Start a new witness in another folder."
Offence = Literal["fork", "rollback", "inconsistent"]


@dataclass(frozen=True)
class Held:
    """The last checkpoint cosigned, with its time and its whole note."""

    checkpoint: Checkpoint
    seconds: int = 0
    note: str = ""


@dataclass(frozen=True)
class Evidence:
    """A request with the log's signature that contradicts the note `held`."""

    offence: Offence
    origin: str
    time: str
    held_size: int
    shown_size: int
    held: str
    request: str


_EVIDENCE_JSON = TypeAdapter(Evidence)


def origin_hash(origin: str) -> str:
    return sha256(origin.encode()).hexdigest()


@dataclass(frozen=True)
class Memory:
    """Each file is on the disk, whole, before a method returns. Nothing is cached, so a crash forgets nothing."""

    folder: Path
    cosigner: Cosigner

    def note(self, hashed_origin: str) -> str | None:
        try:
            return self._path(hashed_origin).read_bytes().decode(errors="replace")
        except FileNotFoundError:
            return None

    def held(self, origin: str) -> Held:
        if (note := self.note(origin_hash(origin))) is None:
            return Held(Checkpoint(origin, 0, EMPTY_ROOT))
        try:
            text, lines = split_note(note)
            own = WitnessKey.parse(str(self.cosigner.verifier)).cosignature(Checkpoint.parse(text), lines)
        except TrialbookError:
            own = None
        if not own or own.checkpoint.origin != origin:
            raise SetupError(f"{self._path(origin_hash(origin))} is damaged. {_AMNESIA}")
        return Held(own.checkpoint, own.seconds, note)

    def hold(self, origin: str, note: str) -> None:
        files.write(self._path(origin_hash(origin)), note)

    def keep(self, evidence: Evidence, shown: Checkpoint) -> bool:
        """False if this offence with this checkpoint is on file, as when a ledger retries."""
        name = f"{evidence.offence}-{shown.size}-{sha256(shown.text().encode()).hexdigest()[:32]}.json"
        if (path := self.folder / _EVIDENCE / name).exists():
            return False
        files.write(path, _EVIDENCE_JSON.dump_json(evidence, indent=2).decode())
        return True

    def _path(self, hashed_origin: str) -> Path:
        return self.folder / _LOGS / f"{hashed_origin}.checkpoint"


def evidence_in(folder: Path) -> list[Evidence]:
    """Oldest first. The witness may be running."""
    if not (folder / _KEY).exists():
        raise SetupError(f"There is no witness in {folder}. Check --data-dir.")
    found = (_EVIDENCE_JSON.validate_json(path.read_bytes()) for path in (folder / _EVIDENCE).glob("*.json"))
    return sorted(found, key=lambda evidence: evidence.time)


@contextmanager
def opened(folder: Path, name: str | None = None) -> Iterator[Memory]:
    """The folder, made on the first start, and locked: two processes could each cosign a side of a fork."""
    if name is not None and not re.fullmatch(KEY_NAME, name):
        raise InvalidError("A witness's name has no space or plus sign. Use one such as example.com/witness.")
    with files.locked(folder):
        (folder / _EVIDENCE).mkdir(exist_ok=True)
        cosigner = _cosigner(folder) if (folder / _KEY).exists() else _first_start(folder, name)
        if name not in (None, cosigner.name):
            raise SetupError(f"The witness in {folder} is named {cosigner.name}, for good. Leave out --name.")
        files.write(folder / PUBLIC_KEY, f"{cosigner.verifier}\n")
        yield Memory(folder, cosigner)


def _cosigner(folder: Path) -> Cosigner:
    if not (folder / _LOGS).is_dir():
        raise SetupError(f"{folder / _LOGS} is missing. {_AMNESIA}")
    try:
        return Cosigner.parse((folder / _KEY).read_text(encoding="utf-8", errors="replace"))
    except InvalidError:
        raise SetupError(f"{folder / _KEY} cannot be read as a witness's key. Put it back.") from None


def _first_start(folder: Path, name: str | None) -> Cosigner:
    if (folder / PUBLIC_KEY).exists():
        raise SetupError(f"{folder / _KEY} is missing. Put it back, or start a new witness in another folder.")
    (folder / _LOGS).mkdir(exist_ok=True)
    files.sync_folder(folder)  # The key must never be there without it.
    cosigner = Cosigner.generate(name or f"trialbook-witness/{secrets.token_hex(8)}")
    files.write(folder / _KEY, cosigner.secret() + "\n")
    return cosigner
