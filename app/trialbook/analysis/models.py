"""What the ledger answers with: reports, trial rows, holdouts and listings."""

from typing import Any, Generic, Literal, TypeAlias, TypeVar

from pydantic import Field

from trialbook.analysis.results import Reply, Statistics
from trialbook.record.entries import Manual, Pick, Status
from trialbook.record.protocol import Protocol
from trialbook.record.rules import Rule

T = TypeVar("T")
Verdict: TypeAlias = Literal[
    "unavailable", "not_significant", "needs_holdout", "significant", "confirmed", "not_confirmed"
]
Extra: TypeAlias = Literal["procedure", "calibration"]


class Finding(Reply):
    """Something that a reviewer must know. The code is stable; the words may change."""

    code: str
    message: str
    remedy: str | None = None


class TrialCounts(Reply):
    counted: int = Field(description="recorded + not_run + unrecorded, over the whole family.")
    recorded: int
    in_search: int
    resampled: int = 0
    tested: int = Field(default=0, description="What the primary test counts: fewer after a screening stage.")
    not_run: int
    unrecorded: int
    completed: int
    failed: int
    pruned: int
    unfinished: int
    retracted: int


class TrialRow(Reply):
    """One attempt. Its statistics are of the excess series in the primary test's window."""

    id: int
    search: str
    key: str
    attempt: int
    status: Status
    params: dict[str, Any]
    revision: int | None
    code_version: str | None
    error: str | None
    baseline: bool
    backfilled: bool
    retracted: bool
    start: str | None
    end: str | None
    fate: str = Field(description="Selected, or why the rule passed it over.")
    unavailable: str | None = Field(description="Why it has no statistics.")
    score: float | None
    observations: int | None
    mean: float | None
    sharpe: float | None = Field(description="Per period.")
    annual_sharpe: float | None
    ic: float | None
    skewness: float | None
    kurtosis: float | None
    t_statistic: float | None
    newey_west_t: float | None
    probabilistic_sharpe: float | None
    p_value: float | None = Field(description="Unadjusted: the larger of the Student and Newey-West p.")
    adjusted_p: float | None = Field(description="Under the protocol's primary test.")
    romano_wolf: float | None
    bonferroni: float | None
    sidak: float | None
    holm: float | None
    benjamini_hochberg: float | None
    benjamini_yekutieli: float | None


class TrialSeries(Reply):
    search: str
    key: str
    attempt: int
    dates: list[str] | None
    values: list[float]


class Fallen(Reply):
    reason: str
    count: int
    examples: list[str]


class StageReport(Reply):
    """A stage of the rule, or one fold of a walk-forward rule."""

    start: str | None
    end: str | None
    metric: str
    entrants: int
    survivors: list[Pick]
    values: list[float | None] = Field(description="Each survivor's metric.")
    fell: list[Fallen]


class FamilyReport(Reply):
    closed: bool
    searches: list[str]
    datasets: list[str]


class Context(Reply):
    """For comparison only: neither figure decides anything."""

    search_counted: int
    search_bonferroni_p: float | None
    project_counted: int
    project_bonferroni_p: float | None


class TestedTrial(Reply):
    key: str
    attempt: int
    observations: int
    annual_sharpe: float | None
    ic: float | None
    p_value: float | None
    adjusted_p: float | None
    passed: bool
    unavailable: str | None


class LookTest(Reply):
    """The selected trials on the sealed dates, with Holm across them. The first is the winner."""

    method_version: int
    alpha: float
    trials: list[TestedTrial]


class Exposure(Reply):
    id: int
    kind: Literal["look", "declared", "leak", "possible_leak"]
    holdout: str
    time: str
    author: str
    confirmatory: bool = False
    search: str | None = None
    key: str | None = None
    selection: int | None = None
    look: int | None = None
    start: str | None = None
    end: str | None = None
    reason: str | None = None
    test: LookTest | None = None


class HoldoutStatus(Reply):
    id: int
    name: str
    dataset: str
    start: str
    end: str
    embargo_days: int
    alpha: float
    min_coverage: float
    viewers: list[str] | None
    interim_looks: list[str]
    deposited: bool
    exposed: bool
    exposures: list[Exposure] = Field(description="Every look, and the first 200 leaks.")


class Report(Reply):
    search: str
    position: int
    verdict: Verdict
    summary: str = Field(description="The verdict in one sentence.")
    in_sample_verdict: Verdict = Field(description="The verdict before any holdout.")
    findings: list[Finding]
    trials: TrialCounts
    winner: TrialRow | None
    statistics: Statistics
    stages: list[StageReport]
    family: FamilyReport
    context: Context
    holdouts: list[HoldoutStatus]
    measure: str
    direction: str
    periods_per_year: float
    test: str
    alpha: float
    rule: Rule
    seed: int
    method_version: int


class Selection(Reply):
    id: int
    search: str
    time: str
    author: str
    manual: Manual | None
    selected: list[Pick]
    report: Report = Field(description="As it was recorded.")
    verdict: Verdict = Field(description="The recorded verdict, with what holdouts have said since.")
    since: list[Finding] = Field(description="What has happened since that bears on it.")


class Confirmation(Reply):
    exposure: int
    verdict: Verdict
    confirmatory: bool
    test: LookTest
    findings: list[Finding]


class Page(Reply, Generic[T]):
    """Pass `position` back with the next offset, and later writes will not move the rows."""

    position: int
    total: int
    offset: int
    items: list[T]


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


class Recorded(Reply):
    """The reply to a write with nothing else to say. A retry adds nothing."""

    position: int
    added: int


class RecordedTrials(Recorded):
    attempts: list[int] = Field(description="The attempt that holds each posted trial.")
    leaks: list[Exposure]
    sealed: list[str] = Field(description="The holdouts on this search's data.")


class Progress(Reply):
    step: str
    done: int
    total: int


class LogEntry(Reply):
    position: int
    kind: str
    time: str
    author: str
    leaf_hash: str
    canonical: str


class InclusionProof(Reply):
    position: int
    size: int
    leaf_hash: str
    root: str
    proof: list[str]


class ConsistencyProof(Reply):
    old: int
    size: int
    old_root: str
    root: str
    proof: list[str]
