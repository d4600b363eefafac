"""Recording a selection, and reading one back with what has happened since."""

from bisect import bisect_right
from collections.abc import Iterator

from trialbook.analysis.claims import standing
from trialbook.analysis.claims.worth import with_claims
from trialbook.analysis.family.attempts import is_superseded
from trialbook.analysis.holdouts import exposures
from trialbook.analysis.holdouts import findings as holdout_findings
from trialbook.analysis.method import versions
from trialbook.analysis.method.decisions import decide
from trialbook.analysis.method.judgement import Judgement
from trialbook.analysis.placebos import peeking
from trialbook.analysis.report import placebos, rulings
from trialbook.analysis.report.assembly import report_of, superseded
from trialbook.analysis.report.description import Description
from trialbook.analysis.report.guidance import guidance
from trialbook.analysis.report.next_steps import Situation
from trialbook.record.decisions import Verdict
from trialbook.record.entries import Entry, Pick, Selection
from trialbook.record.history import History, SearchLog, count_upto, upto
from trialbook.schema import reports
from trialbook.schema.holdouts import HoldoutStatus
from trialbook.schema.replies import Finding
from trialbook.schema.reports import Rejudged, Report
from trialbook.schema.wording import examples, plural


def record(description: Description, position: int) -> Selection:
    judgement, report = description.judgement, report_of(description, position)
    return Selection(
        search=report.search,
        at=position,
        manual=judgement.inference.funnel.manual,
        selected=judgement.picks,
        decision=report.decision,
        report=report.model_dump(mode="json", exclude={"decision"}),
    )


def recorded_report(selection: Selection) -> Report:
    """With its winner's side, where it has none: format 1 records no side, nor does a winner that was not tested."""
    report = Report.model_validate({**selection.report, "decision": selection.decision}, extra="ignore")
    if report.side or not (winner := report.winner):
        return report
    lost = (winner.mean or winner.sharpe or winner.ic or winner.score or 0) < 0
    is_less = report.direction == "less" or (report.direction == "two_sided" and lost)
    return report.model_copy(update={"side": "less" if is_less else "greater"})


def is_of_earlier_method(selection: Selection) -> bool:
    return bool(selection.report["method_version"] < versions.newest().version)


def read(history: History, entry: Entry[Selection], position: int, today: Judgement | None = None) -> reports.Selection:
    """`today` is the newest method's judgement of the same entries, for a selection of an earlier method."""
    body, log = entry.body, history.searches[entry.body.search]
    report = recorded_report(body)
    lineage = standing.lineage_of(history, body, position)
    rejudged = _rejudged(history, body, today, position) if today else None
    verdict = standing_of(history, body, position, report.in_sample_verdict)
    holdouts = exposures.statuses(history, log.dataset, position, log.name)
    claims = standing.claims_of(history, entry, position)
    pick = next(iter(body.selected), None)
    of_placebos = [*peeking.objections(history, log, pick, position), *peeking.suspicions(history, log, pick, position)]
    shown = placebos.shown(history, log, pick, position)
    since = [
        *of_placebos,
        *placebos.finished_since(report, shown),
        *_changes(history, log, entry, position),
        *superseded(history, log, pick, position, after=body.at),
        *_later_exposures(body.at, holdouts),
        *rulings.findings(history, log.dataset, position, after=body.at),
        *standing.findings(lineage, log.name, after=body.at),
        *(_judged_differently(report, body, rejudged) if rejudged else ()),
    ]
    recorded = (finding for finding in report.findings if finding.code not in placebos.PASSING)
    changes = {"verdict": verdict, "holdouts": holdouts, "findings": [*recorded, *since]}
    now = with_claims(history, report.model_copy(update={**changes, "placebos": shown}), lineage.own)
    return reports.Selection(
        **guidance(Situation(now, lineage, entry.position, history.entries[position - 1].time), claims),
        id=entry.position,
        search=body.search,
        time=entry.time,
        author=entry.author,
        manual=body.manual,
        selected=body.selected,
        report=report,
        verdict=verdict,
        since=since,
        claims=claims,
        today=rejudged,
    )


