"""One search's candidate strategies. Recorded selections answer where they can, since a report is costly."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from trialbook.analysis.claims import register
from trialbook.analysis.claims.lineage import Lineage
from trialbook.analysis.claims.promise import Promise
from trialbook.analysis.claims.worth import promise_at
from trialbook.analysis.holdouts import exposures
from trialbook.analysis.method import versions
from trialbook.analysis.placebos import peeking
from trialbook.analysis.report import listings
from trialbook.analysis.report.assembly import report_of
from trialbook.analysis.report.description import Description
from trialbook.analysis.report.next_steps import Situation, next_step
from trialbook.analysis.report.selections import is_of_earlier_method, recorded_report, withdrawn
from trialbook.errors import InvalidError
from trialbook.record.decisions import Verdict
from trialbook.record.entries import Entry, Manual, Pick, Selection
from trialbook.record.history import History, SearchLog, upto
from trialbook.schema.overview import Candidate, Stage, Unit
from trialbook.schema.reports import NextStep, Report

# The search's analysis as it now stands, with the rule's winner or a named one.
Describe: TypeAlias = Callable[[Manual | None], Description]
# More trials in the family, or more families, can take these away. They cannot turn the others into a pass.
_FRAGILE = ("significant", "needs_holdout")
_BY_STRENGTH: tuple[Verdict, ...] = ("unavailable", "not_significant", "needs_holdout", "significant")


@dataclass(frozen=True)
class Found:
    """A row, with the pick that it stands for and the position at which that pick's series is read."""

    row: Candidate
    pick: Pick | None
    at: int


@dataclass(frozen=True)
class _Search:
    history: History
    log: SearchLog
    position: int
    describe: Describe

    def live(self, manual: Manual | None) -> Found:
        description = self.describe(manual)
        report, pick = report_of(description, self.position), description.judgement.pick
        held = (entry for entry in upto(self.log.selections, self.position)[::-1] if pick in entry.body.selected[:1])
        promise = Promise.of_report(report)
        return self._found(report, pick, next(held, None), promise, current=manual is None)

    def recorded(self, entry: Entry[Selection], pick: Pick, current: bool, in_sample: Verdict | None = None) -> Found:
        """`in_sample` replaces the verdict that the selection recorded."""
        body = entry.body
        report = recorded_report(body)
        holdouts = exposures.statuses(self.history, self.log.dataset, self.position, self.log.name)
        of_pick = (self.history, self.log, pick, self.position)
        standing = (finding for finding in report.findings if finding.code != peeking.UNFINISHED)
        findings = [*standing, *peeking.objections(*of_pick), *peeking.suspicions(*of_pick)]
        findings += withdrawn(self.log, [pick], self.position)
        report = report.model_copy(update={"holdouts": holdouts, "findings": findings})
        if pick == body.selected[0]:
            promise = promise_at(self.history, body, self.position)
        else:
            promise, report = None, _as_if_it_won(report, pick)
        in_sample = min(report.in_sample_verdict, in_sample or "significant", key=_BY_STRENGTH.index)
        return self._found(report.model_copy(update={"in_sample_verdict": in_sample}), pick, entry, promise, current)

    def _found(
        self, report: Report, pick: Pick | None, held: Entry[Selection] | None, promise: Promise | None, current: bool
    ) -> Found:
        history, log, at = self.history, self.log, report.position
        lineage = Lineage.of(history, log, log.protocol(at), pick, self.position)
        verdict = versions.newest().standing(
            history, log, log.protocol(at), pick, self.position, report.in_sample_verdict
        )
        report, winner = report.model_copy(update={"verdict": verdict}), report.winner
        selection, now = held.position if held else None, history.entries[self.position - 1].time
        unit: Unit = "ic" if report.measure == "ic" else "annual_sharpe"
        peeks = any(finding.code == peeking.LOOK_AHEAD for finding in report.findings)
        net = promise.net.scaled(promise.unit) if promise and not peeks else None
        active = max([listings.last_active(log, self.position), *(claim.decided or claim.id for claim in lineage.own)])
        row = Candidate(
            search=log.name,
            dataset=log.dataset,
            author=(held or log.opening).author,
            key=pick.key if pick else None,
            attempt=pick.attempt if pick else None,
            trial=winner.id if winner and not winner.combines else None,
            selection=selection,
            current=current,
            stage=_stage(lineage, verdict, held is not None),
            verdict=verdict,
            adjusted_p=lineage.deciding.adjusted_p if lineage.deciding else _in_sample_p(report),
            counted=report.trials.counted,
            side=report.side,
            unit=unit,
            observed=getattr(winner, unit, None),
            budget=net.estimate if net else None,
            low=net.low if net else None,
            high=net.high if net else None,
            next_step=next_step(Situation(report, lineage, selection, now)),
            claims=lineage.own,
            last_activity=history.entries[active - 1].time,
        )
        return Found(row, pick, at)


