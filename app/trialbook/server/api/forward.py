"""Forward tests and their returns."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from trialbook.analysis.forward import claims, paths
from trialbook.analysis.forward.status import status
from trialbook.errors import NotFoundError
from trialbook.record.forward_log import ForwardLog
from trialbook.schema.forward import EndPost, FollowPost, ForwardHistory, ForwardTest, ReturnsPost
from trialbook.schema.replies import Page
from trialbook.server.api.access import At, Guarded, Limit, Offset, Reader, Researcher, Session, creates
from trialbook.server.writes import forward

router = APIRouter(route_class=Guarded, tags=["forward tests"])


@router.post("/forward-tests", responses=creates(ForwardTest))
def follow(session: Researcher, post: FollowPost, response: Response) -> ForwardTest:
    """Open a forward test of a selection's pick, or find the one that is open. It is one of the project's claims."""
    project = session.project
    state = session.record(response, partial(forward.follow, post, project.clock, project.log)).state
    log = forward.find_test(post, state.history)
    assert log
    return status(state.history, log, state.size, project.clock())


@router.get("/forward-tests")
def list_forward_tests(
    session: Reader,
    selection: Annotated[int | None, Query(description="Only those of this selection.")] = None,
    position: At = None,
    offset: Offset = 0,
    limit: Limit = 1_000,
) -> Page[ForwardTest]:
    at = session.state.position(position)
    logs = [log for log in claims.opened(session.history, at) if selection in (None, log.opening.body.selection)]
    now = _time(session, position)
    items = [status(session.history, log, at, now) for log in logs[offset : offset + limit]]
    return Page(position=at, total=len(logs), offset=offset, items=items)


@router.get("/forward-tests/{id}")
def read_forward_test(session: Reader, id: int, position: At = None) -> ForwardTest:
    at = session.state.position(position)
    return status(session.history, _test(session, id, at), at, _time(session, position))


@router.get("/forward-tests/{id}/path")
def read_forward_path(session: Reader, id: int, position: At = None) -> ForwardHistory:
    """The evidence against its threshold, the confidence sequence, and the returns against the budget, by date."""
    at = session.state.position(position)
    return paths.path_of(session.history, _test(session, id, at), at, _time(session, position), session.project.log)


@router.post("/forward-tests/{id}/returns", responses=creates(ForwardTest))
def record_returns(session: Researcher, id: int, post: ReturnsPost, response: Response) -> ForwardTest:
    """Post returns as they come. A date that is held already changes nothing, unless its value is restated."""
    recording = forward.Recording(id, post, session.project.clock, session.project.log)
    state = session.record(response, recording.decide).state
    return status(state.history, state.history.forward_test(id), state.size, recording.clock(), recording.findings)


@router.post("/forward-tests/{id}/end", responses=creates(ForwardTest))
def end_forward_test(session: Researcher, id: int, post: EndPost, response: Response) -> ForwardTest:
    """Stop following. The test stays among the project's claims, with any verdict that it has reached."""
    state = session.record(response, partial(forward.end, id, post.reason)).state
    return status(state.history, state.history.forward_test(id), state.size, session.project.clock())


def _test(session: Session, id: int, position: int) -> ForwardLog:
    if id > position:
        raise NotFoundError(f"There is no forward test {id} at position {position}.", "id")
    return session.history.forward_test(id)


def _time(session: Session, position: int | None) -> str:
    """The present, or for an earlier position, the time of its entry."""
    earlier = position and position < session.state.size
    return session.history.entries[position - 1].time if position and earlier else session.project.clock()
