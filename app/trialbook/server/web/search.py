"""The search page, and the same as one self-contained file."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from trialbook.analysis.report import listings
from trialbook.analysis.report.assembly import report_of
from trialbook.analysis.report.description import Description
from trialbook.analysis.report.table import Column, Table
from trialbook.record.entries import Status
from trialbook.record.history import upto
from trialbook.schema.headlines import headlines
from trialbook.schema.holdouts import Exposure, TestedTrial
from trialbook.schema.reports import Report
from trialbook.server.api.access import At, Guarded, Offset, Reader, Session
from trialbook.server.api.reports import Include
from trialbook.server.api.waiting import described
from trialbook.server.web import formats
from trialbook.server.web.charts.gallery import charts_of
from trialbook.server.web.rendering import FILE_POLICY, render
from trialbook.server.web.visits import Paged, Visitor, finished

router = APIRouter(route_class=Paged)
api = APIRouter(route_class=Guarded, tags=["reports"])
PER_PAGE = 25
_ERRORS = 8


@dataclass(frozen=True)
class View:
    """Which trials the table shows. By default the best come first."""

    sort: Column | None = None
    order: Literal["asc", "desc"] = "asc"
    status: Status | Literal[""] = ""
    contains: str = ""
    offset: Offset = 0

    def settled(self, table: Table) -> "View":
        figure, direction = formats.figure_column(table), table.judgement.family.protocol.direction
        if self.sort:
            return self
        if direction == "two_sided" and figure != "score":
            return replace(self, sort="p_value", order="asc")
        return replace(self, sort=figure, order="asc" if direction == "less" else "desc")


def sealed_test(report: Report) -> tuple[Exposure, TestedTrial] | None:
    """The look behind a holdout's verdict on the winner."""
    if not report.winner or report.verdict not in ("confirmed", "not_confirmed"):
        return None
    looks = (it for holdout in report.holdouts for it in holdout.exposures if it.search == report.search)
    tests = ((it, trial) for it in looks if it.confirmatory and it.test for trial in it.test.trials)
    wanted = (report.winner.key, report.winner.attempt, report.verdict == "confirmed")
    return next((pair for pair in tests if (pair[1].key, pair[1].attempt, pair[1].passed) == wanted), None)


def _content(description: Description, at: int, view: View) -> dict[str, Any]:
    table = description.table
    family, report, view = table.judgement.family, report_of(description, at), view.settled(table)
    rows = table.order(view.sort or "id", view.order == "desc", view.status or None, view.contains)
    errors = Counter(it.trial.error or "No error was given." for it in family.own if it.trial.status == "failed")
    return {
        "report": report,
        "sealed": sealed_test(report),
        "search": listings.search_detail(family.history, family.search, at),
        "figure": formats.figure_column(table),
        "charts": charts_of(description, report.holdouts),
        "headlines": list(headlines(report.statistics)),
        "notes": upto(family.search.notes, at),
        "amendments": upto(family.search.amendments, at),
        "statuses": Counter(it.trial.status for it in family.own),
        "errors": errors.most_common(_ERRORS),
        "include": sorted(description.workings.include),
        "view": view,
        "page": listings.page(rows, table.row, at, view.offset, PER_PAGE),
        "per_page": PER_PAGE,
    }


@router.get("/searches/{name}")
def search_page(
    visit: Visitor, name: str, view: Annotated[View, Depends()], include: Include, position: At = None
) -> Response:
    job = visit.judge(name, at := visit.state.position(position), include)
    if not finished(job):
        return visit.page("progress", at, name=name, progress=job.progress)
    return visit.page("search", **_content(job.future.result(), at, view))


def _file(session: Session, description: Description, at: int) -> Response:
    project = session.project
    return render(
        "search",
        policy=FILE_POLICY,
        standalone=True,
        project=project.name,
        time=session.history.entries[at - 1].time,
        checkpoint=project.checkpoint(replace(session.state, size=at)),
        verifier=project.signer.verifier,
        **_content(description, at, View()),
    )


@api.get("/searches/{name}/report.html", response_class=HTMLResponse)
async def read_report_file(session: Reader, name: str, include: Include, position: At = None) -> Response:
    """The search's page as one self-contained, printable file, with its position and that position's checkpoint."""
    at = session.state.position(position)
    return await run_in_threadpool(_file, session, await described(session, name, at, include), at)


@router.get("/searches/{name}/report.html")
async def download_report(visit: Visitor, name: str, include: Include, position: At = None) -> Response:
    response = await read_report_file(visit, name, include, position)
    filename = quote(f"{name}-{visit.state.position(position)}.html", safe="")
    response.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{filename}"
    return response
