"""The pages of a trial and of a selection."""

from bisect import bisect_left

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from trialbook.analysis.availability import or_unavailable
from trialbook.analysis.holdouts import exposures
from trialbook.errors import NotFoundError
from trialbook.record import entries
from trialbook.record.history import upto
from trialbook.schema.reports import Selection
from trialbook.server.api import selecting
from trialbook.server.api.access import At
from trialbook.server.api.log import export_bundle
from trialbook.server.web import formats
from trialbook.server.web.charts import equity
from trialbook.server.web.search import sealed_test
from trialbook.server.web.visits import Paged, Visit, Visitor, finished

router = APIRouter(route_class=Paged)


@router.get("/trials/{id}")
def trial_page(visit: Visitor, id: int, position: At = None) -> Response:
    """`id` is the position of any of the attempt's entries."""
    trial, at = visit.history.get(entries.Trial, id).body, visit.state.position(position)
    if id > at:
        raise NotFoundError(f"Trial {id} was recorded after position {at}.", "position")
    if not finished(job := visit.judge(trial.search, at)):
        return visit.page("progress", at, name=trial.search, progress=job.progress)
    table = job.future.result().table
    inference, log = table.judgement.inference, table.judgement.family.search
    first = next(step.position for step in log.by_key[trial.key] if step.body.attempt == trial.attempt)
    index = bisect_left(inference.family.own, first, key=lambda own: own.position)
    holdouts = exposures.statuses(visit.history, log.dataset, at)
    remarks: list[entries.Entry[entries.Note | entries.Retraction]] = [*log.notes, *log.retractions]
    return visit.page(
        "trial",
        at=at,
        row=table.row(index),
        trial=inference.family.own[index].trial,
        figure=formats.figure_column(table),
        chart=or_unavailable(lambda: equity.curve(inference, index, holdouts, "Trial")),
        log=log,
        steps=upto(log.by_key[trial.key], at),
        remarks=[entry for entry in remarks if entry.position <= at and entry.body.key == trial.key],
    )


@router.get("/selections/{id}")
async def selection_page(visit: Visitor, id: int) -> Response:
    selection = await selecting.read(visit, id)
    return await run_in_threadpool(_selection_page, visit, selection)


def _selection_page(visit: Visit, selection: Selection) -> Response:
    history, at = visit.history, max(selection.id, visit.state.size)
    log, report = history.searches[selection.search], selection.report
    now = {"verdict": selection.verdict, "holdouts": exposures.statuses(history, log.dataset, at)}
    measured = "ic" if report.measure == "ic" else "annual_sharpe"
    return visit.page(
        "selection",
        selection=selection,
        report=report,
        sentence=report.summary if selection.verdict == report.verdict else _since(selection),
        sealed=sealed_test(report.model_copy(update=now)),
        figure="score" if report.stages[-1].metric == "score" else measured,
    )


def _since(selection: Selection) -> str:
    """The recorded sentence no longer holds once a holdout has changed the verdict."""
    then, now = (formats.label(it).lower() for it in (selection.report.verdict, selection.verdict))
    return f"Sealed data has changed the verdict from \u201c{then}\u201d, as recorded, to \u201c{now}\u201d."


@router.get("/bundle")
def download_bundle(visit: Visitor, search: str | None = None) -> Response:
    return export_bundle(visit, search)
