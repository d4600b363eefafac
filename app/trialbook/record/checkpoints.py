"""What a ledger signs: checkpoints (C2SP tlog-checkpoint), and the handover to its next key."""

import base64
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from trialbook.errors import VerificationError
from trialbook.record.signed_notes import HASH, Verifier, encode, open_note

SIZE = r"0|[1-9][0-9]{0,17}"
_CHECKPOINT = re.compile(rf"([^\n]+)\n({SIZE})\n({HASH})\n(?:[^\n]+\n)*")
_HANDOVER = "trialbook key handover\n"


@dataclass(frozen=True)
class Checkpoint:
    """The size and root of one project's log. `origin` is the ledger's name, a slash and the project."""

    origin: str
    size: int
    root: bytes

    @classmethod
    def open(cls, note: str, *keys: Verifier) -> Self:
        return cls.parse(open_note(note, *keys_for(note.partition("\n")[0], keys)))

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _CHECKPOINT.fullmatch(text)):
            raise VerificationError("It is not a checkpoint.")
        return cls(match[1], int(match[2]), base64.b64decode(match[3]))

    def text(self) -> str:
        return f"{self.origin}\n{self.size}\n{encode(self.root)}\n"


def _names(origin: str) -> tuple[str, str]:
    """A ledger's one key has two names in each log: the origin, as C2SP requires, and the ledger's own."""
    return origin, origin.rpartition("/")[0]


def signs_for(key: Verifier, origin: str) -> bool:
    return key.name in _names(origin)


def keys_for(origin: str, keys: Iterable[Verifier]) -> list[Verifier]:
    """The keys, with those that sign for this log under both their names."""
    return [
        Verifier(name, key.public)
        for key in keys
        for name in (_names(origin) if signs_for(key, origin) else [key.name])
    ]


def handover_text(successor: Verifier) -> str:
    return f"{_HANDOVER}{successor}\n"


def follow_handovers(key: Verifier, notes: Iterable[str]) -> Verifier:
    """The last key that `key` vouches for through these notes, oldest first."""
    for note in notes:
        with suppress(VerificationError):
            if (text := open_note(note, key)).startswith(_HANDOVER):
                key = Verifier.parse(text.removeprefix(_HANDOVER))
    return key
