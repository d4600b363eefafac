"""What a selection decided. It is small and fixed, and replay requires every field."""

from typing import Literal, TypeAlias

from pydantic import Field

from trialbook.record.fields import Model, Sha256

Verdict: TypeAlias = Literal[
    "unavailable", "not_significant", "needs_holdout", "significant", "confirmed", "not_confirmed"
]


class Decision(Model):
    method_version: int
    survivors: list[int] = Field(description="How many survived each stage or fold.")
    survivors_sha256: Sha256 = Field(description="Of who they were.")
    counted: int
    tested: int = Field(description="What the primary test counts: fewer after a screening stage.")
    primary_p: float | None
    project_p: float | None = Field(default=None, description="The primary p, adjusted for the project's families.")
    project_families: int | None = None
    blocked_by: list[str] = Field(description="The codes of the findings that hold a pass at needs_holdout.")
    in_sample_verdict: Verdict
    verdict: Verdict
