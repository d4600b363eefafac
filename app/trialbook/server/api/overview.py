"""The overview of a project."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool

from trialbook.analysis.overview.assembly import View, overview_of
from trialbook.schema.overview import Overview
from trialbook.server.api.access import At, Guarded, Reader, Session
from trialbook.server.api.waiting import PENDING, PendingError, Prefer, pending, waited

router = APIRouter(route_class=Guarded, tags=["reports"])
Viewed = Annotated[View, Depends()]


async def surveyed(session: Session, at: int, view: View, prefer: str = "") -> Overview:
    survey = session.caller.ledger.surveys.start(session.project, session.state, at)
    rows = await waited(session, survey, at, prefer)
    return await run_in_threadpool(overview_of, session.history, rows, at, session.time(at), view)


@router.get("/overview", response_model=Overview, responses=PENDING)
async def read_overview(
    session: Reader, request: Request, view: Viewed, position: At = None, prefer: Prefer = ""
) -> Overview | Response:
    """Every candidate strategy with its stage, verdict, worth and next step, and what needs attention."""
    try:
        return await surveyed(session, session.state.position(position), view, prefer)
    except PendingError as error:
        return pending(request, error)
