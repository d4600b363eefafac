"""What research code posts. The client checks a trial with these before it may wait in the outbox."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from trialbook.errors import InvalidError
from trialbook.record import limits
from trialbook.record.entries import Manual, RevisionFacts, Seal, Status, Summary
from trialbook.record.fields import Key, Model, Name, Params, Position, Sha256, Span, Stamp, Text
from trialbook.record.protocol import Rate, Terms
from trialbook.record.series import Calendar, Floats, Observations
from trialbook.schema.reserves import Reserve

Dates = Annotated[list[str], Field(max_length=limits.OBSERVATIONS, fail_fast=True)]
Values = Annotated[
    list[Annotated[float, Field(strict=True, allow_inf_nan=True)] | None],
    Field(max_length=limits.OBSERVATIONS, fail_fast=True, description="Null is a missing observation."),
]


def observe(values: list[float | None], calendar: Calendar | None) -> Observations | None:
    return Observations.of(np.array(values, np.float64), calendar)


def calendar_of(dates: list[str] | None) -> Calendar | None:
    return None if dates is None else Calendar.parse(dates)


class BenchmarkPost(Model):
    """An annual rate, which may also be given as a bare number, or a series."""

    annual_rate: Rate | None = None
    dates: Dates | None = None
    values: Values | None = None
    name: Key | None = Field(default=None, description="What reports call the series.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.annual_rate is None) == (self.values is None):
            raise ValueError("a benchmark has either annual_rate, or dates and values")
        return self


class FactorsPost(Model):
    """Each factor's returns by its name. One named RF is the risk-free rate, which is subtracted."""

    dates: Dates | None = None
    columns: dict[Key, Values] = Field(min_length=1, max_length=limits.FACTORS)


def _rate(value: Any) -> Any:
    return {"annual_rate": value} if isinstance(value, int | float) else value


class TermsPost(Terms[BenchmarkPost]):
    benchmark: Annotated[
        BenchmarkPost | None, BeforeValidator(_rate, json_schema_input_type=BenchmarkPost | float | None)
    ] = None
    factors: FactorsPost | None = Field(default=None, description="With these, each trial's intercept is tested.")


class Naming(Model):
    new_dataset: bool = Field(default=False, description="Needed for every dataset but a project's first.")
    derived_from: Name | None = Field(default=None, description="A dataset to link this one to.")


class SearchPost(TermsPost, Naming):
    name: Name
    dataset: Name
    reserve: Reserve | None = None


class AmendmentPost(Model):
    reason: Text
    changes: dict[str, Any] = Field(min_length=1, description="Fields of the protocol and their new values.")


class RevisionPost(RevisionFacts, Naming):
    pass


class SealPost(Seal, Naming):
    pass


class ReservePost(Naming):
    reserve: Reserve


class DatasetPost(Model):
    name: Name
    derived_from: Name | None = None


class LinkPost(Model):
    to: Name
    reason: Text = "the same data"


class TrialFacts(Model):
    """A trial apart from its series."""

    key: Key
    attempt: Position | None = Field(default=None, description="By default 1.")
    params: Params | None = None
    status: Status = "completed"
    revision: Position | Sha256 | None = Field(default=None, description="Its id, or its content hash.")
    code_version: Text | None = None
    parents: list[Key] | None = Field(default=None, max_length=1_000)
    span: Span | None = None
    summary: Summary | None = None
    score: float | None = None
    baseline: bool | None = None
    backfilled: bool = False
    error: Text | None = None
    claimed_time: Stamp | None = None
    claimed_author: Text | None = None


class TrialPost(TrialFacts):
    dates: Dates | None = None
    values: Values | None = None


@dataclass(frozen=True, slots=True)
class Posted:
    """A trial that has passed every check that needs no history."""

    facts: TrialFacts
    observations: Observations | None = None

    def __post_init__(self) -> None:
        check_result(self.facts, self.observations is not None)


# A trial as the client holds it: its facts, and its values and their dates if it has them.
Result = tuple[TrialFacts, Floats | None, Calendar | None]


def check_result(facts: TrialFacts, has_series: bool) -> None:
    if has_series and facts.summary:
        raise InvalidError("Post a series or its summary, not both.", "summary")
    if facts.status == "started" and (has_series or facts.summary or facts.score is not None):
        raise InvalidError("A started trial has no result yet; post it as completed.", "status")


def explain(fault: Mapping[str, Any]) -> InvalidError:
    """One of pydantic's faults as an error that names the field."""
    path = ".".join(str(part) for part in fault["loc"] if "[" not in str(part) and "-" not in str(part))
    reason = "There is no such field" if fault["type"] == "extra_forbidden" else fault["msg"]
    reason = reason.removeprefix("Value error, ")
    return InvalidError(f"{reason[:1].upper()}{reason[1:]}.", path or None)


def blame(error: InvalidError, key: str) -> InvalidError:
    """The same error, naming the trial. A key may be at fault for its length, so only its start is shown."""
    return InvalidError(f"Trial {key[: limits.NAME_LENGTH]!r}, {error.field or 'trial'}: {error}", error.field, key)


class TrialsPost(Model):
    dates: Dates | None = Field(default=None, description="For each trial with values and no dates of its own.")
    trials: list[TrialPost] = Field(min_length=1, max_length=limits.TRIALS_PER_REQUEST, fail_fast=True)

    def checked(self) -> list[Posted]:
        posted, shared = [], None
        for trial in self.trials:
            try:
                shared = shared or calendar_of(self.dates)
                calendar = calendar_of(trial.dates) or shared
                if trial.values is None and trial.dates is not None:
                    raise InvalidError("There are dates but no values; for a range alone, use span.", "values")
                posted.append(Posted(trial, None if trial.values is None else observe(trial.values, calendar)))
            except InvalidError as error:
                raise blame(error, trial.key) from None
        return posted


class RetractionPost(Model):
    key: Key
    attempt: Position | None = None
    reason: Text


class VoidPost(Model):
    reason: Text


class NotePost(Model):
    key: Key | None = None
    text: Text


class SelectionPost(Model):
    expect_position: Position | None = None
    manual: Manual | None = None


class ExposurePost(Model):
    """A look for one selection or several, or with a `reason` instead, an exposure declared after the fact."""

    selection: Position | None = None
    selections: list[Position] | None = Field(default=None, min_length=1, max_length=limits.SELECTIONS_PER_LOOK)
    look: Position = Field(default=1, description="Which of the planned looks.")
    force: bool = Field(default=False, description="Look even if that spends a wider, overlapping holdout.")
    reason: Text | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.selection, self.selections, self.reason].count(None) != 2:
            raise ValueError("give selection or selections for a look, or reason to declare an exposure")
        if len(set(self.chosen)) < len(self.chosen):
            raise ValueError("a selection is there twice")
        return self

    @property
    def chosen(self) -> list[int]:
        return [self.selection] if self.selection else self.selections or []


class ResultPost(Model):
    key: Key
    attempt: Position | None = None
    values: Values


class OutcomePost(Model):
    dates: Dates
    trials: list[ResultPost] = Field(min_length=1, max_length=10_000, fail_fast=True)
    benchmark: Values | None = Field(default=None, description="If the search's series lacks these dates.")
    benchmark_dates: Dates | None = Field(default=None, description="If they are not the trials' dates.")
    factors: FactorsPost | None = Field(default=None, description="If the search's factors lack these dates.")
    ended: Text | None = Field(default=None, description="Why the series stop before the range does.")
