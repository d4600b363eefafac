"""Liveness, readiness and metrics."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from trialbook.server.api.access import Anyone, Guarded

public = APIRouter(tags=["operations"])
router = APIRouter(route_class=Guarded, tags=["operations"])


@public.get("/healthz")
async def alive() -> dict[str, str]:
    """The process answers. It needs no key."""
    return {"status": "ok"}


@public.get("/readyz")
def ready(request: Request) -> dict[str, str]:
    """The database answers too, or else 503. It needs no key."""
    request.app.state.ledger.directory.key("")
    return {"status": "ready"}


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(caller: Anyone, request: Request) -> PlainTextResponse:
    """Prometheus metrics, with the size of each log that the key reaches."""
    sizes = CollectorRegistry()
    entries = Gauge("trialbook_log_entries", "Entries in a project's log.", ["project"], registry=sizes)
    for name, size in caller.ledger.directory.sizes().items():
        if caller.reaches(name):
            entries.labels(name).set(size)
    text = generate_latest(request.app.state.registry) + generate_latest(sizes)
    return PlainTextResponse(text, media_type=CONTENT_TYPE_LATEST)
