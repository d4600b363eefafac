"""Reports, trial tables and selections: everything that waits for a judgement."""

import asyncio
import re
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BeforeValidator

from trialbook.analysis.report import listings, selections
from trialbook.analysis.report.assembly import report_of
from trialbook.analysis.report.table import Column, Table
from trialbook.record import entries
from trialbook.record.entries import Manual, Status
from trialbook.schema.posts import SelectionPost
from trialbook.schema.replies import Page, Progress
from trialbook.schema.reports import Extra, Report, Selection, TrialRow
from trialbook.server.api.access import At, Guarded, IdempotencyKey, Limit, Offset, Reader, Researcher, Session, creates
from trialbook.server.drafts import State
from trialbook.server.report_cache import Job
from trialbook.server.writes.selections import Choosing

router = APIRouter(route_class=Guarded, tags=["reports"])
Prefer = Annotated[str, Header(description="`respond-async, wait=N` gets 202 if the work takes over N seconds.")]
Include = Annotated[
    list[Extra],
    BeforeValidator(lambda values: [part for value in values for part in value.split(",") if part]),
    Query(default_factory=list, description="Costly diagnostics."),
]
_PENDING: dict[int | str, dict[str, Any]] = {202: {"model": Progress, "description": "Still working. Poll `Location`."}}


async def _start(session: Session, name: str, at: int, include: list[Extra], manual: Manual | None = None) -> Job:
    judgements = session.caller.ledger.reports
    return await run_in_threadpool(judgements.start, session.project, session.state, name, at, include, manual)


async def _wait(job: Job, prefer: str = "") -> Table | None:
    patience = re.search(r"wait=(\d{1,6})", prefer)
    timeout = (int(patience[1]) if patience else 0) if "respond-async" in prefer else None
    if not job.future.done():
        waiting = asyncio.wrap_future(job.future)
        waiting.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([waiting], timeout=timeout)
    return job.future.result() if job.future.done() else None


def _pending(request: Request, job: Job, at: int) -> Response:
    pinned = request.url.include_query_params(position=at)
    location = f"{request.scope['raw_path'].decode()}?{pinned.query}"
    return Response(job.progress.model_dump_json(), 202, {"Location": location, "Retry-After": "1"}, "application/json")


@router.get("/searches/{name}/report", response_model=Report, responses=_PENDING)
async def read_report(
    session: Reader, name: str, request: Request, include: Include, position: At = None, prefer: Prefer = ""
) -> Report | Response:
    """The verdict on the search's winner, judged against its whole family."""
    job = await _start(session, name, at := session.state.position(position), include)
    table = await _wait(job, prefer)
    return await run_in_threadpool(report_of, table, at) if table else _pending(request, job, at)


@router.get("/searches/{name}/trials", response_model=Page[TrialRow], responses=_PENDING, tags=["trials"])
async def list_trials(
    session: Reader,
    name: str,
    request: Request,
    position: At = None,
    sort: Column = "id",
    order: Literal["asc", "desc"] = "asc",
    status: Status | None = None,
    contains: Annotated[str | None, Query(description="Text in the key.")] = None,
    offset: Offset = 0,
    limit: Limit = 100,
    prefer: Prefer = "",
) -> Page[TrialRow] | Response:
    """Every attempt, with its statistics and adjusted p-values."""
    job = await _start(session, name, at := session.state.position(position), [])
    if not (table := await _wait(job, prefer)):
        return _pending(request, job, at)
    rows = await run_in_threadpool(table.order, sort, order == "desc", status, contains)
    return await run_in_threadpool(listings.page, rows, table.row, at, offset, limit)


@router.post("/searches/{name}/selections", responses=creates(Selection), tags=["selections"])
async def record_selection(
    session: Researcher,
    name: str,
    response: Response,
    post: SelectionPost | None = None,
    idempotency_key: IdempotencyKey = None,
) -> Selection:
    """Apply the rule at the head, and record the result. A retry needs `Idempotency-Key` or `expect_position`."""
    post, at = post or SelectionPost(), session.state.size
    session.state.position(post.expect_position)
    choosing = Choosing(name, post, idempotency_key)
    if choosing.is_new(session.history):
        job = await _start(session, name, at, [], post.manual)
        await _wait(job)
        body = await run_in_threadpool(selections.record, job.future.result().judgement, at)
        written = await run_in_threadpool(session.record, response, partial(choosing.decide, body), idempotency_key)
        choosing.id = written.entries[0].position if written.entries else choosing.id
    return await run_in_threadpool(_read, session.latest, choosing.id)


@router.get("/selections/{id}", tags=["selections"])
def read_selection(session: Reader, id: int) -> Selection:
    """A selection as it was recorded, and what has happened since that bears on it."""
    return _read(session.state, id)


def _read(state: State, id: int) -> Selection:
    return selections.read(state.history, state.history.get(entries.Selection, id), max(id, state.size))
