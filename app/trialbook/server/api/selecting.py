"""Recording and reading selections, which both wait for a judgement."""

from functools import partial

from fastapi import Response
from fastapi.concurrency import run_in_threadpool

from trialbook.analysis.report import selections
from trialbook.record import entries
from trialbook.schema.posts import SelectionPost
from trialbook.schema.reports import Selection
from trialbook.server.api.access import Session
from trialbook.server.api.waiting import described
from trialbook.server.writes.selections import Choosing


async def record(session: Session, name: str, post: SelectionPost, key: str | None, response: Response) -> int:
    """The id of the selection: a new one, or the one that this request repeats."""
    at, choosing = session.state.size, Choosing(name, post, key)
    session.state.position(post.expect_position)
    if not choosing.is_new(session.history):
        return choosing.id
    description = await described(session, name, at, manual=post.manual)
    body = await run_in_threadpool(selections.record, description, at)
    written = await run_in_threadpool(session.record, response, partial(choosing.decide, body), key)
    return written.entries[0].position if written.entries else choosing.id


async def read(session: Session, id: int, position: int | None = None) -> Selection:
    """One that an earlier method recorded is judged again by the newest."""
    state, today = session.latest, None
    entry = state.history.get(entries.Selection, id)
    if selections.is_of_earlier_method(body := entry.body):
        today = (await described(session, body.search, body.at, manual=body.manual)).judgement
    return await run_in_threadpool(selections.read, state.history, entry, max(id, position or state.size), today)
