"""Reports, trial tables and selections: everything that waits for a judgement."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Annotated, Literal, TypeVar

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BeforeValidator

from trialbook.analysis.report import listings
from trialbook.analysis.report.assembly import report_of
from trialbook.analysis.report.description import Description
from trialbook.analysis.report.stages import stage_report
from trialbook.analysis.report.table import Column
from trialbook.record.entries import Status
from trialbook.schema.posts import SelectionPost
from trialbook.schema.replies import Page
from trialbook.schema.reports import Extra, Report, Selection, StageReport, TrialRow
from trialbook.server.api import selecting
from trialbook.server.api.access import At, Guarded, IdempotencyKey, Limit, Offset, Reader, Researcher, Session, creates
from trialbook.server.api.waiting import PENDING, PendingError, Prefer, described, pending

T = TypeVar("T")
router = APIRouter(route_class=Guarded, tags=["reports"])
Include = Annotated[
    list[Extra],
    BeforeValidator(lambda values: [part for value in values for part in value.split(",") if part]),
    Query(default_factory=list, description="Costly diagnostics."),
]


async def answer(
    request: Request,
    name: str,
    position: int | None,
    show: Callable[[Description, int], T],
    include: Collection[Extra] = (),
) -> T | Response:
    """What `show` makes of the search's analysis at a position, or 202 if the caller would rather poll."""
    session: Session = request.state.session
    at = session.state.position(position)
    try:
        description = await described(session, name, at, include, prefer=request.headers.get("prefer", ""))
    except PendingError as error:
        return pending(request, error)
    return await run_in_threadpool(show, description, at)


@router.get("/searches/{name}/report", response_model=Report, responses=PENDING)
async def read_report(
    _: Reader, name: str, request: Request, include: Include, position: At = None, prefer: Prefer = ""
) -> Report | Response:
    """The verdict on the search's winner, judged against its whole family."""
    return await answer(request, name, position, report_of, include)


@router.get("/searches/{name}/trials", response_model=Page[TrialRow], responses=PENDING, tags=["trials"])
async def list_trials(
    _: Reader,
    name: str,
    request: Request,
    position: At = None,
    sort: Column = "id",
    order: Literal["asc", "desc"] = "asc",
    status: Status | None = None,
    contains: Annotated[str | None, Query(description="Text in the key.")] = None,
    fate: Annotated[str | None, Query(description="What became of them, such as `outranked`.")] = None,
    offset: Offset = 0,
    limit: Limit = 100,
    prefer: Prefer = "",
) -> Page[TrialRow] | Response:
    """Every attempt, with its statistics and adjusted p-values."""

    def show(description: Description, at: int) -> Page[TrialRow]:
        rows = description.table.order(sort, order == "desc", status, contains, fate)
        return listings.page(rows, description.table.row, at, offset, limit)

    return await answer(request, name, position, show)


@router.get("/searches/{name}/stages", response_model=Page[StageReport], responses=PENDING)
async def list_stages(
    _: Reader,
    name: str,
    request: Request,
    position: At = None,
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=100)] = 10,
    prefer: Prefer = "",
) -> Page[StageReport] | Response:
    """Every stage or fold of the rule, with all its survivors."""

    def show(description: Description, at: int) -> Page[StageReport]:
        funnel = description.judgement.inference.funnel
        return listings.page(range(len(funnel.runs)), partial(stage_report, funnel), at, offset, limit)

    return await answer(request, name, position, show)


@router.post("/searches/{name}/selections", responses=creates(Selection), tags=["selections"])
async def record_selection(
    session: Researcher,
    name: str,
    response: Response,
    post: SelectionPost | None = None,
    idempotency_key: IdempotencyKey = None,
) -> Selection:
    """Apply the rule at the head, and record the result. A retry needs `Idempotency-Key` or `expect_position`."""
    id = await selecting.record(session, name, post or SelectionPost(), idempotency_key, response)
    return await selecting.read(session, id)


@router.get("/selections/{id}", tags=["selections"])
async def read_selection(session: Reader, id: int) -> Selection:
    """A selection as it was recorded, and what has happened since that bears on it."""
    return await selecting.read(session, id)
