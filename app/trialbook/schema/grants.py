"""A grant: leave to record into one search for a limited time, which stands in for an access key in a pickle.

A key's secret gives an Ed25519 key pair, whose public half is called its grantor. The client signs a grant without
asking the ledger. The ledger keeps only the grantor, so every API process can check a grant and no copy of the database
can make one.
"""

import base64
import hmac
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, ConfigDict

from trialbook.errors import UnauthenticatedError

_PREFIX = "grant."


def _private_key(secret: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(hmac.digest(secret.encode(), b"trialbook grants", "sha256"))


def grantor_of(secret: str) -> bytes:
    return _private_key(secret).public_key().public_bytes_raw()


def is_grant(credential: str) -> bool:
    return credential.startswith(_PREFIX)


class Grant(BaseModel):
    """`expires` is in seconds since 1970. With no search it allows nothing."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    project: str
    search: str | None
    expires: int

    def signed(self, secret: str) -> str:
        terms = self.model_dump_json().encode()
        parts = (grantor_of(secret), terms, _private_key(secret).sign(terms))
        return _PREFIX + ".".join(base64.urlsafe_b64encode(part).decode() for part in parts)

    @classmethod
    def open(cls, credential: str) -> tuple[Self, bytes]:
        """The grant, and the grantor that signed it."""
        try:
            grantor, terms, signature = map(base64.urlsafe_b64decode, credential.removeprefix(_PREFIX).split("."))
            Ed25519PublicKey.from_public_bytes(grantor).verify(signature, terms)
            return cls.model_validate_json(terms), grantor
        except (ValueError, InvalidSignature):
            raise UnauthenticatedError("The grant is damaged. Pickle the search again.") from None
