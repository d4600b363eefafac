"""Selection rules: data, never code."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from trialbook.ranking import Metric, Ties
from trialbook.record import limits, stamps
from trialbook.record.fields import Count, Days, Key, Model, Span, Value, identity


class Filter(Model):
    """Keeps the trials whose parameter, metric or adjusted p is within bounds, which are included."""

    param: Key | None = None
    metric: Metric | None = None
    adjusted_p: Literal["bonferroni", "benjamini_hochberg"] | None = None
    min: float | None = None
    max: float | None = None
    one_of: list[Value] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if sum(subject is not None for subject in (self.param, self.metric, self.adjusted_p)) != 1:
            raise ValueError("a filter names exactly one of param, metric and adjusted_p")
        if self.min is None and self.max is None and self.one_of is None:
            raise ValueError("a filter needs min, max or one_of")
        if (self.one_of is not None and not self.param) or (self.min is not None and self.adjusted_p):
            raise ValueError("one_of goes with param only, and adjusted_p takes max only")
        return self

    def admits(self, params: dict[str, Value]) -> bool:
        """Whether a trial passes this filter on a parameter. One without the parameter does not."""
        value = params.get(self.param or "")
        if self.one_of is not None and identity(value) not in map(identity, self.one_of):
            return False
        if self.min is None and self.max is None:
            return self.param in params
        if not isinstance(value, int | float):
            return False
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)


class Stage(Model):
    """Filter, rank and keep. With no `metric`: Sharpe, mean IC, or score if there is nothing else."""

    window: Span | None = None
    filters: list[Filter] = Field(default=[], max_length=32)
    metric: Metric | None = None
    keep: Annotated[Count, Field(ge=1)] | None = Field(default=1, description="Null keeps all that pass.")
    ties: Ties = "earliest"
    min_observations: Count = Field(default=20, description="Non-zero observations that a trial needs.")

    @model_validator(mode="after")
    def _one_adjustment(self) -> Self:
        if sum(item.adjusted_p is not None for item in self.filters) > 1:
            raise ValueError("a stage takes one filter on an adjusted p")
        return self


class WalkForward(Model):
    """Repeats the stage every `step_days`, on the last `train_days` or on all dates so far."""

    train_days: Annotated[Days, Field(ge=1)]
    step_days: Annotated[Days, Field(ge=1)]
    expanding: bool = False


class Rule(Model):
    """Ordered stages; the survivors of one are the entrants of the next."""

    stages: list[Stage] = Field(default=[Stage()], min_length=1, max_length=limits.STAGES)
    embargo_days: Days = 0
    walk_forward: WalkForward | None = None
    combine: Literal["equal"] | None = Field(
        default=None, exclude_if=lambda way: way is None, description="The pick is the mean of the kept trials."
    )

    @model_validator(mode="after")
    def _in_time_order(self) -> Self:
        if self.walk_forward and len(self.stages) > 1:
            raise ValueError("a walk-forward rule has one stage")
        for earlier, later in pairwise(stage.window for stage in self.stages if stage.window):
            if later.first <= earlier.last + self.embargo_days * stamps.DAY:
                raise ValueError(
                    f"the window from {later.start} must start more than the embargo of "
                    f"{self.embargo_days} days after the one that ends on {earlier.end}"
                )
        return self
