"""Posting trials, as JSON or Arrow, and reading one's series back."""

from itertools import takewhile
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ValidationError

from trialbook.analysis.family.attempts import is_superseded
from trialbook.analysis.holdouts import exposures
from trialbook.analysis.report.listings import trial_series
from trialbook.record import limits
from trialbook.record.entries import Entry, Trial
from trialbook.record.history import SearchLog, upto
from trialbook.schema import arrow
from trialbook.schema.listings import RecordedTrials, TrialSeries
from trialbook.schema.posts import Posted, TrialsPost
from trialbook.server.api.access import Guarded, Reader, Researcher, Session, creates, parse_json, read_body
from trialbook.server.api.problems import invalid
from trialbook.server.writes.trials import Recording

router = APIRouter(route_class=Guarded, tags=["trials"])
_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"$ref": "#/components/schemas/TrialsPost"}},
        arrow.MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}},
    },
}


@router.post("/searches/{name}/trials", responses=creates(RecordedTrials), openapi_extra={"requestBody": _BODY})
async def post_trials(
    session: Researcher,
    name: str,
    request: Request,
    response: Response,
    next_attempt: Annotated[bool, Query(description="Record other content as a new attempt, not 409.")] = False,
) -> RecordedTrials:
    """Record trials, all or nothing. Posting the same again changes nothing."""
    is_arrow = request.headers.get("content-type", "").startswith("application/vnd.apache.arrow")
    body = await read_body(request, limits.ARROW_BYTES if is_arrow else limits.JSON_BYTES)
    decode = arrow.decode if is_arrow else _from_json
    blobs, shelf = session.project.log, session.caller.ledger.reports.workings
    return await run_in_threadpool(
        lambda: _record(session, Recording(name, decode(body), blobs, next_attempt, shelf), response)
    )


def _from_json(body: bytes) -> list[Posted]:
    parsed = parse_json(body)
    try:
        return TrialsPost.model_validate(parsed).checked()
    except ValidationError as error:
        raise invalid(error.errors()[0], parsed) from None


def _record(session: Session, recording: Recording, response: Response) -> RecordedTrials:
    written = session.record(response, recording.decide)
    history, size = written.state.history, written.state.size
    log = history.searches[recording.search]
    sealed = [holdout.sealing.body for holdout in history.sealed(log.dataset, size)]
    # From the log and not from the request, so that a retry names the same leaks.
    posted = dict.fromkeys((trial.key, trial.attempt) for trial in recording.recorded if sealed)
    steps = [step for key, attempt in posted for step in _steps(log, key, attempt, size)]
    return RecordedTrials(
        position=size,
        added=len(written.entries),
        attempts=[trial.attempt for trial in recording.recorded],
        superseded=_superseded(log, recording.recorded, size),
        leaks=[leak for holdout in sealed for leak in exposures.leaks_of(history, holdout, size).among(steps)],
        sealed=[holdout.name for holdout in sealed],
    )


def _steps(log: SearchLog, key: str, attempt: int, position: int) -> list[Entry[Trial]]:
    """An attempt's entries, but of its extensions only the latest: the earlier ones' leaks have been told."""
    steps = upto(log.by_key[key], position)
    first = takewhile(lambda step: not step.body.joined, (step for step in steps if step.body.attempt == attempt))
    latest = next(step for step in reversed(steps) if step.body.attempt == attempt)
    return [*first, *[latest] * bool(latest.body.joined)]


def _superseded(log: SearchLog, recorded: list[Trial], position: int) -> list[str]:
    """An old result again changes nothing, which someone who has just undone a change would not expect."""
    latest = {trial.key: trial for trial in recorded}
    older = (trial for trial in latest.values() if trial.attempt != log.by_key[trial.key][-1].body.attempt)
    return [trial.key for trial in older if trial.has_result and is_superseded(log, trial.key, trial.attempt, position)]


@router.get("/trials/{id}/series")
def read_series(session: Reader, id: int) -> TrialSeries:
    """An attempt's series as it was posted, with its extensions."""
    return trial_series(session.history, id, session.state.size, session.project.log)
