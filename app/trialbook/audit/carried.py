"""Cosignatures as a bundle carries them, one to a line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from trialbook.errors import VerificationError
from trialbook.record.checkpoints import SIZE, Checkpoint
from trialbook.record.signed_notes import HASH, decode, encode

_LINE = re.compile(rf"({SIZE})((?: {HASH}){{1,64}}) (— [^\n]+\n)")


@dataclass(frozen=True)
class Carried:
    """A witness's signature line on a checkpoint. If that is later than the bundle's, `proof` joins the two."""

    checkpoint: Checkpoint
    line: str
    proof: Sequence[bytes] = ()

    @classmethod
    def parse(cls, origin: str, data: bytes) -> Self:
        if not (match := _LINE.fullmatch(data.decode(errors="replace"))):
            raise VerificationError("One is not a size, a root and a signature line.")
        root, *proof = map(decode, match[2].split())
        return cls(Checkpoint(origin, int(match[1]), root), match[3], proof)

    def __bytes__(self) -> bytes:
        hashes = map(encode, [self.checkpoint.root, *self.proof])
        return " ".join([str(self.checkpoint.size), *hashes, self.line]).encode()
