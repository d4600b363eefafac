"""The log with its checkpoint, and one entry with its proof."""

from dataclasses import replace

from fastapi import APIRouter, Response

from trialbook.analysis.report import listings
from trialbook.errors import NotFoundError
from trialbook.server.api.access import At, Offset
from trialbook.server.api.log import prove_inclusion
from trialbook.server.web.visits import Paged, Visitor

router = APIRouter(route_class=Paged)
PER_PAGE = 50


@router.get("/log")
def log_page(visit: Visitor, position: At = None, offset: Offset = 0) -> Response:
    at = visit.state.position(position)
    page = listings.page(range(at, 0, -1), lambda position: position, at, offset, PER_PAGE)
    return visit.page(
        "log",
        page=page,
        per_page=PER_PAGE,
        entries=[visit.history.entries[position - 1] for position in page.items],
        checkpoint=visit.project.checkpoint(replace(visit.state, size=at)),
    )


@router.get("/log/{position}")
def entry_page(visit: Visitor, position: int) -> Response:
    if not 0 < position <= visit.state.size:
        raise NotFoundError(f"There is no entry {position}: the log has {visit.state.size:,}.")
    (row,) = visit.project.log.entries(position - 1, position)
    return visit.page(
        "entry",
        entry=visit.history.entries[position - 1],
        stored=listings.log_entry(*row),
        proof=prove_inclusion(visit, position),
    )
