"""Pages as self-contained files, which say where they come from."""

from dataclasses import replace
from typing import Any
from urllib.parse import quote

from fastapi import Response

from trialbook.analysis.report.chronicle import Marks
from trialbook.schema.log import Witnessing
from trialbook.server.api.access import Session
from trialbook.server.web.rendering import FILE_POLICY, render
from trialbook.server.witnesses.vouching import witnessed


def standalone(session: Session, template: str, at: int, **context: Any) -> Response:
    return render(
        template,
        policy=FILE_POLICY,
        standalone=True,
        project=session.project.name,
        at=at,
        marks=Marks.of(session.history, at, session.time(at)),
        time=session.history.entries[at - 1].time if at else None,
        checkpoint=checkpoint_at(session, at),
        verifier=session.project.signer.verifier,
        witnessing=witnessing(session, at),
        **context,
    )


def checkpoint_at(session: Session, at: int) -> str:
    return session.project.published(replace(session.state, size=at))


def witnessing(session: Session, position: int) -> Witnessing | None:
    """None if no witness has seen the entry, and the ledger lists none that could."""
    seen = witnessed(session.project, position)
    return seen if seen.witnesses or session.caller.ledger.couriers else None


def saved_as(response: Response, name: str) -> Response:
    response.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return response
