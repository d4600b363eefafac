"""Placebos and their runs."""

from functools import partial

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from trialbook.analysis.placebos.readings import read
from trialbook.analysis.placebos.wording import reply
from trialbook.errors import NotFoundError
from trialbook.record.history import History
from trialbook.schema.placebos import Placebo, PlaceboPost, RunPost
from trialbook.schema.replies import Page
from trialbook.server.api.access import At, Guarded, Limit, Offset, Reader, Researcher, creates
from trialbook.server.api.waiting import described
from trialbook.server.report_cache import search_at
from trialbook.server.writes import placebos

router = APIRouter(route_class=Guarded, tags=["placebos"])


@router.post("/searches/{name}/placebos", responses=creates(Placebo))
async def register_placebo(
    session: Researcher,
    name: str,
    post: PlaceboPost,
    response: Response,
) -> Placebo:
    """Register a placebo of the winner and get its seeds, or find the one that is registered. Every one counts."""
    if post.selection:
        pick = placebos.selected(session.history, name, post.selection)
    else:
        pick = (await described(session, name, session.state.size)).judgement.pick
    registering = placebos.Registering(name, pick, post, session.project.log)
    written = await run_in_threadpool(session.record, response, registering.decide)
    id = written.entries[0].position if written.entries else registering.id
    return _placebo(written.state.history, id, written.state.size)


@router.get("/searches/{name}/placebos")
def list_placebos(
    session: Reader, name: str, position: At = None, offset: Offset = 0, limit: Limit = 1_000
) -> Page[Placebo]:
    at = session.state.position(position)
    search_at(session.state, name, at)
    ids = [id for id, log in list(session.history.placebos.items()) if id <= at and log.opening.body.search == name]
    items = [_placebo(session.history, id, at) for id in ids[offset : offset + limit]]
    return Page(position=at, total=len(ids), offset=offset, items=items)


@router.get("/placebos/{id}")
def read_placebo(session: Reader, id: int, position: At = None) -> Placebo:
    return _placebo(session.history, id, session.state.position(position))


@router.post("/placebos/{id}/runs", responses=creates(Placebo))
def record_run(session: Researcher, id: int, post: RunPost, response: Response) -> Placebo:
    """Post what the function gave on one seed's data, in any order."""
    state = session.record(response, partial(placebos.record_run, id, post)).state
    return _placebo(state.history, id, state.size)


def _placebo(history: History, id: int, position: int) -> Placebo:
    if id > position:
        raise NotFoundError(f"There is no placebo {id} at position {position}.", "id")
    return reply(read(history, history.placebo(id), position))
