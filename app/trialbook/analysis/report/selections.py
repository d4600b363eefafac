"""Recording a selection, and reading one back with what has happened since."""

from collections.abc import Iterator

from trialbook.analysis.holdouts import confirmation
from trialbook.analysis.method.judgement import Judgement
from trialbook.analysis.report import listings
from trialbook.analysis.report.assembly import report_of, superseded
from trialbook.analysis.report.table import Table
from trialbook.record.entries import Entry, Selection
from trialbook.record.history import History, SearchLog, count_upto, upto
from trialbook.schema import reports
from trialbook.schema.replies import Finding
from trialbook.schema.wording import examples, plural


def record(judgement: Judgement, position: int) -> Selection:
    own = judgement.family.own
    return Selection(
        search=judgement.family.search.name,
        at=position,
        manual=judgement.manual,
        selected=[own[index].pick for index in judgement.inference.funnel.selected],
        report=report_of(Table(judgement), position).model_dump(mode="json"),
    )


def read(history: History, entry: Entry[Selection], position: int) -> reports.Selection:
    body, log = entry.body, history.searches[entry.body.search]
    report, pick = reports.Report.model_validate(body.report), next(iter(body.selected), None)
    holdouts = listings.holdouts(history, log.dataset, position)
    later = [it.model_copy(update={"exposures": [e for e in it.exposures if e.id > body.at]}) for it in holdouts]
    known = {finding.message for finding in report.findings}
    since = [*_changes(history, log, entry, position), *superseded(history, log, pick, position)]
    return reports.Selection(
        id=entry.position,
        search=body.search,
        time=entry.time,
        author=entry.author,
        manual=body.manual,
        selected=body.selected,
        report=report,
        verdict=confirmation.verdict(history, log, log.protocol(body.at), pick, holdouts, report.in_sample_verdict),
        since=[it for it in (*since, *confirmation.findings(later)) if it.message not in known],
    )


def _changes(history: History, log: SearchLog, entry: Entry[Selection], position: int) -> Iterator[Finding]:
    at, family = entry.body.at, history.family(log.dataset, position)
    if joined := [it.name for it in family if it not in set(history.family(log.dataset, at))]:
        yield Finding(
            code="family_grew", message=f"The family has gained {plural(len(joined), 'search')} ({examples(joined)})."
        )
    if added := sum(count_upto(it.trials, position) - count_upto(it.trials, at) for it in family):
        yield Finding(
            code="later_trials",
            message=f"The family has {plural(added, 'more trial record')} than the selection saw.",
            remedy="Read the search's report for the verdict on the whole history.",
        )
    for amendment in upto(log.amendments, position)[count_upto(log.amendments, at) :]:
        yield Finding(
            code="later_amendment", message=f"Entry {amendment.position} amended the protocol: {amendment.body.reason}"
        )
    for retraction in upto(log.retractions, position):
        if any(retraction.body.covers(pick.key, pick.attempt) for pick in entry.body.selected):
            message = f"Selected trial {retraction.body.key!r} was retracted: {retraction.body.reason}"
            yield Finding(code="selected_trial_retracted", message=message)
    if later := [it.position for it in upto(log.selections, position) if it.position > entry.position]:
        yield Finding(code="later_selections", message=f"The search has later selections ({examples(later)}).")
