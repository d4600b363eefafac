"""Holdouts, their exposures, and the results of looks."""

from typing import Literal

from pydantic import Field

from trialbook.record.decisions import Verdict
from trialbook.schema.replies import Finding, Reply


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


class Confirmation(Reply):
    exposure: int
    verdict: Verdict
    confirmatory: bool
    test: LookTest
    findings: list[Finding]
