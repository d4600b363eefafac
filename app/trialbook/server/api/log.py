"""The log itself: checkpoints, entries, proofs and bundles."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse, StreamingResponse

from trialbook.analysis.report import listings
from trialbook.audit import bundle
from trialbook.errors import InvalidError
from trialbook.record.signed_notes import Verifier
from trialbook.schema.log import ConsistencyProof, InclusionProof, LogEntry, Witnessing
from trialbook.schema.replies import Page
from trialbook.server.api.access import At, Guarded, Limit, Offset, Reader, Session
from trialbook.server.api.holdouts import BINARY
from trialbook.server.report_cache import search_at
from trialbook.server.witnesses import vouching
from trialbook.server.witnesses.couriers import catch_up

router = APIRouter(route_class=Guarded, tags=["log"])
Size = Annotated[int | None, Query(ge=0, description="By default the log's size.")]


@router.get("/checkpoint", response_class=PlainTextResponse)
def read_checkpoint(session: Reader) -> str:
    """The log's size and root as a signed note. Keep it: a later log must extend it."""
    return session.project.published(session.state)


@router.get("/verifier-key", response_class=PlainTextResponse)
def read_verifier_key(session: Reader) -> str:
    """The public key, under the ledger's name. It is the same for every project."""
    return str(session.project.signer.verifier)


@router.get("/log-key", response_class=PlainTextResponse)
def read_log_key(session: Reader) -> str:
    """The same key under the name of this log's origin, as other C2SP software requires."""
    return str(Verifier(session.project.origin, session.project.signer.verifier.public))


@router.get("/witnessed")
def read_witnessed(session: Reader, position: At = None) -> Witnessing:
    """By when each witness had seen the entry at `position`."""
    return vouching.witnessed(session.project, session.state.position(position))


@router.get("/key-handovers")
def read_handovers(session: Reader) -> list[str]:
    """The notes in which each signing key vouched for the next, oldest first."""
    return [note for _, note in session.caller.ledger.directory.signers() if note]


@router.get("/entries")
def list_entries(session: Reader, position: At = None, offset: Offset = 0, limit: Limit = 100) -> Page[LogEntry]:
    """The entries after `offset`, each with the exact text that is hashed."""
    at = session.state.position(position)
    rows = session.project.log.entries(offset, min(offset + limit, at))
    return Page(position=at, total=at, offset=offset, items=[listings.log_entry(*row) for row in rows])


@router.get("/proofs/inclusion")
def prove_inclusion(session: Reader, position: Annotated[int, Query(ge=1)], size: Size = None) -> InclusionProof:
    """The RFC 6962 audit path of the entry at `position`, whose leaf index is one less."""
    tree, size = session.state.tree, _within(session, position, size, "position")
    return InclusionProof(
        position=position,
        size=size,
        leaf_hash=tree.leaf(position - 1).hex(),
        root=tree.root(size).hex(),
        proof=[node.hex() for node in tree.inclusion(position - 1, size)],
    )


@router.get("/proofs/consistency")
def prove_consistency(session: Reader, old: Annotated[int, Query(ge=0)], size: Size = None) -> ConsistencyProof:
    """The RFC 6962 proof that the log of `size` entries begins with the log of `old`."""
    tree, size = session.state.tree, _within(session, old, size, "old")
    proof = [node.hex() for node in tree.consistency(old, size)]
    return ConsistencyProof(old=old, size=size, old_root=tree.root(old).hex(), root=tree.root(size).hex(), proof=proof)


def _within(session: Session, lower: int, size: int | None, field: str) -> int:
    if lower > (size := session.state.position(size)):
        raise InvalidError(f"{field} is {lower}, past the size of {size}.", field)
    return size


@router.get("/bundle", response_class=StreamingResponse, responses={200: BINARY})
def export_bundle(session: Reader, search: str | None = None) -> StreamingResponse:
    """Every entry, with the series of one search's family or else of the whole project, and the cosignatures."""
    project, state = session.project, session.state
    if search is not None:
        search_at(state, search, state.size)
    catch_up([courier for courier in session.caller.ledger.couriers if courier.is_behind(project.name, state.size)])
    carried = vouching.for_bundle(project, state.size)
    rows = project.log.entries(0, state.size)
    return StreamingResponse(
        bundle.write(state.history, project.head(state), project.signer, search, rows, project.log.stored, carried),
        media_type="application/octet-stream",
        headers={"Content-Disposition": f'attachment; filename="{project.name}-{state.size}.bundle"'},
    )
