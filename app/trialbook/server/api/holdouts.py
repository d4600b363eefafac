"""Holdouts, deposits, exposures and their results."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from trialbook.analysis.claims import confirmation, plans
from trialbook.analysis.holdouts import exposures
from trialbook.errors import ForbiddenError, NotFoundError
from trialbook.record import entries, limits
from trialbook.record.fields import Name
from trialbook.record.history import find
from trialbook.record.series import checked
from trialbook.schema.holdouts import Confirmation, Exposure, HoldoutStatus, OpenedLook, SealedHoldout
from trialbook.schema.posts import ExposurePost, OutcomePost, ReservePost, SealPost
from trialbook.schema.replies import Recorded
from trialbook.schema.reserves import reserve_name
from trialbook.server.api.access import Guarded, Reader, Researcher, Session, Steward, creates, read_body, recorded
from trialbook.server.drafts import State
from trialbook.server.writes import holdouts, reserves

router = APIRouter(route_class=Guarded, tags=["holdouts"])
BINARY: dict[str, Any] = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


@router.post("/holdouts", responses=creates(SealedHoldout))
def seal(session: Steward, post: SealPost, response: Response) -> SealedHoldout:
    """Seal past or future dates of a dataset. `exposed` says whether something has touched them already."""
    return _sealed(session, session.record(response, partial(holdouts.seal, post)).state, post.name)


@router.post("/datasets/{name}/reserve", responses=creates(SealedHoldout))
def reserve(session: Researcher, name: Name, post: ReservePost, response: Response) -> SealedHoldout:
    """Seal the holdout NAME-reserve, while the dataset has no result. If it is sealed already, that one stands."""
    return _sealed(session, session.record(response, partial(reserves.reserve, name, post)).state, reserve_name(name))


def _sealed(session: Session, state: State, name: str) -> SealedHoldout:
    log = state.history.holdouts[name]
    status = exposures.status(state.history, log, state.size)
    if status.exposed:
        return SealedHoldout(**dict(status))
    return SealedHoldout(
        **dict(status), plan=plans.of_sealing(state.history, log.sealing.body, state.size, session.project.log)
    )


@router.get("/holdouts")
def list_holdouts(session: Reader) -> list[HoldoutStatus]:
    return exposures.of_project(session.history, session.state.size)


@router.get("/holdouts/{name}")
def read_holdout(session: Reader, name: str) -> HoldoutStatus:
    return exposures.status(session.history, find("holdout", name, session.history.holdouts), session.state.size)


@router.put("/holdouts/{name}/data", responses=creates(Recorded), openapi_extra={"requestBody": BINARY})
async def deposit(session: Steward, name: str, request: Request, response: Response) -> Recorded:
    """Deposit the sealed data, in any format. Only a look releases it."""
    data = await read_body(request, limits.DEPOSIT_BYTES)
    return recorded(await run_in_threadpool(session.record, response, partial(holdouts.deposit, name, data)))


@router.post("/holdouts/{name}/exposures", responses=creates(OpenedLook))
def expose(
    session: Researcher,
    name: str,
    post: ExposurePost,
    response: Response,
) -> OpenedLook:
    """Spend a look on one selection or several, or declare that the range was seen. A retry spends nothing."""
    blobs = session.project.log
    state = session.record(response, partial(holdouts.expose, name, post, session.caller.key.name, blobs)).state
    recorded = holdouts.exposures_of(name, post, state.history)
    first = exposures.describe(state.history, recorded[0], state.size)
    plan = plans.of_look(state.history, first.id, blobs) if first.confirmatory else None
    return OpenedLook(**dict(first), plan=plan, shared=[entry.position for entry in recorded])


@router.get("/exposures/{id}")
def read_exposure(session: Reader, id: int) -> Exposure:
    return exposures.describe(session.history, session.history.get(entries.Exposure, id), max(id, session.state.size))


@router.get("/exposures/{id}/data", response_class=Response, responses={200: BINARY})
def release(session: Researcher, id: int) -> Response:
    """The deposited data, for a look that is on the record."""
    exposure = session.history.get(entries.Exposure, id).body
    log = session.history.holdouts[exposure.holdout]
    holdouts.require_viewer(log.sealing.body, session.caller.key.name)
    if not exposure.selection:
        raise ForbiddenError("A declared exposure releases nothing. Record a selection, and look.")
    if not log.deposit:
        raise NotFoundError(f"Holdout {exposure.holdout!r} has no deposited data.")
    digest = log.deposit.body.sha256
    data = checked(digest, session.project.log.stored([digest], "deposits")[0])
    return Response(data, media_type="application/octet-stream", headers={"Cache-Control": "no-store"})


@router.post("/exposures/{id}/results", responses=creates(Confirmation))
def conclude(session: Researcher, id: int, post: OutcomePost, response: Response) -> Confirmation:
    """Test the selected trials on the sealed dates. A look takes one result for each, covering its range."""
    decide = partial(holdouts.conclude, id, post, session.caller.key.name, session.project.log)
    state = session.record(response, decide).state
    return confirmation.of_look(state.history, id, state.size)
