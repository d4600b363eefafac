"""Asking what trials would cost, before they are recorded."""

from pydantic import Field

from trialbook.record import limits
from trialbook.record.fields import Model, Name, Sha256, Span, Stamp
from trialbook.schema.replies import Finding, Reply


class PreviewPost(Model):
    """All that decides whether some trials merge datasets or void a holdout."""

    dataset: Name
    new_dataset: bool = False
    search: Name | None = Field(default=None, description="If it is open already.")
    spans: list[Span] = Field(default=[], max_length=limits.CANDIDATES, description="The dates that they touch.")
    undated: bool = Field(default=False, description="Whether any result has neither dates nor a span.")
    claimed_time: Stamp | None = Field(default=None, description="The earliest that any claims to have run.")
    series: list[Sha256] = Field(
        default=[], max_length=limits.CANDIDATES, description="The hash of each series' values, as entries have it."
    )


class Preview(Reply):
    warnings: list[Finding] = Field(description="Empty if nothing would be merged or voided.")
