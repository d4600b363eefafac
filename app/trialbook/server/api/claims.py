"""The project's claims, the plan for the next, and the gate that reads them."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from trialbook.analysis.claims import gate, plans, register
from trialbook.analysis.report import listings
from trialbook.analysis.report.assembly import report_of
from trialbook.analysis.report.description import Description
from trialbook.errors import InvalidError
from trialbook.schema.claims import Claim, Plan, Side
from trialbook.schema.gate import Gate, Requirement
from trialbook.schema.replies import Page
from trialbook.schema.reports import Selection
from trialbook.server.api import selecting
from trialbook.server.api.access import At, Guarded, Limit, Offset, Reader
from trialbook.server.api.reports import answer
from trialbook.server.api.waiting import PENDING, Prefer, described

router = APIRouter(route_class=Guarded, tags=["claims"])
# Far beyond any real Sharpe ratio or record, and small enough for the arithmetic.
LARGEST = 1e6


@router.get("/claims")
def list_claims(
    session: Reader, position: At = None, search: str | None = None, offset: Offset = 0, limit: Limit = 100
) -> Page[Claim]:
    """Every look and forward test of every pick, in the order that they were opened."""
    at = session.state.position(position)
    claims = [claim for claim in register.claims(session.history, at) if search in (None, claim.search)]
    return listings.page(claims, lambda claim: claim, at, offset, limit)


@router.get("/searches/{name}/plan", response_model=Plan, responses=PENDING)
async def read_plan(
    session: Reader,
    name: str,
    request: Request,
    annual_sharpe: Annotated[
        float | None, Query(ge=-LARGEST, le=LARGEST, description="By default the winner's, net of selection.")
    ] = None,
    years: Annotated[
        float | None, Query(gt=0, le=LARGEST, description="Plan a holdout that is not sealed yet.")
    ] = None,
    position: At = None,
    prefer: Prefer = "",
) -> Plan | Response:
    """What the next unspent holdout can show. Asking spends nothing."""

    def show(description: Description, at: int) -> Plan:
        report, picks = report_of(description, at), description.judgement.picks
        return plans.of_search(session.history, report, picks, session.project.log, annual_sharpe, years)

    return await answer(request, name, position, show)


@router.get("/selections/{id}/gate")
async def read_gate(
    session: Reader,
    id: int,
    require: Annotated[Requirement, Query(description="The least verdict that passes.")] = "confirmed",
    max_alpha: Annotated[float, Query(gt=0, le=0.5, description="The loosest test that passes.")] = 0.05,
    side: Annotated[Side | None, Query(description="`less` accepts a two-sided winner that loses.")] = None,
) -> Gate:
    """Whether a selection may be deployed, on all that is known now, and why."""
    selection, terms = await selecting.read(session, id), gate.Terms(require, max_alpha, side)
    at, now = max(id, session.state.size), None
    if gate.needs_report(selection, terms):
        now = await run_in_threadpool(report_of, await _described_again(session, selection, at), at)
    return await run_in_threadpool(gate.decide, session.history, selection, now, terms, at, session.project.clock())


async def _described_again(session: Reader, selection: Selection, position: int) -> Description:
    """With the same manual choice, so long as that trial can still win."""
    try:
        return await described(session, selection.search, position, manual=selection.manual)
    except InvalidError:
        return await described(session, selection.search, position)
