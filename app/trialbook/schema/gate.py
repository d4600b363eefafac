"""Whether a selection may be deployed."""

from typing import Literal, TypeAlias

from pydantic import Field

from trialbook.schema.claims import Claim
from trialbook.schema.replies import Finding, Reply
from trialbook.schema.reports import KeyFigure

Requirement: TypeAlias = Literal["confirmed", "significant", "needs_holdout"]


class Gate(Reply):
    selection: int
    verdict: str
    passed: bool
    objections: list[str] = Field(description="The message of each reason against.")
    reasons: list[Finding] = Field(description="Why it does not pass, with what to do.")
    evidence: list[str] = Field(description="What the verdict rests on.")
    key_figures: list[KeyFigure] = Field(default=[], description="The selection's own.")
    claims: list[Claim] = Field(description="Those of the winner, under other names too, and those of its other picks.")

    def __bool__(self) -> bool:
        return self.passed
