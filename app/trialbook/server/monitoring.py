"""One JSON line and one metric for each request. Neither holds a header, a body or an exception's text."""

import json
import logging
import threading
import time
import traceback
import warnings
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trialbook.record import stamps
from trialbook.server.api.problems import problem

logger = logging.getLogger("trialbook.requests")
_STANDARD = {*logging.makeLogRecord({}).__dict__, "message", "asctime"}
_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE")


class JsonLines(logging.Formatter):
    """An exception is logged as its type and place, because its text may quote what was posted.

    Libraries put that text in their messages too, so of theirs only the template's first line is kept.
    """

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {"time": stamps.now(), "level": record.levelname.lower()}
        if record.name.startswith("trialbook."):
            extras = {name: value for name, value in record.__dict__.items() if name not in _STANDARD}
            line |= {"event": record.getMessage(), **extras}
        else:
            template = record.msg if isinstance(record.msg, str) else type(record.msg).__name__
            line |= {"event": template.partition("\n")[0], "logger": record.name}
        if record.exc_info and record.exc_info[0]:
            frames = traceback.extract_tb(record.exc_info[2])
            places = [f"{frame.filename}:{frame.lineno}" for frame in frames[-8:]]
            line |= {"error": record.exc_info[0].__name__, "at": places}
        return json.dumps(line, default=str)


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("trialbook").setLevel(logging.INFO)
    threading.excepthook = lambda failure: logger.error("thread failed", exc_info=failure.exc_value)
    warnings.showwarning = lambda _, kind, file, line, *rest: logger.warning(
        "warning", extra={"error": kind.__name__, "at": [f"{file}:{line}"]}
    )


class Monitored:
    """The outermost layer: it also turns an unexpected exception into a plain 500."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self.app = app
        ProcessCollector(registry=registry)
        labels = ("method", "route", "status")
        self.seconds = Histogram("trialbook_request_seconds", "Time to answer a request.", labels, registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began, status = time.perf_counter(), 0

        async def watch(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-content-type-options", b"nosniff")]
            await send(message)

        try:
            await self.app(scope, receive, watch)
        except Exception:
            logger.exception("request failed")
            if not status:
                await problem(500, "error", "The server failed. Its log has the place.")(scope, receive, watch)
        finally:
            self._note(scope, status, time.perf_counter() - began)

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        route, caller = getattr(scope.get("endpoint"), "__name__", "none"), scope.get("state", {}).get("caller")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self.seconds.labels(method, route, status).observe(seconds)
        facts = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 1)}
        logger.info("request", extra={**facts, "author": caller.key.name if caller else None})
