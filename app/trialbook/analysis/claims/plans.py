"""What a holdout can show, before it is sealed or spent."""

import math
from dataclasses import dataclass, replace

import numpy as np

from trialbook.analysis.claims import register
from trialbook.analysis.claims.budget import Budget
from trialbook.analysis.claims.promise import Promise
from trialbook.analysis.claims.worth import promise_at
from trialbook.analysis.holdouts import coverage, exposures
from trialbook.analysis.holdouts.looks import Look, development_of
from trialbook.record import stamps
from trialbook.record.entries import Exposure, Holdout, Pick, Selection
from trialbook.record.fields import Span
from trialbook.record.history import History, SearchLog, upto
from trialbook.record.series import Blobs
from trialbook.schema.claim_wording import planned
from trialbook.schema.claims import Plan
from trialbook.schema.reports import Report
from trialbook.stats.claims import power

# With no search there is no frequency. Any high one gives the same annual figures.
_ANY_FREQUENCY = 1e6


@dataclass(frozen=True)
class Subject:
    """What is known of the strategy to be tested. `pace` is its observations in a calendar year."""

    search: str | None = None
    annual_sharpe: float | None = None
    periods_per_year: float = _ANY_FREQUENCY
    pace: float = _ANY_FREQUENCY
    persistence: float = 1.0
    picks: int = 1

    @classmethod
    def of(
        cls, search: SearchLog, picks: list[Pick], promise: Promise | None, position: int, blobs: Blobs
    ) -> "Subject":
        protocol = search.protocol(position)
        frequency = protocol.periods_per_year
        times, past = (
            development_of(search, picks[0], position, blobs) if picks else (np.empty(0, np.int64), np.empty(0))
        )
        pace = coverage.Expected.of(times, frequency).pace
        expected = promise.annual.estimate if promise else None
        return cls(search.name, expected, frequency, pace, power.persistence(past), max(len(picks), 1))


def of_search(
    history: History,
    report: Report,
    picks: list[Pick],
    blobs: Blobs,
    annual_sharpe: float | None = None,
    years: float | None = None,
) -> Plan:
    """For the next unspent holdout on the search's data, or one of `years` that has yet to be sealed."""
    search, position = history.searches[report.search], report.position
    subject = Subject.of(search, picks, Promise.of_report(report), position, blobs)
    if annual_sharpe is not None:
        subject = replace(subject, annual_sharpe=annual_sharpe)
    unspent = (status.name for status in exposures.statuses(history, search.dataset, position) if not status.exposed)
    name = next(unspent, None) if years is None else None
    if name:
        holdout = history.holdouts[name].sealing.body
        return _plan(history, position, subject, holdout, _years(holdout))
    return _plan(history, position, subject, None, years, report.alpha)


def of_sealing(history: History, holdout: Holdout, position: int, blobs: Blobs) -> Plan:
    """For the newest selection on the same data, if there is one."""
    searches = history.family(holdout.dataset, position)
    chosen = [entry for search in searches for entry in upto(search.selections, position)[-1:] if entry.body.selected]
    subject = Subject()
    if chosen:
        subject = _selected(history, max(chosen, key=lambda entry: entry.position).body, position, blobs)
    elif searches:
        subject = Subject.of(searches[-1], [], None, position, blobs)
    return _plan(history, position, subject, holdout, _years(holdout))


def of_look(history: History, exposure: int, blobs: Blobs) -> Plan:
    """As things stood when the look was taken."""
    look = Look.of(history, exposure)
    together = history.get(Exposure, exposure).body.together or [look.selection_id]
    picks = sum(len(history.get(Selection, id).body.selected) for id in together)
    subject = replace(_selected(history, look.selection, exposure, blobs), picks=picks)
    return _plan(history, exposure, subject, look.holdout, _years(look.span))


def _selected(history: History, selection: Selection, position: int, blobs: Blobs) -> Subject:
    search = history.searches[selection.search]
    return Subject.of(search, selection.selected, promise_at(history, selection, position), selection.at, blobs)


def _years(span: Span) -> float:
    return (span.last - span.first) / stamps.YEAR


def _plan(
    history: History, position: int, subject: Subject, holdout: Holdout | None, years: float | None, alpha: float = 0.05
) -> Plan:
    claims, name = register.claims(history, position), holdout.name if holdout else None
    budget = Budget.of(claims, name, holdout.alpha if holdout else alpha)
    level = budget.level(subject.picks) / (len(holdout.looks) if holdout else 1)
    annual, terms = math.sqrt(subject.periods_per_year), (level, subject.persistence)
    sharpe = None if subject.annual_sharpe is None else subject.annual_sharpe / annual
    observations = None if years is None else round(years * subject.pace)
    needed = None if sharpe is None else power.observations_needed(sharpe, *terms)
    edge = None if observations is None else power.smallest_edge(observations, *terms)
    plan = Plan(
        search=subject.search,
        holdout=name,
        annual_sharpe=subject.annual_sharpe,
        level=level,
        claims=len(budget.others),
        observations=observations if subject.search else None,
        power=None if sharpe is None or observations is None else power.holdout_power(sharpe, observations, *terms),
        smallest_edge=edge and edge * annual,
        years=needed and needed / subject.pace,
        summary="",
    )
    return plan.model_copy(update={"summary": planned(plan, years)})