def candidates(history: History, log: SearchLog, position: int, describe: Describe) -> list[Found]:
    """The search's winner, each trial that was named by hand, and each pick that has a claim."""
    search = _Search(history, log, position, describe)
    selections = [entry for entry in upto(log.selections, position) if entry.body.selected]
    rows = [_winner(search, selections), *_named(search, selections), *_claimed(search)]
    first: dict[tuple[str | None, int | None], Found] = {}
    for found in rows:
        first.setdefault((found.row.key, found.row.attempt), found)
    return list(first.values())


def unjudged(history: History, log: SearchLog, position: int) -> Found:
    """The row of a search whose analysis failed, so that it hides none of the others."""
    info = listings.search_info(history, log, position)
    row = Candidate(
        search=log.name,
        dataset=log.dataset,
        author=info.author,
        current=True,
        stage="exploring",
        verdict="unavailable",
        next_step=NextStep(code="analysis_failed", text="Its analysis failed. Ask for its report to see why."),
        last_activity=info.last_activity,
    )
    return Found(row, None, position)


def _winner(search: _Search, selections: list[Entry[Selection]]) -> Found:
    latest = next((entry for entry in selections[::-1] if not entry.body.manual), None)
    return (latest and _if_it_stands(search, latest, current=True)) or search.live(None)


def _named(search: _Search, selections: list[Entry[Selection]]) -> Iterator[Found]:
    latest = {entry.body.selected[0].key: entry for entry in selections if entry.body.manual}
    for entry in latest.values():
        try:
            yield _if_it_stands(search, entry, current=False) or search.live(entry.body.manual)
        except InvalidError:  # It can no longer win. If it has a claim, that gives it a row.
            continue


def _if_it_stands(search: _Search, entry: Entry[Selection], current: bool) -> Found | None:
    """The selection's own answer, unless a report could now say otherwise."""
    ruled = (ruling.position for ruling in upto(search.history.rulings, search.position) if ruling.body.datasets)
    if is_of_earlier_method(entry.body) or max([search.log.changed(search.position), *ruled]) > entry.body.at:
        return None
    found = search.recorded(entry, entry.body.selected[0], current)
    return None if found.row.verdict in _FRAGILE else found


def _claimed(search: _Search) -> Iterator[Found]:
    """These are no longer the winner, or never were, so none of them is significant in sample."""
    for claim in register.claims(search.history, search.position)[::-1]:
        if claim.search == search.log.name:
            entry = search.history.get(Selection, claim.selection)
            pick = entry.body.pick(claim.key, claim.attempt)
            yield search.recorded(entry, pick, current=False, in_sample="needs_holdout")


def _as_if_it_won(report: Report, pick: Pick) -> Report:
    """The report of a selection's other pick. One that the report does not list has no figures in sample."""
    row = next((row for row in report.picks if (row.key, row.attempt) == (pick.key, pick.attempt)), None)
    passed = row and row.adjusted_p is not None and row.adjusted_p <= report.alpha
    unknown = {"key": pick.key, "combines": 1, "annual_sharpe": None, "ic": None, "adjusted_p": None}
    winner = row or (report.winner and report.winner.model_copy(update=unknown))
    verdict = "needs_holdout" if passed else "not_significant"
    return report.model_copy(update={"winner": winner, "decision": None, "in_sample_verdict": verdict})


def _in_sample_p(report: Report) -> float | None:
    if report.decision and report.decision.project_p is not None:
        return report.decision.project_p
    return report.winner.adjusted_p if report.winner else None


def _stage(lineage: Lineage, verdict: Verdict, selected: bool) -> Stage:
    if verdict == "confirmed":
        return "confirmed"
    if lineage.deciding and lineage.deciding.result == "decayed":
        return "decayed"
    if lineage.own:
        running = any(claim.result == "running" for claim in lineage.own)
        return "forward" if running or lineage.own[-1].kind == "forward" else "holdout"
    return "selected" if selected else "exploring"
