"""A witness's keys and its timed signatures on checkpoints (C2SP tlog-cosignature, with Ed25519)."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import ClassVar

from trialbook.errors import VerificationError
from trialbook.record import stamps
from trialbook.record.checkpoints import Checkpoint
from trialbook.record.signed_notes import Signer, Verifier, signature_line, signatures

_TIME_BYTES = 8
_SECOND = 1_000_000


@dataclass(frozen=True)
class Cosignature:
    """A witness's word that at `seconds` since 1970 this checkpoint extended all that it had seen of the log."""

    checkpoint: Checkpoint
    seconds: int
    witness: str
    line: str

    @property
    def time(self) -> str:
        return datetime.fromtimestamp(self.seconds, UTC).isoformat().replace("+00:00", "Z")


def _message(text: str, seconds: int) -> bytes:
    return f"cosignature/v1\ntime {seconds}\n{text}".encode()


class WitnessKey(Verifier):
    ALGORITHM: ClassVar[bytes] = b"\x04"
    DESCRIPTION: ClassVar[str] = "a witness's Ed25519 key. One reads name+id+key, as `trialbook witness` prints it"

    def cosignature(self, checkpoint: Checkpoint, lines: str) -> Cosignature | None:
        """This witness's among some signature lines. Other keys' are passed over, and a false one is an error."""
        for signature in signatures(lines, self):
            seconds = int.from_bytes(signature[:_TIME_BYTES])
            self.check(signature[_TIME_BYTES:], _message(checkpoint.text(), seconds))
            if not 0 < seconds * _SECOND < stamps.LATEST:
                raise VerificationError(f"The cosignature by {self.name} has no usable time.")
            return Cosignature(checkpoint, seconds, str(self), signature_line(self, signature))
        return None


class Cosigner(Signer):
    KEY: ClassVar[type[Verifier]] = WitnessKey

    def cosign(self, text: str, seconds: int) -> str:
        """A signature line for the checkpoint with this text."""
        return signature_line(self.verifier, seconds.to_bytes(_TIME_BYTES) + self.private.sign(_message(text, seconds)))
