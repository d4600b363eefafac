"""The overview of a project: every candidate strategy, and what needs attention."""

from typing import Literal, TypeAlias

from pydantic import Field

from trialbook.record.decisions import Verdict
from trialbook.schema.catalogue import SearchInfo
from trialbook.schema.claims import Claim, Side
from trialbook.schema.headlines import number
from trialbook.schema.replies import Finding, Reply
from trialbook.schema.reports import NextStep
from trialbook.schema.wording import plural

# In the order that a strategy goes through them.
Stage: TypeAlias = Literal["exploring", "selected", "holdout", "forward", "confirmed", "decayed"]
Unit: TypeAlias = Literal["annual_sharpe", "ic"]
Sort: TypeAlias = Literal["stage", "verdict", "budget", "adjusted_p", "search", "last_activity"]


class Candidate(Reply):
    """A search's winner, or a pick that was selected or tested. Figures keep the sign that they were posted with."""

    search: str
    dataset: str
    author: str = Field(description="Of its selection, or else of its search.")
    key: str | None = Field(default=None, description="Null if the search has no winner.")
    attempt: int | None = None
    trial: int | None = Field(default=None, description="The id of its attempt. Null for a mean of trials.")
    selection: int | None = None
    current: bool = Field(description="Whether it is what its search's report now speaks of.")
    stage: Stage
    verdict: Verdict
    adjusted_p: float | None = Field(
        default=None, description="Of its deciding claim, or else in sample. Across the project."
    )
    counted: int = Field(default=0, description="The trials that it was judged against.")
    side: Side | None = None
    unit: Unit = "annual_sharpe"
    observed: float | None = Field(default=None, description="In its backtest.")
    budget: float | None = Field(
        default=None, description="What to expect: net of selection, and updated by its claims."
    )
    low: float | None = Field(default=None, description="With `high`, a 90% interval for the budget.")
    high: float | None = None
    next_step: NextStep
    claims: list[Claim] = Field(default=[], description="Its own, under any name.")
    last_activity: str
    similar: list["Candidate"] = Field(default=[], description="Near-duplicates that have come no further.")

    @property
    def members(self) -> list["Candidate"]:
        return [self, *self.similar]

    @property
    def worth(self) -> str:
        """The budget in words, or nothing if it has none."""
        if self.budget is None:
            return ""
        return f"{'IC ' * (self.unit == 'ic')}{number(self.budget)} ({number(self.low)} to {number(self.high)})"


class JudgedSearch(SearchInfo):
    verdict: Verdict | None = Field(description="Null if it opened after the overview was made.")


class Attention(Finding):
    """A finding, and where to read more."""

    about: Literal["forward_test", "holdout", "selection", "search", "entry"]
    name: str = Field(description="The name or id of that.")


class Overview(Reply):
    position: int
    summary: str
    searches: int
    trials: int = Field(description="Recorded attempts.")
    stages: dict[Stage, int] = Field(description="How many rows are at each, before any filter.")
    attention: list[Attention] = Field(description="The most urgent first.")
    candidates: list[Candidate]


def summary_of(searches: int, trials: int, rows: list[Candidate]) -> str:
    """What has come of all that was tried, in a sentence or two."""
    if not searches:
        return "The project has no searches yet."
    confirmed = sum(row.stage == "confirmed" for row in rows)
    found = {0: "no strategy is", 1: "1 strategy is"}.get(confirmed, f"{confirmed:,} strategies are")
    others = {
        "being tested": sum(row.verdict not in ("confirmed", "not_confirmed") and _is_open(row) for row in rows),
        "failed out of sample": sum(row.verdict == "not_confirmed" and row.stage != "decayed" for row in rows),
        "decayed": sum(row.stage == "decayed" for row in rows),
    }
    rest = ", ".join(f"{count:,} {state}" for state, count in others.items() if count)
    tried = f"Of {plural(trials, 'trial')} in {plural(searches, 'search')}"
    return f"{tried}, {found} confirmed on unseen data." + (f" Of the others: {rest}." if rest else "")


def _is_open(row: Candidate) -> bool:
    return any(
        claim.state in ("pending", "running") or (claim.state == "inconclusive" and claim.look < claim.looks)
        for claim in row.claims
    )
