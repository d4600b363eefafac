"""Searches, datasets and trials as they are listed and acknowledged."""

from pydantic import Field

from trialbook.record.protocol import Protocol
from trialbook.schema.holdouts import Exposure, HoldoutStatus
from trialbook.schema.replies import Recorded, Reply


class SearchInfo(Reply):
    id: int
    name: str
    dataset: str
    author: str
    opened: str
    last_activity: str
    attempts: int
    selections: list[int]


class SearchDetail(SearchInfo):
    protocol: Protocol
    holdouts: list[HoldoutStatus]


class RevisionInfo(Reply):
    id: int
    dataset: str
    time: str
    content_sha256: str
    start: str | None
    end: str | None
    as_of: str | None
    source: str | None
    note: str | None


class DatasetInfo(Reply):
    id: int
    name: str
    revisions: list[RevisionInfo]
    searches: list[str]
    holdouts: list[str]
    linked: dict[str, str] = Field(description="The datasets that are the same data, and why.")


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
