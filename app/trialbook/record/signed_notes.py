"""C2SP signed notes with Ed25519."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import ClassVar, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from trialbook.errors import InvalidError, VerificationError

KEY_NAME = r"[^\s+\x00-\x1f]+"
HASH = r"[A-Za-z0-9+/]{43}="
_KEY = rf"({KEY_NAME})\+([0-9a-f]{{8}})\+([A-Za-z0-9+/]{{44}})"
_LINES = re.compile(rf"(?:— {KEY_NAME} [A-Za-z0-9+/=]+\n){{1,100}}")
_NOTE = re.compile(rf"([^\x00-\x09\x0b-\x1f]*\n)\n({_LINES.pattern})")


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def decode(text: str) -> bytes:
    """Only the one spelling that `encode` gives, so that no byte of a note can change unnoticed."""
    with suppress(ValueError):
        if encode(data := base64.b64decode(text)) == text:
            return data
    raise VerificationError("A signature or hash is not canonical base64.")


@dataclass(frozen=True)
class Verifier:
    """A named public key. Its text form is `name+id+key`."""

    ALGORITHM: ClassVar[bytes] = b"\x01"
    DESCRIPTION: ClassVar[str] = "a verifier key. One reads name+id+key, as GET /verifier-key gives it"

    name: str
    public: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(_KEY, text.strip())
        if match and str(key := cls(match[1], base64.b64decode(match[3])[1:])) == match[0]:
            return key
        raise InvalidError(f"This is not {cls.DESCRIPTION}.")

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + self.ALGORITHM + self.public).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{encode(self.ALGORITHM + self.public)}"

    def check(self, signature: bytes, message: bytes) -> None:
        try:
            Ed25519PublicKey.from_public_bytes(self.public).verify(signature, message)
        except (ValueError, InvalidSignature):
            raise VerificationError(f"The signature by {self.name} does not match the text.") from None


@dataclass(frozen=True)
class Signer:
    """A named private key."""

    KEY: ClassVar[type[Verifier]] = Verifier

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

    @property
    def verifier(self) -> Verifier:
        return self.KEY(self.name, self.private.public_key().public_bytes_raw())

    def secret(self) -> str:
        seed = encode(self.KEY.ALGORITHM + self.private.private_bytes_raw())
        return f"PRIVATE+KEY+{self.name}+{self.verifier.id.hex()}+{seed}"

    def sign(self, text: str, *keys: Verifier) -> str:
        """A note of `text`, which ends in a newline. It has a line for each of `keys`: this key, under any name."""
        signature = self.private.sign(text.encode())
        return f"{text}\n" + "".join(signature_line(key, signature) for key in keys or [self.verifier])


def signature_line(key: Verifier, signature: bytes) -> str:
    return f"— {key.name} {encode(key.id + signature)}\n"


def signatures(lines: str, key: Verifier) -> Iterator[bytes]:
    """Those among a note's signature lines that have the key's name and id, unchecked."""
    if not _LINES.fullmatch(lines):
        raise VerificationError("These are not signature lines.")
    for line in lines.split("\n")[:-1]:
        _, name, encoded = line.split(" ")
        if name == key.name and (signature := decode(encoded)).startswith(key.id):
            yield signature.removeprefix(key.id)


def split_note(note: str) -> tuple[str, str]:
    """A note's text and its signature lines, both unchecked."""
    if not (match := _NOTE.fullmatch(note)):
        raise VerificationError("It is not a signed note.")
    return match[1], match[2]


def vouched(note: str, *keys: Verifier) -> tuple[str, str]:
    """The text of a note that one of `keys` signed, and the lines by those keys. Others are passed over."""
    text, lines = split_note(note)
    known = dict.fromkeys((key, signature) for key in keys for signature in signatures(lines, key))
    if not known:
        raise VerificationError("It is not signed by the key given: it is from another ledger or another key.")
    for key, signature in known:
        key.check(signature, text.encode())
    return text, "".join(signature_line(key, signature) for key, signature in known)


def open_note(note: str, *keys: Verifier) -> str:
    return vouched(note, *keys)[0]
