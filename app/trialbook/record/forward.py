"""The entries of a forward test: its opening, its returns as they come, and its end."""

from hashlib import sha256
from typing import Literal, TypeAlias

import numpy as np
from pydantic import Field

from trialbook.record.fields import Alpha, Count, Key, Model, Position, Span, Text
from trialbook.record.series import Floats, Series, Times

# Values that agree to this many decimals are one value: a rerun's rounding is no restatement.
DECIMALS = 10
ForwardVerdict: TypeAlias = Literal["running", "confirmed", "decayed", "ended"]


class ForwardTerms(Model):
    """What is settled when a forward test opens."""

    method_version: int
    alpha: Alpha
    side: Literal["greater", "less"] = Field(description="The sign of the edge that it tests for.")
    budget: float = Field(description="The annual Sharpe ratio that the decay alarm expects.")
    wandering: float = Field(description="How many times slower evidence comes, if the family shows long memory.")
    counts: bool = Field(description="Whether it is a claim: not if the pick was already confirmed.")
    frequency: str
    counts_from: str = Field(description="Earlier stamps are for periods that began before the opening.")
    first_date: str = Field(description="The first date that it expects.")


class Reading(Model):
    """A forward test after one of its entries. Where values were restated, the worse of first and latest."""

    verdict: ForwardVerdict
    observations: Count = Field(description="Those that count: from the opening to the first gap.")
    p_value: float = Field(description="Valid whenever it is read.")
    adjusted_p: float = Field(description="For the project's claims.")
    evidence: float = Field(description="What one unit staked on the pick has become. p is 1 over its peak.")
    threshold: float = Field(description="The evidence that confirms, under the project's error budget.")
    decay: float = Field(description="The alarm sounds when this reaches 1.")
    annual_sharpe: float | None
    low: float | None = Field(description="With `high`, a 90% confidence sequence for the annual Sharpe ratio.")
    high: float | None
    ic: float | None
    expected_sharpe: float = Field(description="The budget, moved towards the forward returns as they add up.")
    years_to_confirm: float | None = Field(description="At the expected Sharpe ratio. Null is over fifty.")
    years_to_alarm: float | None = Field(description="If the edge is gone from now on.")
    years_to_decision: float | None = Field(description="To either, at the expected Sharpe ratio.")
    next_date: str = Field(description="The date that it needs next.")
    stale_after: str
    uncounted: Count = Field(description="Observations that wait behind a gap at `next_date`.")
    restated: Count = Field(description="Dates whose value has been restated.")
    latest: str | None = Field(description="The last date posted since the opening.")
    fingerprint: str = Field(description="Of the dates and latest values since the opening.")
    earlier: Span | None = Field(description="The range of the dates posted from before the opening.")


class Forward(Model):
    """Opens a forward test of one of a selection's picks."""

    kind: Literal["forward"] = "forward"
    selection: Position
    key: Key
    attempt: Position
    terms: ForwardTerms
    reading: Reading


class ForwardReturns(Model):
    """New and restated values, with the benchmark's and each factor's over the same periods.

    `earlier` is for periods that began before the opening. It is kept, and does not count.
    """

    kind: Literal["forward_returns"] = "forward_returns"
    forward: Position
    series: list[Series] = Field(description="The returns, then the benchmark if it is a series, then the factors.")
    earlier: Series | None = None
    reading: Reading

    @property
    def named(self) -> list[Series]:
        return [*self.series, *([self.earlier] if self.earlier else [])]


class ForwardEnd(Model):
    kind: Literal["forward_end"] = "forward_end"
    forward: Position
    reason: Text


def rounded(rows: Floats) -> Floats:
    return np.round(rows, DECIMALS) + 0.0  # Adding zero makes -0.0 into 0.0.


def fingerprint(times: Times, rows: Floats) -> str:
    """By this a client that holds the whole series learns that it need send only the end. `rows` is dates x columns."""
    return sha256(times.astype("<i8").tobytes() + rounded(rows).astype("<f8").tobytes()).hexdigest()[:32]
