"""What a researcher posts to set data aside."""

from typing import Annotated, TypeAlias

from pydantic import Field

from trialbook.record.fields import Span

Share: TypeAlias = Annotated[float, Field(gt=0, lt=1)]
Reserve: TypeAlias = Annotated[
    Share | Span,
    Field(description="The dates to seal as DATASET-reserve, or the last share of the newest revision's dates."),
]


def reserve_name(dataset: str) -> str:
    return f"{dataset}-reserve"
