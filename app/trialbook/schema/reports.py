"""A search's report, its trial table, and its recorded selections."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from trialbook.record.decisions import Decision, Verdict
from trialbook.record.entries import Manual, Pick, Status
from trialbook.record.rules import Rule
from trialbook.schema.claims import Claim
from trialbook.schema.holdouts import HoldoutStatus
from trialbook.schema.placebos import Placebo
from trialbook.schema.replies import Finding, Reply
from trialbook.schema.statistics import Statistics

# "calibration:1.5" plants an annual Sharpe ratio of 1.5.
Extra: TypeAlias = Annotated[str, Field(pattern=r"^(procedure|calibration(:([1-9]\d?(\.\d+)?|0\.\d{0,2}[1-9]\d*))?)$")]


def as_posted(metric: str, value: float, direction: str) -> float:
    """A rule ranks series that are turned to the tested side. This turns back a metric that only changes its sign."""
    return -value if direction == "less" and metric in ("sharpe", "mean", "newey_west_t", "score") else value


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
    superseded: int = Field(default=0, description="By a later attempt of the same trial, and not retracted.")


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
    superseded: bool = False
    start: str | None
    end: str | None
    combines: int = Field(
        default=0, description="For a winner that is a mean of trials, how many. Its id is the best's."
    )
    fate: str = Field(description="Selected, or why the rule passed it over.")
    lost_on: str | None = Field(default=None, description="The metric that it was outranked or filtered on.")
    lost_at: float | None = Field(default=None, description="Its value of that, at that stage.")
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


class Fallen(Reply):
    reason: str
    count: int
    examples: list[str]
    fate: str | None = Field(default=None, description="Theirs in the trial table.")


class StageReport(Reply):
    """A stage of the rule, or one fold of a walk-forward rule."""

    start: str | None
    end: str | None
    metric: str
    entrants: int
    survivors: list[Pick]
    values: list[float | None] = Field(
        description="Each survivor's metric, turned so that the tested side is positive."
    )
    fell: list[Fallen]

    @property
    def survived(self) -> int:
        """How many, which in a report's folds may be more than `survivors` lists."""
        return self.entrants - sum(fallen.count for fallen in self.fell)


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


class KeyFigure(Reply):
    """One of the figures that lead a report, in words. `name` is stable, and repeats for picks and claims."""

    name: str
    label: str
    value: str


class NextStep(Reply):
    code: str
    text: str


class Report(Reply):
    search: str
    position: int
    verdict: Verdict
    summary: str = Field(description="The verdict in one sentence.")
    next_step: NextStep | None = Field(default=None, description="Null only in a selection of format 1.")
    key_figures: list[KeyFigure] = Field(default=[], description="What every interface leads with.")
    in_sample_verdict: Verdict = Field(description="The verdict before any holdout.")
    against: str | None = Field(default=None, description="What the winner had to beat, in words.")
    decision: Decision | None = Field(default=None, description="Null only in a selection of format 1.")
    findings: list[Finding]
    trials: TrialCounts
    winner: TrialRow | None
    picks: list[TrialRow] = Field(default=[], description="The winner and the others that were kept, up to 25.")
    side: Literal["greater", "less"] | None = Field(default=None, description="On which the winner was tested.")
    statistics: Statistics
    stages: list[StageReport] = Field(description="Of a walk-forward rule, the last folds and their best survivors.")
    family: FamilyReport
    context: Context
    holdouts: list[HoldoutStatus]
    claims: list[Claim] = Field(default=[], description="Those of the winner, under any name that it has had.")
    placebos: list[Placebo] = Field(default=[], description="The search's, and any other that bears on its winner.")
    measure: str
    direction: str
    periods_per_year: float
    test: str
    alpha: float
    rule: Rule
    seed: int
    method_version: int


class Rejudged(Reply):
    """The same entries under the newest method. `verdict` is of the recorded winner, with its holdouts since."""

    method_version: int
    winner: Pick | None
    in_sample_verdict: Verdict
    verdict: Verdict


class Selection(Reply):
    id: int
    search: str
    time: str
    author: str
    manual: Manual | None
    selected: list[Pick]
    report: Report = Field(description="As it was recorded.")
    verdict: Verdict = Field(description="The recorded verdict, with what holdouts have said since.")
    summary: str = Field(default="", description="That verdict in one sentence.")
    next_step: NextStep | None = None
    key_figures: list[KeyFigure] = Field(default=[], description="The recorded ones, with its claims since.")
    since: list[Finding] = Field(description="What has happened since that bears on it.")
    claims: list[Claim] = Field(default=[], description="Those of its picks, and its winner's under other names.")
    today: Rejudged | None = Field(default=None, description="If an earlier method recorded it.")
