"""The project's home page, the same as one file, and the list of searches."""

from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from trialbook.analysis.overview.assembly import View, overview_of
from trialbook.analysis.report import listings
from trialbook.schema.overview import Candidate, Overview
from trialbook.schema.replies import Progress
from trialbook.server.api.access import At, Guarded, Offset, Reader
from trialbook.server.api.overview import Viewed, surveyed
from trialbook.server.web.files import saved_as, standalone
from trialbook.server.web.visits import Paged, Visit, Visitor, finished

router = APIRouter(route_class=Paged)
api = APIRouter(route_class=Guarded, tags=["reports"])
PER_PAGE = 50


def _rows(visit: Visit) -> tuple[list[Candidate], Progress | None]:
    """All of them, or those that are known so far and how far the survey has come."""
    survey = visit.caller.ledger.surveys.start(visit.project, visit.state, visit.at)
    if finished(survey.future):
        return survey.future.result(), None
    return [found.row for found in list(survey.found)], survey.progress


def _content(overview: Overview, view: View, offset: int, limit: int) -> dict[str, Any]:
    page = listings.page(overview.candidates, lambda row: row, overview.position, offset, limit)
    return {"overview": overview, "view": view, "page": page, "per_page": limit}


@router.get("")
def overview_page(visit: Visitor, view: Viewed, offset: Offset = 0) -> Response:
    rows, progress = _rows(visit)
    overview = overview_of(visit.history, rows, visit.at, visit.time(visit.at), view)
    return visit.page("overview", bool(progress), progress=progress, **_content(overview, view, offset, PER_PAGE))


@router.get("/searches")
def searches_page(visit: Visitor, view: Viewed, offset: Offset = 0) -> Response:
    (rows, progress), history = _rows(visit), visit.history
    view = view if "sort" in visit.request.query_params else replace(view, sort="last_activity")
    current = view.arranged(
        [one.model_copy(update={"similar": []}) for row in rows for one in row.members if one.current]
    )
    page = listings.page(current, lambda row: row, visit.at, offset, PER_PAGE)
    infos = {row.search: listings.search_info(history, history.searches[row.search], visit.at) for row in page.items}
    context = {"view": view, "page": page, "per_page": PER_PAGE, "infos": infos}
    return visit.page(
        "searches", bool(progress), progress=progress, total=len(listings.searches(history, visit.at)), **context
    )


@api.get("/overview.html", response_class=HTMLResponse)
async def read_overview_file(session: Reader, view: Viewed, position: At = None) -> Response:
    """The overview as one self-contained, printable file, with its position and that position's checkpoint."""
    at = session.state.position(position)
    overview = await surveyed(session, at, view)
    content = _content(overview, view, 0, len(overview.candidates))
    return await run_in_threadpool(standalone, session, "overview", at, progress=None, **content)


@router.get("/overview.html")
async def download_overview(visit: Visitor, view: Viewed) -> Response:
    return saved_as(await read_overview_file(visit, view, visit.at), f"{visit.project.name}-{visit.at}.html")
