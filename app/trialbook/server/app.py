"""The ASGI application."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from prometheus_client import CollectorRegistry

from trialbook.schema.posts import TrialsPost
from trialbook.server.api import (
    admin,
    claims,
    datasets,
    examples,
    forward,
    health,
    holdouts,
    log,
    overview,
    placebos,
    problems,
    reports,
    rulings,
    searches,
    trials,
)
from trialbook.server.ledger import Ledger
from trialbook.server.monitoring import Monitored
from trialbook.server.web import site

_DESCRIPTION = (
    "An append-only record of a research search, and the judge of its winner. "
    "Every write can be retried safely, and a refused request writes nothing."
)


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds the JSON form of trials, which their route parses by itself since it also takes Arrow, and examples."""
        document, schema = (
            super().openapi(),
            TrialsPost.model_json_schema(ref_template="#/components/schemas/{model}"),
        )
        for name, part in {**schema.pop("$defs"), "TrialsPost": schema}.items():
            document["components"]["schemas"].setdefault(name, part)
        examples.add_to(document)
        return document


def create_app(ledger: Ledger) -> FastAPI:
    app = _Application(
        title="trialbook",
        version=version("trialbook"),
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses=problems.RESPONSES,
        # FastAPI would hand refused input and exceptions' text to any OpenTelemetry exporter in the process.
        telemetry={"logs": False, "tracing": False, "metrics": False, "auto_configure": False},
    )
    app.state.ledger, app.state.registry = ledger, CollectorRegistry()
    for module in (trials, reports, overview, searches, datasets, holdouts, forward, placebos, claims, rulings, log):
        app.include_router(module.router, prefix="/v1/projects/{project}")
    app.include_router(admin.router, prefix="/v1")
    app.include_router(health.public)
    app.include_router(health.router)
    problems.install(app)
    site.install(app)
    app.add_middleware(Monitored, registry=app.state.registry)
    return app
