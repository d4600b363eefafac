"""What every page route does first and last: find who is signed in, and turn an error into a page."""

import logging
from collections.abc import Callable, Collection, Coroutine
from concurrent.futures import wait
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from starlette.background import BackgroundTask

from trialbook.errors import TrialbookError, UnauthenticatedError
from trialbook.schema.reports import Extra
from trialbook.server.api.access import Session
from trialbook.server.api.problems import invalid
from trialbook.server.ledger import Caller, Ledger
from trialbook.server.report_cache import Job
from trialbook.server.store.sessions import Sessions
from trialbook.server.web.charts.canvas import warm_up
from trialbook.server.web.rendering import error_page, path, render

COOKIE = "trialbook_pages"
SESSION_SECONDS = 12 * 3600
PATIENCE_SECONDS = 1.0
logger = logging.getLogger("trialbook.requests")


def sessions(ledger: Ledger) -> Sessions:
    return Sessions(ledger.database, timedelta(seconds=SESSION_SECONDS))


def signed_in(request: Request) -> Caller:
    """Browsers send a host's cookies to all its ports, so the cookie is no key, and opens only the pages."""
    ledger: Ledger = request.app.state.ledger
    if not (key := sessions(ledger).key(request.cookies.get(COOKIE, ""))):
        raise UnauthenticatedError("Sign in to see this page.")
    caller = request.state.caller = Caller(ledger, key)
    return caller


@dataclass(frozen=True)
class Visit(Session):
    request: Request

    @cached_property
    def projects(self) -> list[str]:
        return self.caller.projects()

    def url(self, *parts: object, **query: object) -> str:
        return path("projects", self.project.name, *parts, **query)

    def here(self, **changes: object) -> str:
        """This page's address, with changes to its query."""
        return f"{self.request.scope['raw_path'].decode()}{path(**{**self.request.query_params, **changes})}"

    def judge(self, search: str, position: int, include: Collection[Extra] = ()) -> Job:
        return self.caller.ledger.reports.start(self.project, self.state, search, position, include)

    def page(self, template: str, pending_at: int | None = None, **context: Any) -> Response:
        """A page with work pending reloads, pinned to its position so that new trials do not restart the work."""
        response = render(template, visit=self, **context)
        response.background = BackgroundTask(warm_up)
        if pending_at is not None:
            response.headers["Refresh"] = f"2; url={self.here(position=pending_at)}"
        return response


def finished(*jobs: Job) -> bool:
    """Waits a moment, so that a small search needs no progress page."""
    return not wait([job.future for job in jobs], PATIENCE_SECONDS).not_done


def _visit(request: Request, project: str) -> Visit:
    caller = signed_in(request)
    caller.require("reader")
    found = caller.project(project)
    visit = request.state.visit = Visit(caller, found, found.refresh(), request)
    return visit


Visitor = Annotated[Visit, Depends(_visit)]


class Paged(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                return await endpoint(request)
            except UnauthenticatedError:
                wanted = f"{request.scope['raw_path'].decode()}?{request.scope['query_string'].decode()}"
                return RedirectResponse(path("sign-in", next=wanted.rstrip("?")), 303)
            except RequestValidationError as error:
                status, message = 422, str(invalid(error.errors()[0]))
            except TrialbookError as error:
                status, message = error.status, str(error)
            except Exception:
                logger.exception("request failed")
                status, message = 500, "The server failed. Its log has the place."
            # With the database away, even the page's frame cannot be filled in.
            visit = getattr(request.state, "visit", None) if status < 500 else None
            return error_page(status, message, visit=visit)

        return handle
