"""Waiting for an analysis without holding a thread, or answering 202 while it runs."""

import asyncio
import itertools
import re
from collections.abc import Collection, Iterable
from typing import Annotated, Any, TypeVar

from fastapi import Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from trialbook.analysis.report.description import Description
from trialbook.record.entries import Manual
from trialbook.schema.replies import Progress
from trialbook.schema.reports import Extra
from trialbook.server.api.access import Session
from trialbook.server.jobs import Job

T = TypeVar("T")
Prefer = Annotated[str, Header(description="`respond-async, wait=N` gets 202 if the work takes over N seconds.")]
PENDING: dict[int | str, dict[str, Any]] = {202: {"model": Progress, "description": "Still working. Poll `Location`."}}


class PendingError(Exception):
    """The caller would rather poll than wait for this job."""

    def __init__(self, job: Job[Any], position: int) -> None:
        self.job, self.position = job, position


async def described(
    session: Session,
    search: str,
    position: int,
    include: Collection[Extra] = (),
    manual: Manual | None = None,
    prefer: str = "",
) -> Description:
    """The search's analysis at a position. Raises `PendingError` if it outlasts the patience that `prefer` states."""
    start = session.caller.ledger.reports.start
    job = await run_in_threadpool(start, session.project, session.state, search, position, include, manual)
    return await waited(session, job, position, prefer)


async def waited(session: Session, job: Job[T], position: int, prefer: str = "") -> T:
    """It keeps asking for the job for as long as the caller is there."""
    if not job.future.done():
        # Other requests share the job, so this one must not cancel it, nor leave its failure unread.
        waiting = asyncio.wrap_future(job.future)
        waiting.add_done_callback(lambda done: done.cancelled() or done.exception())
        for _ in _seconds(prefer):
            await asyncio.wait([waiting], timeout=1)
            if job.future.done():
                break
            if await session.request.is_disconnected():
                raise ClientDisconnect
            job.ask()
    if not job.future.done():
        raise PendingError(job, position)
    return job.future.result()


def _seconds(prefer: str) -> Iterable[int]:
    """Each second for which the caller will wait."""
    seconds = re.search(r"wait=(\d{1,6})", prefer)
    return range(int(seconds[1]) if seconds else 0) if "respond-async" in prefer else itertools.count()


def pending(request: Request, error: PendingError) -> Response:
    """Its address is pinned to the position, so that new trials do not restart the work."""
    pinned = request.url.include_query_params(position=error.position)
    headers = {"Location": f"{request.scope['raw_path'].decode()}?{pinned.query}", "Retry-After": "1"}
    return Response(error.job.progress.model_dump_json(), 202, headers, "application/json")
