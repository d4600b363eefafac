"""Before and after a mistake: what trials would cost, and a steward's ruling."""

from functools import partial

from fastapi import APIRouter, Response

from trialbook.record.rulings import RulingFacts
from trialbook.schema.previews import Preview, PreviewPost
from trialbook.schema.replies import Recorded
from trialbook.server import previews
from trialbook.server.api.access import Guarded, Researcher, Steward, creates, recorded
from trialbook.server.writes import rulings

router = APIRouter(route_class=Guarded, tags=["rulings"])


@router.post("/previews")
def preview(session: Researcher, post: PreviewPost) -> Preview:
    """Say whether some trials would merge datasets or void a holdout. Nothing is written."""
    return previews.preview(post, session.history, session.project.clock())


@router.post("/rulings", responses=creates(Recorded))
def rule(session: Steward, post: RulingFacts, response: Response) -> Recorded:
    """Set aside a link made by a retracted series, or a holdout's possible leaks. Affected reports say so."""
    return recorded(session.record(response, partial(rulings.rule, post)))