def standing_of(history: History, selection: Selection, position: int, in_sample: Verdict) -> Verdict:
    log, pick = history.searches[selection.search], next(iter(selection.selected), None)
    return versions.newest().standing(history, log, log.protocol(selection.at), pick, position, in_sample)


def _rejudged(history: History, selection: Selection, today: Judgement, position: int) -> Rejudged:
    in_sample = decide(today, selection.at).in_sample_verdict
    same_winner = today.picks[:1] == selection.selected[:1]
    return Rejudged(
        method_version=today.method.version,
        winner=today.pick,
        in_sample_verdict=in_sample,
        verdict=standing_of(history, selection, position, in_sample if same_winner else "unavailable"),
    )


def _judged_differently(report: Report, selection: Selection, today: Rejudged) -> Iterator[Finding]:
    if (today.winner, today.in_sample_verdict) != (next(iter(selection.selected), None), report.in_sample_verdict):
        winner = f"{today.winner.key!r} (attempt {today.winner.attempt})" if today.winner else "nothing"
        yield Finding(
            code="judged_differently",
            message=f"Method {report.method_version} recorded it as {report.in_sample_verdict}. On the same entries, "
            f"method {today.method_version} chooses {winner} and says {today.in_sample_verdict}.",
            remedy="The gate follows the newest method. Read the search's report, and select again.",
        )


def _later_exposures(at: int, holdouts: list[HoldoutStatus]) -> Iterator[Finding]:
    later = ([exposure for exposure in holdout.exposures if exposure.id > at] for holdout in holdouts)
    pairs = zip(holdouts, later, strict=True)
    return holdout_findings.findings([holdout.model_copy(update={"exposures": seen}) for holdout, seen in pairs])


def _changes(history: History, log: SearchLog, entry: Entry[Selection], position: int) -> Iterator[Finding]:
    at, family = entry.body.at, history.same_data(log.dataset, position)
    if joined := _joined(history, log.dataset, at, position):
        yield Finding(
            code="family_grew", message=f"The family has gained {plural(len(joined), 'search')} ({examples(joined)})."
        )
    if added := sum(count_upto(member.trials, position) - count_upto(member.trials, at) for member in family):
        yield Finding(
            code="later_trials",
            message=f"The family has {plural(added, 'more trial record')} than the selection saw.",
            remedy="Read the search's report for the verdict on the whole history.",
        )
    for amendment in upto(log.amendments, position)[count_upto(log.amendments, at) :]:
        yield Finding(
            code="later_amendment", message=f"Entry {amendment.position} amended the protocol: {amendment.body.reason}"
        )
    yield from withdrawn(log, entry.body.selected, position)
    if later := [other.position for other in upto(log.selections, position) if other.position > entry.position]:
        yield Finding(code="later_selections", message=f"The search has later selections ({examples(later)}).")


def _joined(history: History, dataset: str, at: int, position: int) -> list[str]:
    """The searches that the family has gained since `at`, in the order that they opened."""
    before, joined = history.same_data(dataset, at), []
    for log in history.same_data(dataset, position):
        first, last = (bisect_right(log.searches, moment, key=_opened) for moment in (at, position))
        joined += log.searches[first if log in before else 0 : last]
    return [search.name for search in sorted(joined, key=_opened)]


def _opened(log: SearchLog) -> int:
    return log.opening.position


def withdrawn(log: SearchLog, selected: list[Pick], position: int) -> Iterator[Finding]:
    """Picks that can no longer win. An entry that withdrew several is named once."""
    picks = [part for pick in selected for part in pick.parts]
    withdrawals = {entry.position: (entry, pick) for pick in picks[::-1] for entry in log.withdrawals(pick, position)}
    for entry, pick in withdrawals.values():
        message = f"Selected trial {pick.key!r} was retracted: {entry.body.reason}"
        yield Finding(code="selected_trial_retracted", message=message)
    if rerun := [pick.key for pick in picks if is_superseded(log, pick.key, pick.attempt, position)]:
        yield Finding(
            code="selected_trial_superseded",
            message=f"Later attempts have superseded {plural(len(rerun), 'selected trial')} ({examples(rerun)}).",
            remedy="Read the search's report, and select again.",
        )
