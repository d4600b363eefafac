"""What every reply is built from."""

import math
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

T = TypeVar("T")


def finite(value: float | None) -> float | None:
    """A number as a reply holds it: never NaN or an infinity."""
    return float(value) if value is not None and math.isfinite(value) else None


class Reply(BaseModel):
    """Unknown fields are passed over, so that a client can read a newer server's replies."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, json_schema_serialization_defaults_required=True)

    @classmethod
    def model_validate_json(cls, json_data: str | bytes | bytearray, **options: Any) -> Self:
        """Also within a protocol, rule or other part of an entry, which refuses them in a request."""
        return super().model_validate_json(json_data, **{"extra": "ignore", **options})


class Unavailable(Reply):
    available: Literal[False] = False
    reason: str
    version: int = Field(default=1, description="Of the statistic that is unavailable.")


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
