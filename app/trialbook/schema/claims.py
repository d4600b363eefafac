"""Claims, and the plan for one."""

from typing import Literal, TypeAlias

from pydantic import Field

from trialbook.schema.replies import Reply

LookResult: TypeAlias = Literal["confirmed", "not_confirmed", "inconclusive"]
ClaimResult: TypeAlias = Literal["pending", LookResult, "running", "decayed", "ended"]
Side: TypeAlias = Literal["greater", "less"]


class Claim(Reply):
    """One out-of-sample test of one frozen pick: a look at a holdout, or a forward test."""

    id: int = Field(description="The entry that opened it. The picks of one selection share it.")
    kind: Literal["look", "forward"]
    selection: int
    search: str
    key: str
    attempt: int
    time: str
    author: str
    alpha: float
    result: ClaimResult
    decided: int | None = Field(default=None, description="The position of the entry that gave it this result.")
    p_value: float | None = None
    adjusted_p: float | None = Field(default=None, description="For the project's claims, as they then stood.")
    observations: int = 0
    annual_sharpe: float | None = None
    ic: float | None = None
    lost: bool = Field(default=False, description="Its mean was on the wrong side of zero.")
    more_years: float | None = Field(default=None, description="If inconclusive: how much new data is likely needed.")
    holdout: str | None = None
    look: int = Field(default=1, description="Which of the holdout's planned looks it has reached.")
    looks: int = 1
    ended: str | None = Field(default=None, description="Why its results stop early.")
    void: bool = Field(default=False, description="Its dates turned out to have been seen. It still counts.")
    look_ahead: bool = Field(default=False, description="It is void because a placebo found look-ahead.")
    retracted: bool = Field(default=False, description="Its pick was retracted since, so it helps no other claim.")
    counts: bool = Field(default=True, description="False for a forward test of a pick that was already confirmed.")

    @property
    def has_passed(self) -> bool:
        return self.result == "confirmed" and not self.void

    @property
    def is_sound(self) -> bool:
        """Whether its p may help another claim to pass."""
        return not (self.void or self.retracted)

    @property
    def state(self) -> str:
        """Its result in a word. A failure stands even if it is void, since having seen the dates can only help."""
        return "void" if self.void and not self.has_failed else self.result

    @property
    def has_failed(self) -> bool:
        return self.result in ("not_confirmed", "decayed")


class Plan(Reply):
    """What a holdout can show. Of a series of ICs, too, the Sharpe ratio is its annual mean over its spread."""

    search: str | None
    holdout: str | None = Field(description="The next unspent holdout.")
    annual_sharpe: float | None = Field(description="Supposed true: as given, or the winner's net of selection.")
    level: float = Field(description="The p that the next claim must reach, under the project's error budget.")
    claims: int = Field(description="How many the project has made.")
    observations: int | None = Field(description="Expected in the holdout.")
    power: float | None = Field(description="The chance that the holdout confirms that Sharpe ratio.")
    smallest_edge: float | None = Field(description="The annual Sharpe ratio that it confirms 80% of the time.")
    years: float | None = Field(description="The length of a holdout with 80% power.")
    summary: str

    def __str__(self) -> str:
        return self.summary
