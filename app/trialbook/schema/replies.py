"""What every reply is built from."""

import math
from typing import Generic, Literal, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict

T = TypeVar("T")


Verdict: TypeAlias = Literal[
    "unavailable", "not_significant", "needs_holdout", "significant", "confirmed", "not_confirmed"
]


def finite(value: float | None) -> float | None:
    """A number as a reply holds it: never NaN or an infinity."""
    return float(value) if value is not None and math.isfinite(value) else None


class Reply(BaseModel):
    """Unknown fields are passed over, so that a client can read a newer server's replies."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, json_schema_serialization_defaults_required=True)


class Unavailable(Reply):
    available: Literal[False] = False
    reason: str


class Finding(Reply):
    """Something that a reviewer must know. The code is stable; the words may change."""

    code: str
    message: str
    remedy: str | None = None


class Page(Reply, Generic[T]):
    """Pass `position` back with the next offset, and later writes will not move the rows."""

    position: int
    total: int
    offset: int
    items: list[T]


class Recorded(Reply):
    """The reply to a write with nothing else to say. A retry adds nothing."""

    position: int
    added: int


class Progress(Reply):
    step: str
    done: int
    total: int
