"""What a project holds. These need none of the record's models, so they load quickly."""

from pydantic import Field

from trialbook.schema.replies import Reply


class SearchInfo(Reply):
    id: int
    name: str
    dataset: str
    author: str
    opened: str
    last_activity: str
    attempts: int
    selections: list[int]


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
