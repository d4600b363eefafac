"""All of a project's holdouts and claims, and the pages of one holdout and of one forward test."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Response

from trialbook.analysis.claims import register
from trialbook.analysis.forward.paths import path_of
from trialbook.analysis.holdouts import exposures
from trialbook.analysis.holdouts.findings import findings
from trialbook.analysis.report import chronicle, listings
from trialbook.record.history import find, upto
from trialbook.schema.forward import ForwardHistory
from trialbook.schema.log import Witnessing
from trialbook.schema.replies import Unavailable
from trialbook.server.api.access import Offset, Session
from trialbook.server.web.charts import forward
from trialbook.server.web.charts.canvas import Chart
from trialbook.server.web.files import witnessing
from trialbook.server.web.visits import Paged, Visitor

router = APIRouter(route_class=Paged)
PER_PAGE = 50


@router.get("/claims")
def claims_page(visit: Visitor, state: Annotated[str, Query()] = "", offset: Offset = 0) -> Response:
    claims = register.claims(visit.history, visit.at)[::-1]
    shown = [claim for claim in claims if state in ("", claim.state)]
    return visit.page(
        "claims",
        page=listings.page(shown, lambda claim: claim, visit.at, offset, PER_PAGE),
        per_page=PER_PAGE,
        state=state,
        states=sorted({claim.state for claim in claims}),
        holdouts=exposures.of_project(visit.history, visit.at),
    )


@router.get("/holdouts/{name}")
def holdout_page(visit: Visitor, name: str) -> Response:
    history, at, log = visit.history, visit.at, find("holdout", name, visit.history.holdouts)
    visit.require_recorded(f"Holdout {name!r}", log.sealing.position)
    holdout = exposures.status(history, log, at)
    seen = {exposure.id for exposure in holdout.exposures}
    rulings = (ruling for ruling in upto(history.rulings, at) if ruling.body.holdout == name)
    others = (log.sealing, log.deposit, *map(history.outcomes.get, seen), *rulings)
    positions = sorted({*seen, *(entry.position for entry in others if entry and entry.position <= at)})
    return visit.page(
        "holdout",
        holdout=holdout,
        claims=[claim for claim in register.claims(history, at) if claim.holdout == name],
        findings=list(findings([holdout])),
        lines=chronicle.lines(history, (history.entries[position - 1] for position in positions), at),
    )


@dataclass(frozen=True)
class Followed:
    """A forward test as a page or a file shows it."""

    path: ForwardHistory
    charts: dict[str, Chart | Unavailable]
    witnessing: Witnessing | None


def followed(session: Session, id: int, at: int) -> Followed:
    path = path_of(session.history, session.history.forward_test(id), at, session.time(at), session.project.log)
    return Followed(path, forward.charts_of(path), witnessing(session, id))


@router.get("/forward-tests/{id}")
def forward_page(visit: Visitor, id: int) -> Response:
    visit.require_recorded(f"Forward test {id}", visit.history.forward_test(id).id)
    return visit.page("forward", followed=followed(visit, id, visit.at))
