"""The Sharpe ratio to budget: a winner's figure net of selection, updated by its claims. It reads entries only."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeAlias

from trialbook.analysis.claims.promise import Promise
from trialbook.analysis.claims.standing import lineage_of
from trialbook.record import stamps
from trialbook.record.entries import Selection
from trialbook.record.history import History
from trialbook.schema.claims import Claim
from trialbook.schema.reports import Report
from trialbook.stats.worth.net import NetSharpe
from trialbook.stats.worth.updates import Observed, updated

# The first and last instants.
_Dates: TypeAlias = tuple[int, int]


def to_budget(history: History, selection_id: int, position: int) -> NetSharpe | None:
    """The annual Sharpe ratio to expect of a selection's winner, positive in the tested direction.

    It is None if the winner has no Sharpe ratio.
    """
    promise = promise_at(history, history.get(Selection, selection_id).body, position)
    return promise.annual if promise else None


def promise_at(history: History, selection: Selection, position: int) -> Promise | None:
    if not (promise := Promise.of(selection.report)):
        return None
    claims = _usable(history, promise, lineage_of(history, selection, position).own)
    return replace(promise, net=_after(promise, claims))


def with_claims(history: History, report: Report, own: list[Claim]) -> Report:
    """The report, with its net figure updated by the winner's `own` claims."""
    curse = report.statistics.winners_curse
    if not (own and curse.available and (promise := Promise.of_report(report))):
        return report
    if not (claims := _usable(history, promise, own)):
        return report
    figures = vars(_after(promise, claims).scaled(promise.unit))
    curse = curse.model_copy(update={**figures, "later_observations": sum(claim.observations for claim in claims)})
    return report.model_copy(update={"statistics": report.statistics.model_copy(update={"winners_curse": curse})})


def _after(promise: Promise, claims: list[Claim]) -> NetSharpe:
    return updated(promise.in_sample, [_observed(promise, claim) for claim in claims])


def _observed(promise: Promise, claim: Claim) -> Observed:
    """A large Sharpe ratio has a larger error, so a few smooth days prove little."""
    sharpe = (claim.ic or claim.annual_sharpe or 0.0) / promise.unit
    return Observed(sharpe, promise.inflation * math.sqrt((1 + sharpe**2 / 2) / claim.observations))


def _usable(history: History, promise: Promise, claims: Iterable[Claim]) -> list[Claim]:
    """The valid claims that have a result, longest first, leaving out any whose dates are already counted."""
    counted: list[_Dates] = []
    usable = []
    for claim in sorted(claims, key=lambda claim: -claim.observations):
        if claim.void or not claim.observations or (claim.annual_sharpe is None and claim.ic is None):
            continue
        first, last = dates = _dates(history, promise, claim)
        if not any(first < end and start < last for start, end in (*counted, *_added_since(history, promise, claim))):
            counted.append(dates)
            usable.append(claim)
    return usable


def _dates(history: History, promise: Promise, claim: Claim) -> _Dates:
    if claim.holdout is None:
        opened = stamps.first(claim.time)
        return opened, opened + int(claim.observations / promise.periods_per_year * stamps.YEAR)
    holdout = history.holdouts[claim.holdout].sealing.body
    return holdout.first, holdout.last


def _added_since(history: History, promise: Promise, claim: Claim) -> Iterator[_Dates]:
    """The dates by which the winner's series has grown since the claim's selection, which are now in sample."""
    then = history.get(Selection, claim.selection).body.report["winner"]["end"]
    if then and promise.end and stamps.last(then) < stamps.last(promise.end):
        yield stamps.last(then), stamps.last(promise.end)
