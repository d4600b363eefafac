"""What every page route does first and last: find who is signed in, and turn an error into a page."""

import logging
from collections.abc import Callable, Collection, Coroutine
from concurrent.futures import Future, wait
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from pydantic import BeforeValidator, NonNegativeInt
from starlette.background import BackgroundTask

from trialbook.analysis.report.chronicle import Marks
from trialbook.errors import NotFoundError, TrialbookError, UnauthenticatedError
from trialbook.schema.reports import Extra
from trialbook.server.api.access import Session
from trialbook.server.api.problems import invalid
from trialbook.server.ledger import Caller, Ledger
from trialbook.server.report_cache import Job
from trialbook.server.store.sessions import Sessions
from trialbook.server.web.charts.canvas import warm_up
from trialbook.server.web.rendering import error_page, path, render

SESSION_SECONDS = 12 * 3600
PATIENCE_SECONDS = 1.0
logger = logging.getLogger("trialbook.requests")
# A number as a person types it into a form: perhaps with commas, as the pages print it, or not at all.
Typed = Annotated[NonNegativeInt | None, BeforeValidator(lambda text: text.replace(",", "").strip() or None), Query()]


def sessions(ledger: Ledger) -> Sessions:
    return Sessions(ledger.database, timedelta(seconds=SESSION_SECONDS))


def cookie_name(ledger: Ledger) -> str:
    """Browsers share a host's cookies among its ports, so each ledger has its own. Its name outlasts its keys."""
    return f"trialbook_{sha256(ledger.signer.verifier.name.encode()).hexdigest()[:12]}"


def signed_in(request: Request) -> Caller:
    """Other ports of the host see the cookie too, so it is no key, and opens only the pages."""
    ledger: Ledger = request.app.state.ledger
    if not (key := sessions(ledger).key(request.cookies.get(cookie_name(ledger), ""))):
        raise UnauthenticatedError("Sign in to see this page.")
    caller = request.state.caller = Caller(ledger, key)
    return caller


@dataclass(frozen=True)
class Visit(Session):
    """A page shows the log as of position `at`."""

    request: Request
    at: int

    @property
    def is_past(self) -> bool:
        return self.at < self.state.size

    def url(self, *parts: object, **query: object) -> str:
        """A page of the project, at this one's position unless given another."""
        return path("projects", self.project.name, *parts, **{"position": self.at if self.is_past else None, **query})

    def here(self, **changes: object) -> str:
        """This page's address, with changes to its query."""
        return f"{self.request.scope['raw_path'].decode()}{path(**{**self.request.query_params, **changes})}"

    def require_recorded(self, what: str, position: int) -> None:
        if position > self.at:
            raise NotFoundError(f"{what} was recorded after position {self.at}.", "position")

    def judge(self, search: str, include: Collection[Extra] = ()) -> Job:
        return self.caller.ledger.reports.start(self.project, self.state, search, self.at, include)

    def page(self, template: str, pending: bool = False, **context: Any) -> Response:
        """A page with work pending reloads, pinned to its position so that new trials do not restart the work."""
        marks = Marks.of(self.history, self.at, self.time(self.at))
        response = render(template, visit=self, project=self.project.name, at=self.at, marks=marks, **context)
        response.background = BackgroundTask(warm_up)
        if pending:
            response.headers["Refresh"] = f"2; url={self.here(position=self.at)}"
        return response

    def progress(self, search: str, job: Job) -> Response:
        return self.page("progress", pending=True, name=search, progress=job.progress)


def finished(future: Future[Any]) -> bool:
    """Waits a moment, so that a small search needs no progress page."""
    return not wait([future], PATIENCE_SECONDS).not_done


def _visit(request: Request, project: str, position: Typed = None) -> Visit:
    caller = signed_in(request)
    caller.require("reader")
    found = caller.project(project)
    state = found.refresh()
    return Visit(caller, found, state, request, state.position(position))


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
            return error_page(status, message, project=_own_project(request))

        return handle


def _own_project(request: Request) -> str | None:
    """Where an error page leads: to the project that was asked for if the key reaches it, and else to the key's."""
    caller: Caller | None = getattr(request.state, "caller", None)
    asked = request.path_params.get("project")
    return (caller.key.project or (asked if asked in caller.ledger.projects else None)) if caller else None
