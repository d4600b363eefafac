"""Holdouts, their exposures, and the results of looks."""

from typing import Literal, TypeAlias

from pydantic import Field

from trialbook.record.decisions import Verdict
from trialbook.schema.claims import Claim, LookResult, Plan
from trialbook.schema.replies import Finding, Reply

LookVerdict: TypeAlias = Literal[Verdict, "inconclusive"]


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
    result: LookResult | None = Field(default=None, description="Method 1 recorded only `passed`.")
    doubts: list[Finding] = Field(default=[], description="Why a holdout that passes by itself does not.")
    lost: bool = Field(default=False, description="Its mean was on the wrong side of zero.")
    more_years: float | None = Field(default=None, description="If inconclusive: how much new data is likely needed.")

    @property
    def verdict(self) -> LookResult:
        return self.result or ("confirmed" if self.passed else "not_confirmed")


class AlsoConfirmed(Reply):
    """A pick of another selection in the same look, which passes now that this result stands beside it."""

    selection: int
    key: str
    attempt: int
    adjusted_p: float


class LookTest(Reply):
    """The selected trials on the sealed dates, adjusted for the project's claims. The first is the winner."""

    method_version: int
    alpha: float
    trials: list[TestedTrial]
    also_confirmed: list[AlsoConfirmed] = Field(default=[])


class Twin(Reply):
    """A trial with a pick's parameters and nearly its series, which ran on the sealed dates of other data."""

    id: int
    search: str
    key: str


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
    together: list[int] = Field(default=[], description="The selections that share the look.")
    look: int | None = None
    start: str | None = None
    end: str | None = None
    reason: str | None = None
    forward_test: int | None = Field(default=None, description="One whose returns in the range came first.")
    twins: list[Twin] = Field(default=[])
    test: LookTest | None = None

    def state_of(self, trial: TestedTrial) -> str:
        """One of its results in a word. As with a claim, a failure stands even if the look is void."""
        return trial.verdict if self.confirmatory or trial.verdict == "not_confirmed" else "void"


class OpenedLook(Exposure):
    plan: Plan | None = Field(default=None, description="What it can show. Null if it confirms nothing.")
    shared: list[int] = Field(default=[], description="The exposure of each selection that was asked for.")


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
    exposures: list[Exposure] = Field(description="Every look, and some leaks of each search: 200 in a reply.")

    @property
    def looks(self) -> list[Exposure]:
        return [exposure for exposure in self.exposures if exposure.kind == "look"]

    @property
    def state(self) -> Literal["leak", "declared", "possible_leak", "interim", "spent", "unseen"]:
        """What spoiled it, if anything did. It is `interim` while a planned look is still to come."""
        kinds = {exposure.kind for exposure in self.exposures}
        for kind in ("leak", "declared", "possible_leak"):
            if kind in kinds:
                return kind
        if not self.exposed:
            return "unseen"
        own = all(look.holdout == self.name for look in self.looks)
        return "interim" if own and 0 < self.looks_taken <= len(self.interim_looks) else "spent"

    @property
    def looks_taken(self) -> int:
        """Of those that were planned."""
        return max((look.look or 1 for look in self.looks if look.holdout == self.name), default=0)


class SealedHoldout(HoldoutStatus):
    plan: Plan | None = Field(default=None, description="What it can show. Null if it is exposed.")


class Confirmation(Reply):
    exposure: int
    verdict: LookVerdict = Field(description="The winner's standing verdict, or that this look is inconclusive.")
    summary: str
    confirmatory: bool
    test: LookTest
    claims: list[Claim] = Field(description="One for each pick, as it stands now.")
    findings: list[Finding]
