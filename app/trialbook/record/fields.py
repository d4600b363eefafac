"""The field types that entries and requests share."""

import math
from collections.abc import Hashable
from typing import Annotated, Any, Self, TypeAlias

from numpy.typing import ArrayLike
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from trialbook.record import canonical, limits, stamps


class Model(BaseModel):
    """Frozen, with no unknown fields and no infinities."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _check_name(name: str) -> str:
    if "/" in name or not name.isprintable() or name != name.strip() or not name.strip("."):
        raise ValueError("a name is printable text with no slash and no space at either end")
    return name


def _weigh(value: Any, depth: int = 0) -> int:
    """Roughly the bytes of a JSON value; raises on one that canonical JSON cannot hold."""
    if isinstance(value, str):
        return len(value.encode()) + 3
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError('a parameter must be finite; write infinity as text, such as "inf"')
    if value is None or isinstance(value, int | float):
        return 8
    if depth >= limits.NESTING:
        raise ValueError(f"parameters nest more than {limits.NESTING} deep")
    if isinstance(value, list):
        return 2 + sum(_weigh(item, depth + 1) for item in value)
    if not isinstance(value, dict) or canonical.INTEGER_TAG in value:
        raise ValueError(f"a parameter is a JSON value, and the name {canonical.INTEGER_TAG} is reserved")
    return 2 + sum(_weigh(name) + _weigh(item, depth + 1) for name, item in value.items())


def _check_value(value: Any) -> Any:
    if _weigh(value) > limits.PARAMS_BYTES:
        raise ValueError(f"parameters take more than {limits.PARAMS_BYTES} bytes; post a hash of the data")
    return value


def identity(value: Any) -> Hashable:
    """Equal for equal parameters: 1 and 1.0 are one value, and true is another."""
    if isinstance(value, dict):
        return frozenset((name, identity(item)) for name, item in value.items())
    if isinstance(value, list):
        return tuple(map(identity, value))
    return (bool, value) if isinstance(value, bool) else value


Name: TypeAlias = Annotated[
    str, StringConstraints(min_length=1, max_length=limits.NAME_LENGTH), AfterValidator(_check_name)
]
Key: TypeAlias = Annotated[str, StringConstraints(min_length=1, max_length=limits.KEY_LENGTH)]
Text: TypeAlias = Annotated[str, StringConstraints(min_length=1, max_length=limits.TEXT_LENGTH)]
Sha256: TypeAlias = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{64}$", to_lower=True)]
Stamp: TypeAlias = Annotated[str, AfterValidator(stamps.normalise), Field(examples=["2024-01-31"])]
Start: TypeAlias = Annotated[str, AfterValidator(stamps.normalise_start), Field(examples=["2024-01-01"])]
Position: TypeAlias = Annotated[int, Field(ge=1, le=limits.SPACE_SIZE)]
Count: TypeAlias = Annotated[int, Field(ge=0, le=limits.SPACE_SIZE)]
Alpha: TypeAlias = Annotated[float, Field(gt=0, le=0.5)]
Days: TypeAlias = Annotated[int, Field(ge=0, le=36_525)]
Value: TypeAlias = Annotated[Any, AfterValidator(_check_value)]
Params: TypeAlias = Annotated[dict[str, Any], AfterValidator(_check_value)]


class Span(Model):
    """A range that includes both ends. A date covers its whole day, and a timestamp is an instant."""

    start: Start
    end: Stamp

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.first > self.last and stamps.first(self.start) > stamps.last(self.end):
            raise ValueError(f"start {self.start} is after end {self.end}")
        return self

    @property
    def first(self) -> int:
        """Its first microsecond on a calendar of dates. Use `bounds` to cut a calendar that may hold instants."""
        return stamps.first(stamps.local_day(self.start))

    @property
    def last(self) -> int:
        return stamps.last(stamps.local_day(self.end))

    def bounds(self, times: ArrayLike) -> tuple[int, int]:
        """Its first and last microsecond on a calendar: midnight in another zone is a day only among dates."""
        return (self.first, self.last) if stamps.are_dates(times) else (stamps.first(self.start), stamps.last(self.end))

    def overlaps(self, start: str, end: str) -> bool:
        if stamps.is_date(stamps.local_day(start)) and stamps.is_date(stamps.local_day(end)):
            start, end = stamps.local_day(start), stamps.local_day(end)
            return stamps.first(start) <= self.last and self.first <= stamps.last(end)
        return stamps.first(start) <= stamps.last(self.end) and stamps.first(self.start) <= stamps.last(end)
