"""The kinds of entry. Positions start at 1, and an entry's position is its id."""

from dataclasses import dataclass, field
from hashlib import sha256
from itertools import pairwise
from typing import Annotated, Any, Generic, Literal, Self, TypeAlias, TypeVar

from pydantic import Field, model_validator

from trialbook.errors import InvalidError
from trialbook.record import canonical, limits, stamps
from trialbook.record.decisions import Decision
from trialbook.record.fields import Alpha, Count, Days, Key, Model, Name, Position, Sha256, Span, Stamp, Text
from trialbook.record.forward import Forward, ForwardEnd, ForwardReturns
from trialbook.record.placebos import Placebo, PlaceboRun
from trialbook.record.protocol import Factor, Protocol
from trialbook.record.rulings import Ruling
from trialbook.record.series import Series

Status: TypeAlias = Literal["started", "completed", "failed", "pruned"]
Number: TypeAlias = Annotated[float, Field(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]


class Dataset(Model):
    kind: Literal["dataset"] = "dataset"
    name: Name


class Link(Model):
    """Two datasets are the same data, for families and for holdouts."""

    kind: Literal["link"] = "link"
    dataset: Name
    to: Name
    reason: Text


class RevisionFacts(Model):
    content_sha256: Sha256
    start: Stamp | None = None
    end: Stamp | None = None
    as_of: Stamp | None = None
    source: Text | None = None
    note: Text | None = None


class Revision(RevisionFacts):
    kind: Literal["revision"] = "revision"
    dataset: Name


class Search(Model):
    kind: Literal["search"] = "search"
    name: Name
    dataset: Name
    protocol: Protocol


class Amendment(Model):
    """The whole protocol from here on."""

    kind: Literal["amendment"] = "amendment"
    search: Name
    reason: Text
    protocol: Protocol


class Summary(Model):
    """A result without its series, already in excess of the benchmark. Kurtosis is raw: 3 if normal."""

    annual_sharpe: Number | None = None
    ic: Annotated[float, Field(ge=-1, le=1)] | None = None
    observations: Annotated[Count, Field(ge=1)]
    skewness: Number | None = None
    kurtosis: Annotated[float, Field(ge=1, le=limits.MAGNITUDE)] | None = None

    @model_validator(mode="after")
    def _one_measure(self) -> Self:
        if (self.annual_sharpe is None) == (self.ic is None):
            raise ValueError("a summary has either annual_sharpe or ic")
        return self


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    """One step of an attempt: its start, its end, or its series over later dates.

    With the last, `joined` is the hash of all the attempt's values, by which it is known if posted whole.
    """

    kind: Literal["trial"]
    search: str
    key: str
    attempt: int
    status: Status
    params: dict[str, Any] = field(default_factory=dict)
    revision: int | None = None
    series: Series | None = None
    joined: str | None = None
    summary: Summary | None = None
    score: float | None = None
    span: Span | None = None
    parents: tuple[str, ...] = ()
    baseline: bool = False
    backfilled: bool = False
    code_version: str | None = None
    error: str | None = None
    claimed_time: str | None = None
    claimed_author: str | None = None

    @property
    def has_result(self) -> bool:
        return self.series is not None or self.summary is not None or self.score is not None

    @property
    def linking_hashes(self) -> list[str]:
        """Another dataset that holds one of these is the same data. A baseline or a constant may be anywhere."""
        own = self.series.values if self.series and not self.series.constant else None
        return [] if self.baseline else [digest for digest in (own, self.joined) if digest]

    @property
    def ranges(self) -> list[tuple[str, str]]:
        """The dates that it is known to have touched."""
        return (self.series.ranges if self.series else []) + ([(self.span.start, self.span.end)] if self.span else [])


class Retraction(Model):
    """Bars one attempt from winning, or with no `attempt` every attempt under the key."""

    kind: Literal["retraction"] = "retraction"
    search: Name
    key: Key
    attempt: Position | None = None
    reason: Text

    def covers(self, key: str, attempt: int) -> bool:
        return key == self.key and self.attempt in (None, attempt)


class Void(Model):
    """Retracts every attempt that the search has begun so far."""

    kind: Literal["void"] = "void"
    search: Name
    reason: Text


class Note(Model):
    kind: Literal["note"] = "note"
    search: Name
    key: Key | None = None
    text: Text


class Manual(Model):
    """A winner named by a person. The `code` that chose it may be kept, in place of its hash or beside it."""

    key: Key
    attempt: Position | None = None
    reason: Text
    code_sha256: Sha256
    code: str | None = Field(default=None, max_length=limits.CODE_LENGTH)

    @model_validator(mode="before")
    @classmethod
    def _hashed(cls, fields: Any) -> Any:
        if not (isinstance(fields, dict) and isinstance(fields.get("code"), str)):
            return fields
        digest = sha256(fields["code"].encode()).hexdigest()
        if str(fields.get("code_sha256") or digest).lower() != digest:
            raise ValueError("code_sha256 is not the hash of code; give either alone")
        return {**fields, "code_sha256": digest}


class Pick(Model):
    """One attempt, or the mean of the `members` that a rule combined."""

    key: Key
    attempt: Position
    revision: Position | None = None
    members: tuple["Pick", ...] = Field(default=(), exclude_if=lambda members: not members)

    @classmethod
    def combining(cls, members: list["Pick"]) -> "Pick":
        """Its key names its members, so that another set is another pick. It is only as new as the oldest."""
        names = canonical.dumps(sorted((member.key, member.attempt) for member in members))
        oldest = min(members, key=lambda member: member.revision or 0)
        key = f"combined-{sha256(names).hexdigest()[:12]}"
        return cls(key=key, attempt=1, revision=oldest.revision, members=tuple(members))

    @property
    def parts(self) -> tuple["Pick", ...]:
        """The attempts that it is made of."""
        return self.members or (self,)


class Selection(Model):
    """The trials chosen at position `at`, best first, with the decision on them and that day's report."""

    kind: Literal["selection"] = "selection"
    search: Name
    at: Position
    manual: Manual | None = None
    selected: list[Pick]
    decision: Decision | None = None  # Format 1 has none but its report.
    report: dict[str, Any]

    def pick(self, key: str, attempt: int) -> Pick:
        for pick in self.selected:
            if (pick.key, pick.attempt) == (key, attempt):
                return pick
        raise InvalidError(f"the selection did not pick attempt {attempt} of {key!r}.")


class Seal(Span):
    name: Name
    dataset: Name
    embargo_days: Days = 0
    alpha: Alpha = 0.05
    min_coverage: float = Field(default=0.98, ge=0.5, le=1)
    viewers: list[Name] | None = Field(default=None, description="Names of the keys that may look.")
    interim_looks: list[Stamp] = Field(default=[], max_length=100, description="End dates of planned looks.")

    @model_validator(mode="after")
    def _planned_in_order(self) -> Self:
        ends = [self.first - 1, *map(stamps.last, self.interim_looks), self.last]
        if any(earlier >= later for earlier, later in pairwise(ends)):
            raise ValueError("interim_looks must ascend, between start and end")
        return self

    @property
    def looks(self) -> list[Span]:
        """The range of each planned look."""
        return [Span(start=self.start, end=end) for end in (*self.interim_looks, self.end)]


class Holdout(Seal):
    kind: Literal["holdout"] = "holdout"


class Deposit(Model):
    """Sealed data is kept beside the log, which holds only its hash."""

    kind: Literal["deposit"] = "deposit"
    holdout: Name
    sha256: Sha256
    size: Count


class Exposure(Model):
    """A look for a selection, or with a `reason` instead, one declared after the fact.

    `together` is all the selections that share the look. `twins` are trials that had run its picks on these dates of
    other data.
    """

    kind: Literal["exposure"] = "exposure"
    holdout: Name
    selection: Position | None = None
    look: Position = 1
    reason: Text | None = None
    together: list[Position] = Field(default=[])
    twins: list[Position] = Field(default=[])


class Outcome(Model):
    """The results of one look, one series for each selected trial in order, and their test.

    `ended` says why they stop before the range does. `twins` are those that these results gave away.
    """

    kind: Literal["outcome"] = "outcome"
    exposure: Position
    series: list[Series]
    benchmark: Series | None = None
    factors: list[Factor] = Field(default=[])
    ended: Text | None = None
    twins: list[Position] = Field(default=[])
    test: dict[str, Any]


Body: TypeAlias = (
    Trial | Dataset | Link | Revision | Search | Amendment | Retraction | Note | Selection | Holdout | Deposit
    | Exposure | Outcome | Void | Ruling | Forward | ForwardReturns | ForwardEnd | Placebo | PlaceboRun
)  # fmt: skip
B_co = TypeVar("B_co", covariant=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry(Generic[B_co]):
    format: int = 1
    position: int
    time: str
    author: str
    idempotency_key: str | None = None
    body: B_co
