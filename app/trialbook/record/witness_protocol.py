"""The messages of C2SP tlog-witness, which the ledger sends and a witness reads."""

import re
from dataclasses import dataclass
from typing import Self

from trialbook.errors import InvalidError
from trialbook.record.checkpoints import SIZE
from trialbook.record.signed_notes import HASH, decode, encode

ADD_CHECKPOINT = "/add-checkpoint"
SIZE_TYPE = "text/x.tlog.size"
# A note may have 16 signatures of nearly 5 kB each.
MESSAGE_BYTES = 2**17
_SUBMISSION = re.compile(rf"old ({SIZE})\n((?:{HASH}\n){{0,63}})\n(.*)", re.DOTALL)


@dataclass(frozen=True)
class Submission:
    """A signed checkpoint, with the proof that it extends the one of size `old` that the witness last cosigned."""

    old: int
    proof: list[bytes]
    note: str

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _SUBMISSION.fullmatch(text)):
            raise InvalidError("The body must be 'old SIZE', at most 63 hashes, an empty line and a checkpoint.")
        return cls(int(match[1]), list(map(decode, match[2].split())), match[3])

    def text(self) -> str:
        return "".join(f"{line}\n" for line in (f"old {self.old}", *map(encode, self.proof), "")) + self.note


def stated_size(reply: str) -> int | None:
    """The size that a witness holds, from its answer to a submission with another old size."""
    return int(reply) if re.fullmatch(rf"(?:{SIZE})\n", reply) else None
