"""A search in detail, and its trials as they are read and acknowledged."""

from pydantic import Field

from trialbook.record.protocol import Protocol
from trialbook.schema.catalogue import SearchInfo
from trialbook.schema.holdouts import Exposure, HoldoutStatus
from trialbook.schema.replies import Recorded, Reply


class SearchDetail(SearchInfo):
    protocol: Protocol
    holdouts: list[HoldoutStatus]


class TrialSeries(Reply):
    search: str
    key: str
    attempt: int
    dates: list[str] | None
    values: list[float]


class RecordedTrials(Recorded):
    attempts: list[int] = Field(description="The attempt that holds each posted trial.")
    superseded: list[str] = Field(default=[], description="Keys whose result is that of a superseded attempt.")
    leaks: list[Exposure]
    sealed: list[str] = Field(description="The holdouts on this search's data.")
