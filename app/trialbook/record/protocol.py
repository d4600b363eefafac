"""A search's protocol, frozen when it opens, and the space of candidates that it commits to."""

import math
from collections.abc import Hashable
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import ConfigDict, Field, model_validator

from trialbook.record import canonical, limits
from trialbook.record.fields import Alpha, Count, Key, Model, Name, Params, Position, Text, Value, identity
from trialbook.record.lazy import lazy
from trialbook.record.placebos import Automated
from trialbook.record.rules import Rule
from trialbook.record.series import Series

B = TypeVar("B")
Rate = Annotated[float, Field(ge=-1, le=1, description="A fraction: 0.05 is 5% a year.")]


class Space(Model):
    """Every candidate that the search could reach: a grid, which is counted and never built, or a list."""

    model_config = ConfigDict(ignored_types=(lazy,))

    grid: dict[str, Annotated[list[Value], Field(min_length=1, max_length=limits.CANDIDATES)]] | None = Field(
        default=None, min_length=1, max_length=1_000
    )
    candidates: list[Params] | None = Field(default=None, min_length=1, max_length=limits.CANDIDATES)

    @model_validator(mode="after")
    def _countable(self) -> Self:
        if (self.grid is None) == (self.candidates is None):
            raise ValueError('a space is either {"grid": {name: [values]}} or {"candidates": [params]}')
        if canonical.INTEGER_TAG in (self.grid or {}):
            raise ValueError(f"the name {canonical.INTEGER_TAG} is reserved")
        if self.size > limits.SPACE_SIZE:
            raise ValueError(f"a space holds at most {limits.SPACE_SIZE:.0e} candidates")
        return self

    @lazy
    def _axes(self) -> dict[str, dict[Hashable, int]]:
        return {name: _numbered(values) for name, values in (self.grid or {}).items()}

    @lazy
    def _listed(self) -> dict[Hashable, int]:
        return _numbered(self.candidates or [])

    @property
    def size(self) -> int:
        return math.prod(map(len, self._axes.values())) if self.grid else len(self._listed)

    def index(self, params: Params) -> int | None:
        """The number of the candidate with these parameters, or None if they are outside the space."""
        if self.candidates:
            return self._listed.get(identity(params))
        index = 0
        for name, axis in self._axes.items():
            if name not in params or (place := axis.get(identity(params[name]))) is None:
                return None
            index = index * len(axis) + place
        return index if len(params) == len(self._axes) else None


def _numbered(values: list[Any]) -> dict[Hashable, int]:
    return {value: number for number, value in enumerate(dict.fromkeys(map(identity, values)))}


class Benchmark(Model):
    """Subtracted from every series before any statistic: an annual rate or a series."""

    annual_rate: Rate | None = None
    series: Series | None = None
    name: Key | None = Field(default=None, exclude_if=lambda name: name is None)


class Factor(Model):
    """A return that anyone could have earned, and that a trial gets no credit for."""

    name: Key
    series: Series

    @property
    def is_cash(self) -> bool:
        """Whether it is the risk-free rate, under the name that published factor files give it."""
        return self.name.upper() == "RF"


class Terms(Model, Generic[B]):
    """The protocol's fields. A benchmark is posted with its values and recorded by its hashes."""

    periods_per_year: float = Field(ge=1e-3, le=1e12, examples=[252])
    measure: Literal["returns", "ic"] = "returns"
    direction: Literal["greater", "less", "two_sided"] = "greater"
    benchmark: B | None = None
    space: Space | None = None
    alpha: Alpha = 0.05
    test: Literal["romano_wolf", "procedure", "holm", "deflated_sharpe"] = "romano_wolf"
    rule: Rule = Rule()
    replicates: int = Field(default=9_999, ge=999, le=limits.REPLICATES)
    min_block_length: int = Field(default=1, ge=1, le=limits.OBSERVATIONS)
    revision: Position | None = Field(default=None, description="By default the dataset's newest.")
    parents: list[Name] = Field(default=[], max_length=1_000)
    unrecorded_trials: Count = 0
    stopping_rule: Text | None = None
    execution_assumptions: Text | None = None
    feature_fit_boundaries: Text | None = None
    placebo: Automated | None = Field(default=None, exclude_if=lambda placebo: placebo is None)


class Protocol(Terms[Benchmark]):
    """What a search commits to before any result."""

    # Left out while empty, like every later field, since clients of release 0.1.0 refuse one that they do not know.
    factors: list[Factor] = Field(default=[], max_length=limits.FACTORS, exclude_if=lambda factors: not factors)

    @property
    def cash(self) -> Factor | None:
        """The risk-free rate among the factors. It is subtracted where there is no benchmark."""
        return next((factor for factor in self.factors if factor.is_cash), None)

    @property
    def risks(self) -> tuple[Factor, ...]:
        """The factors that each series is regressed on."""
        return tuple(factor for factor in self.factors if not factor.is_cash)

    def differences(self, other: Self) -> list[str]:
        return [name for name in type(self).model_fields if self._term(name) != other._term(name)]

    def _term(self, name: str) -> Any:
        """A benchmark's name is only a label."""
        term = getattr(self, name)
        return (term.annual_rate, term.series) if isinstance(term, Benchmark) else term
