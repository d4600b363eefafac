"""The pages of a trial and of a selection."""

from bisect import bisect_left

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from trialbook.analysis.availability import or_unavailable
from trialbook.analysis.holdouts import exposures
from trialbook.analysis.report import chronicle
from trialbook.analysis.report.placebos import shown
from trialbook.record import entries
from trialbook.record.entries import Body, Entry
from trialbook.record.history import upto
from trialbook.schema.reports import Selection
from trialbook.server.api import selecting
from trialbook.server.api.log import export_bundle
from trialbook.server.web import formats
from trialbook.server.web.charts import equity, placebos
from trialbook.server.web.files import saved_as, witnessing
from trialbook.server.web.visits import Paged, Visit, Visitor, finished

router = APIRouter(route_class=Paged)
# A trial that is extended daily has an entry for each day, and its page lists the last so many.
_LISTED = 100


@router.get("/trials/{id}")
def trial_page(visit: Visitor, id: int) -> Response:
    """`id` is the position of any of the attempt's entries."""
    history, at, trial = visit.history, visit.at, visit.history.get(entries.Trial, id).body
    visit.require_recorded(f"Trial {id}", id)
    if not finished((job := visit.judge(trial.search)).future):
        return visit.progress(trial.search, job)
    table = job.future.result().table
    inference, log = table.judgement.inference, table.judgement.family.search
    steps = log.steps(trial.key, trial.attempt, at)
    index = bisect_left(inference.family.own, steps[0].position, key=lambda own: own.position)
    attempt, holdouts = inference.family.own[index], exposures.statuses(history, log.dataset, at)
    notes = (note for note in upto(log.notes, at) if note.body.key == trial.key)
    record: list[Entry[Body]] = [*upto(log.by_key[trial.key], at), *notes, *log.withdrawals(attempt.pick, at)]
    leaks = (leak for step in steps for leak in chronicle.leaks_by(history, step, at))
    return visit.page(
        "trial",
        row=table.row(index),
        trial=attempt.trial,
        figure=formats.figure_column(table),
        chart=or_unavailable(lambda: equity.curve(inference, index, holdouts, "Trial")),
        log=log,
        leaks=list({(leak.holdout, leak.kind): leak for leak in leaks}.values()),
        lines=chronicle.lines(history, sorted(record, key=lambda entry: entry.position)[-_LISTED:], at),
    )


@router.get("/selections/{id}")
async def selection_page(visit: Visitor, id: int) -> Response:
    visit.require_recorded(f"Selection {id}", visit.history.get(entries.Selection, id).position)
    return await run_in_threadpool(_selection_page, visit, await selecting.read(visit, id, visit.at))


def _selection_page(visit: Visit, selection: Selection) -> Response:
    history, at = visit.history, visit.at
    log, pick = history.searches[selection.search], next(iter(selection.selected), None)
    holdouts, tried = exposures.statuses(history, log.dataset, at), shown(history, log, pick, at)
    looks = sorted({look.id for holdout in holdouts for look in holdout.looks if look.selection == selection.id})
    known = (entry for id in looks for entry in (history.entries[id - 1], history.outcomes.get(id)))
    return visit.page(
        "selection",
        selection=selection,
        report=selection.report,
        lines=chronicle.lines(history, (entry for entry in known if entry and entry.position <= at), at),
        placebos=tried,
        placebo_charts=placebos.charts_of(tried),
        witnessing=witnessing(visit, selection.id),
        bundle=_bundle_name(selection.id),
    )


def _bundle_name(selection: int) -> str:
    return f"selection-{selection}.bundle"


@router.get("/selections/{id}/bundle")
def download_selection(visit: Visitor, id: int) -> Response:
    """Under the name that the page's replay command gives."""
    return saved_as(export_bundle(visit, visit.history.get(entries.Selection, id).body.search), _bundle_name(id))


@router.get("/bundle")
def download_bundle(visit: Visitor, search: str | None = None) -> Response:
    return export_bundle(visit, search)
