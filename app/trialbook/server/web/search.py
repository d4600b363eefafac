"""The search page, the same as one self-contained file, and the plan for its holdout."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from pydantic import BeforeValidator, Field

from trialbook.analysis.availability import or_unavailable
from trialbook.analysis.claims import plans, register
from trialbook.analysis.claims.curve import power_curve
from trialbook.analysis.report import chronicle, listings
from trialbook.analysis.report.assembly import report_of
from trialbook.analysis.report.description import Description
from trialbook.analysis.report.table import Column, Table
from trialbook.record.entries import Body, Entry, Status
from trialbook.record.history import upto
from trialbook.schema.claims import Claim
from trialbook.schema.headlines import headlines
from trialbook.schema.reports import Report
from trialbook.server.api.access import At, Guarded, Offset, Reader, Session
from trialbook.server.api.claims import LARGEST
from trialbook.server.api.reports import Include
from trialbook.server.api.waiting import described
from trialbook.server.web import formats
from trialbook.server.web.charts import placebos
from trialbook.server.web.charts.gallery import charts_of
from trialbook.server.web.charts.power import power_by_length
from trialbook.server.web.claims import followed
from trialbook.server.web.files import saved_as, standalone
from trialbook.server.web.visits import Paged, Visitor, finished

router = APIRouter(route_class=Paged)
api = APIRouter(route_class=Guarded, tags=["reports"])
PER_PAGE = 25
_ERRORS = 8
# Of selections, and of remarks, a page lists the last so many. The log has them all.
_LISTED = 50
Supposed = Annotated[
    Annotated[float, Field(ge=-LARGEST, le=LARGEST)] | None, BeforeValidator(lambda text: text.strip() or None), Query()
]


@dataclass(frozen=True)
class View:
    """Which trials the table shows. By default the picks come first, then those that could have won."""

    sort: Column = "rank"
    order: Literal["asc", "desc"] = "asc"
    status: Status | Literal[""] = ""
    fate: str = ""
    contains: str = ""
    offset: Offset = 0

    @property
    def descending(self) -> bool:
        return self.order == "desc"


def _trials(table: Table, at: int, view: View) -> dict[str, Any]:
    own = table.judgement.family.own
    rows = table.order(view.sort, view.descending, view.status or None, view.contains, view.fate)
    errors = Counter(
        attempt.trial.error or "No error was given." for attempt in own if attempt.trial.status == "failed"
    )
    return {
        "figure": formats.figure_column(table),
        "statuses": Counter(attempt.trial.status for attempt in own),
        "fates": Counter(table.judgement.inference.funnel.fates),
        "errors": errors.most_common(_ERRORS),
        "view": view,
        "page": listings.page(rows, table.row, at, view.offset, PER_PAGE),
        "per_page": PER_PAGE,
    }


def _claims(session: Session, report: Report) -> list[Claim]:
    """The winner's under any name, and those of every other pick of the search."""
    every = register.claims(session.history, report.position)
    return [claim for claim in every if claim.search == report.search or claim in report.claims]


def _content(session: Session, description: Description, report: Report, view: View) -> dict[str, Any]:
    history, log, at = session.history, description.judgement.family.search, report.position
    remarks: list[Entry[Body]] = [*upto(log.amendments, at), *upto(log.voids, at), *upto(log.notes, at)]
    remarks.sort(key=lambda entry: entry.position)
    return {
        **_trials(description.table, at, view),
        "report": report,
        "claims": _claims(session, report),
        "search": listings.search_detail(history, log, at),
        "charts": charts_of(description, report.holdouts),
        "placebos": report.placebos,
        "placebo_charts": placebos.charts_of(report.placebos),
        "headlines": list(headlines(report.statistics)),
        "selections": chronicle.lines(history, upto(log.selections, at)[-_LISTED:], at),
        "remarks": chronicle.lines(history, remarks[-_LISTED:], at),
        "more_remarks": len(remarks) > _LISTED,
        "include": sorted(description.workings.include),
    }


def _plan(session: Session, description: Description, report: Report, sharpe: float | None = None) -> dict[str, Any]:
    picks, log, blobs = description.judgement.picks, description.judgement.family.search, session.project.log
    plan = plans.of_search(session.history, report, picks, blobs, sharpe)
    chart = or_unavailable(lambda: power_by_length(plan, power_curve(plan, log, picks, report.position, blobs)))
    return {"plan": plan, "plan_chart": chart}


@router.get("/searches/{name}")
def search_page(visit: Visitor, name: str, view: Annotated[View, Depends()], include: Include) -> Response:
    if not finished((job := visit.judge(name, include)).future):
        return visit.progress(name, job)
    description = job.future.result()
    return visit.page("search", **_content(visit, description, report_of(description, visit.at), view))


@router.get("/searches/{name}/plan")
def plan_page(visit: Visitor, name: str, annual_sharpe: Supposed = None) -> Response:
    if not finished((job := visit.judge(name)).future):
        return visit.progress(name, job)
    description = job.future.result()
    content = _plan(visit, description, report_of(description, visit.at), annual_sharpe)
    return visit.page("plan", name=name, supposed=annual_sharpe, **content)


def _file(session: Session, description: Description, at: int) -> Response:
    report = report_of(description, at)
    content = _content(session, description, report, View()) | _plan(session, description, report)
    tests = [followed(session, claim.id, at) for claim in content["claims"] if claim.kind == "forward"]
    return standalone(session, "search", at, forward_tests=tests, **content)


@api.get("/searches/{name}/report.html", response_class=HTMLResponse)
async def read_report_file(session: Reader, name: str, include: Include, position: At = None) -> Response:
    """The search's page as one self-contained, printable file, with its position and that position's checkpoint."""
    at = session.state.position(position)
    return await run_in_threadpool(_file, session, await described(session, name, at, include), at)


@router.get("/searches/{name}/report.html")
async def download_report(visit: Visitor, name: str, include: Include) -> Response:
    return saved_as(await read_report_file(visit, name, include, visit.at), f"{name}-{visit.at}.html")
