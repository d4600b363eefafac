"""Searches, and what is added to them: amendments, retractions, voids and notes."""

from functools import partial

from fastapi import APIRouter, Response

from trialbook.analysis.family import lookups
from trialbook.analysis.report import listings
from trialbook.schema.catalogue import SearchInfo
from trialbook.schema.listings import SearchDetail
from trialbook.schema.lookups import LookupPost, Tried
from trialbook.schema.posts import AmendmentPost, NotePost, RetractionPost, SearchPost, VoidPost
from trialbook.schema.replies import Page, Recorded
from trialbook.server.api.access import At, Guarded, Limit, Offset, Reader, Researcher, creates, recorded
from trialbook.server.report_cache import search_at
from trialbook.server.writes import searches

router = APIRouter(prefix="/searches", route_class=Guarded, tags=["searches"])


@router.post("", responses=creates(SearchDetail))
def open_search(session: Researcher, post: SearchPost, response: Response) -> SearchDetail:
    """Freeze a protocol. The same again returns the search; another gets 409 with the fields that differ."""
    state = session.record(response, partial(searches.open_search, post)).state
    return listings.search_detail(state.history, state.history.searches[post.name], state.size)


@router.get("")
def list_searches(session: Reader, position: At = None, offset: Offset = 0, limit: Limit = 100) -> Page[SearchInfo]:
    """The most recently active first."""
    history, at = session.history, session.state.position(position)
    return listings.page(
        listings.searches(history, at), lambda log: listings.search_info(history, log, at), at, offset, limit
    )


@router.get("/{name}")
def read_search(session: Reader, name: str, position: At = None) -> SearchDetail:
    at = session.state.position(position)
    return listings.search_detail(session.history, search_at(session.state, name, at), at)


@router.post("/{name}/lookups")
def look_up(session: Reader, name: str, post: LookupPost) -> list[Tried]:
    """The attempts with exactly these parameters, in any search on the same data. Nothing is recorded."""
    at = session.state.size
    return lookups.tried(session.history, search_at(session.state, name, at), post.params, at)


@router.post("/{name}/amendments", responses=creates(Recorded))
def amend(
    session: Researcher,
    name: str,
    post: AmendmentPost,
    response: Response,
) -> Recorded:
    """Change the protocol from here on. After a result, that opens the family."""
    return recorded(session.record(response, partial(searches.amend, name, post)))


@router.post("/{name}/retractions", responses=creates(Recorded))
def retract(session: Researcher, name: str, post: RetractionPost, response: Response) -> Recorded:
    """Bar a trial from winning. It still counts."""
    return recorded(session.record(response, partial(searches.retract, name, post)))


@router.post("/{name}/voids", responses=creates(Recorded))
def void(session: Researcher, name: str, post: VoidPost, response: Response) -> Recorded:
    """Retract every attempt so far, after a bug that they share. They still count, and their reruns can win."""
    return recorded(session.record(response, partial(searches.void, name, post)))


@router.post("/{name}/notes", responses=creates(Recorded))
def note(session: Researcher, name: str, post: NotePost, response: Response) -> Recorded:
    """Put a remark on the record, about the search or one of its trials."""
    return recorded(session.record(response, partial(searches.note, name, post)))
