"""C2SP signed notes with Ed25519."""

import base64
import re
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from trialbook.errors import InvalidError, VerificationError

_ED25519 = b"\x01"
_KEY = r"([^\s+]+)\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})"
_NOTE = re.compile(r"([^\x00-\x09\x0b-\x1f]*\n)\n((?:— [^\s+\x00-\x1f]+ [A-Za-z0-9+/=]+\n){1,100})")


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


@dataclass(frozen=True)
class Verifier:
    """A named public key. Its text form is `name+id+key`."""

    name: str
    public: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(_KEY, text.strip())
        if match and str(key := cls(match[1], base64.b64decode(match[3])[1:])) == match[0]:
            return key
        raise InvalidError("This is not a verifier key. One reads name+id+key, as GET /verifier-key gives it.")

    @cached_property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.public).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{encode(_ED25519 + self.public)}"

    def _signed(self, text: str, line: str) -> bool:
        _, name, encoded = line.split(" ")
        try:
            signature = base64.b64decode(encoded)
            if name != self.name or signature[:4] != self.id:
                return False
            Ed25519PublicKey.from_public_bytes(self.public).verify(signature[4:], text.encode())
            if encode(signature) == encoded:
                return True
        except (ValueError, InvalidSignature):
            pass
        raise VerificationError(f"The signature by {name} does not match the text.")


@dataclass(frozen=True)
class Signer:
    """A named private key."""

    name: str
    private: Ed25519PrivateKey

    @classmethod
    def generate(cls, name: str) -> Self:
        return cls(name, Ed25519PrivateKey.generate())

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"PRIVATE\+KEY\+" + _KEY, text.strip())
        if match:
            signer = cls(match[1], Ed25519PrivateKey.from_private_bytes(base64.b64decode(match[3])[1:]))
            if signer.secret() == match[0]:
                return signer
        raise InvalidError("This is not a signing key.")

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(self.name, self.private.public_key().public_bytes_raw())

    def secret(self) -> str:
        seed = encode(_ED25519 + self.private.private_bytes_raw())
        return f"PRIVATE+KEY+{self.name}+{self.verifier.id.hex()}+{seed}"

    def sign(self, text: str) -> str:
        """A note of `text`, which ends in a newline."""
        return f"{text}\n— {self.name} {encode(self.verifier.id + self.private.sign(text.encode()))}\n"


def open_note(note: str, *keys: Verifier) -> str:
    """The text of a note that one of `keys` signed. Signatures by unknown keys are passed over."""
    match = _NOTE.fullmatch(note)
    if not match:
        raise VerificationError("It is not a signed note.")
    text, lines = match[1], match[2].split("\n")[:-1]
    if not sum(key._signed(text, line) for line in lines for key in keys):
        raise VerificationError("It is not signed by the key given: it is from another ledger or another key.")
    return text
