"""Forward tests: what is posted to one, its standing, and its path over time."""

from typing import Literal

from pydantic import Field

from trialbook.record.fields import Key, Model, Position, Text
from trialbook.record.forward import ForwardTerms, Reading
from trialbook.schema.posts import Dates, FactorsPost, Values
from trialbook.schema.replies import Finding, Reply


class FollowPost(Model):
    selection: Position
    key: Key | None = Field(default=None, description="Which of its picks. By default the winner.")


class DatedValues(Model):
    dates: Dates
    values: Values


class ReturnsPost(DatedValues):
    """Any dates, in any number: those that the ledger holds already change nothing."""

    benchmark: Values | DatedValues | None = Field(default=None, description="If the search's benchmark is a series.")
    factors: FactorsPost | None = Field(default=None, description="If the search has factors.")
    force: bool = Field(default=False, description="Take a value that looks like a mistake, or was replaced before.")


class EndPost(Model):
    reason: Text


class ForwardTest(Reply, Reading, ForwardTerms):
    """Sharpe ratios are of the excess over the search's benchmark and factors, in the series' own sign."""

    model_config = Reply.model_config | {"extra": "ignore"}

    id: int = Field(description="The position of the entry that opened it.")
    selection: int
    search: str
    key: str
    attempt: int
    time: str
    author: str
    measure: Literal["returns", "ic"]
    benchmark: bool = Field(description="Whether each post needs the benchmark's returns.")
    factors: list[str] = Field(description="The factors whose returns each post needs.")
    updated: int = Field(description="The position of its latest entry.")
    stale: bool = Field(description="Its next date is overdue.")
    ended: str | None = Field(description="Why it takes no more dates.")
    summary: str
    findings: list[Finding]

    def __str__(self) -> str:
        notes = (" ".join(filter(None, [finding.message, finding.remedy])) for finding in self.findings)
        return "\n".join([self.summary, *notes])


class Restatement(Reply):
    date: str
    first: float
    latest: float


class ForwardHistory(Reply):
    """One value for each counted date. Where values were restated, the worse of first and latest."""

    test: ForwardTest
    dates: list[str]
    returns: list[float] = Field(description="As last stated, before any benchmark or factor.")
    evidence: list[float]
    threshold: list[float] = Field(description="As it stood when the date came to count.")
    p_values: list[float]
    annual_sharpe: list[float | None]
    low: list[float | None]
    high: list[float | None]
    total: list[float] = Field(description="The running sum of the excess returns.")
    budgeted: list[float] = Field(description="What the budget expected of that sum.")
    decay: list[float]
    restatements: list[Restatement]
