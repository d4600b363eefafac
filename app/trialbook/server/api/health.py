"""Liveness, readiness and metrics."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from trialbook.server.api.access import Anyone, Guarded
from trialbook.server.witnesses.metrics import measure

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
    """Prometheus metrics, with the size of each log that the key reaches, and how far its witnesses are behind."""
    sizes = {name: size for name, size in caller.ledger.directory.sizes().items() if caller.reaches(name)}
    logs = CollectorRegistry()
    entries = Gauge("trialbook_log_entries", "Entries in a project's log.", ["project"], registry=logs)
    for name, size in sizes.items():
        entries.labels(name).set(size)
    measure(caller.ledger.couriers, sizes, logs)
    text = generate_latest(request.app.state.registry) + generate_latest(logs)
    return PlainTextResponse(text, media_type=CONTENT_TYPE_LATEST)
