"""What a ledger signs: checkpoints (C2SP tlog-checkpoint), and the handover to its next key."""

import base64
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from trialbook.errors import VerificationError
from trialbook.record.signed_notes import Verifier, encode, open_note

_CHECKPOINT = re.compile(r"([^\n]+)\n(0|[1-9][0-9]{0,17})\n([A-Za-z0-9+/]{43}=)\n(?:[^\n]+\n)*")
_HANDOVER = "trialbook key handover\n"


@dataclass(frozen=True)
class Checkpoint:
    """The size and root of one project's log. `origin` is the key's name, a slash and the project."""

    origin: str
    size: int
    root: bytes

    @classmethod
    def open(cls, note: str, *keys: Verifier) -> Self:
        return cls.parse(open_note(note, *keys))

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _CHECKPOINT.fullmatch(text)):
            raise VerificationError("It is not a checkpoint.")
        return cls(match[1], int(match[2]), base64.b64decode(match[3]))

    def text(self) -> str:
        return f"{self.origin}\n{self.size}\n{encode(self.root)}\n"


def handover_text(successor: Verifier) -> str:
    return f"{_HANDOVER}{successor}\n"


def follow_handovers(key: Verifier, notes: Iterable[str]) -> Verifier:
    """The last key that `key` vouches for through these notes, oldest first."""
    for note in notes:
        with suppress(VerificationError):
            if (text := open_note(note, key)).startswith(_HANDOVER):
                key = Verifier.parse(text.removeprefix(_HANDOVER))
    return key
