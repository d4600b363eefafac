"""A steward's ruling, which sets aside something that the ledger only inferred."""

from typing import Literal, Self

from pydantic import Field, model_validator

from trialbook.record.fields import Key, Model, Name, Text


class RulingFacts(Model):
    """With `datasets`, the link that identical series made between them. With `holdout`, its possible leaks so far."""

    reason: Text
    datasets: tuple[Name, Name] | None = None
    holdout: Name | None = None
    search: Name | None = Field(default=None, description="Only this search's possible leaks.")
    key: Key | None = Field(default=None, description="Only this trial's, of that search.")

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if (self.datasets is None) == (self.holdout is None):
            raise ValueError("a ruling is on two datasets or on a holdout")
        if (self.search and not self.holdout) or (self.key and not self.search):
            raise ValueError("search goes with holdout, and key with search")
        return self

    def covers(self, holdout: str, search: str, key: str) -> bool:
        return self.holdout == holdout and self.search in (None, search) and self.key in (None, key)


class Ruling(RulingFacts):
    kind: Literal["ruling"] = "ruling"
