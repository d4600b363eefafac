"""A witness over HTTP."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from trialbook import listening
from trialbook.errors import SetupError
from trialbook.record.signed_notes import Verifier
from trialbook.record.witness_protocol import ADD_CHECKPOINT, MESSAGE_BYTES
from trialbook.witness import memory
from trialbook.witness.cosigning import Witness

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    url: str
    key: str
    stopped: threading.Event


async def _add_checkpoint(request: Request) -> Response:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MESSAGE_BYTES:
            refusal = f"A request takes at most {MESSAGE_BYTES:,} bytes.\n"
            return PlainTextResponse(refusal, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    answer = await run_in_threadpool(request.app.state.witness.add_checkpoint, bytes(body))
    return Response(answer.text, answer.status, {"Content-Type": answer.media_type})


def _latest(request: Request) -> Response:
    """The last checkpoint cosigned, by the SHA-256 of its origin."""
    hashed = request.path_params["hashed"]
    if re.fullmatch("[0-9a-f]{64}", hashed) and (note := request.app.state.witness.memory.note(hashed)):
        return PlainTextResponse(note)
    return PlainTextResponse("This witness has cosigned nothing of that log.\n", HTTPStatus.NOT_FOUND)


def _unavailable(_: Request, error: Exception) -> Response:
    logger.error("Nothing was cosigned: %s", str(error) or "the sender left.")
    return PlainTextResponse("The witness cannot use its folder.\n", HTTPStatus.SERVICE_UNAVAILABLE)


@contextmanager
def running(
    folder: Path,
    keys: Sequence[Verifier],
    name: str | None = None,
    host: str = "127.0.0.1",
    port: int = 0,
    clock: Callable[[], float] = time.time,
) -> Iterator[Service]:
    """Witness the logs of these keys from a thread, until the block ends. Port 0 takes a free one."""
    app = Starlette(
        routes=[Route(ADD_CHECKPOINT, _add_checkpoint, methods=["POST"]), Route("/{hashed}/checkpoint", _latest)],
        exception_handlers=dict.fromkeys((OSError, SetupError, ClientDisconnect), _unavailable),
    )
    with listening.listen(host, port) as listener, memory.opened(folder, name) as remembered:
        app.state.witness = Witness(remembered, keys, clock)
        with listening.answering(app, listener) as stopped:
            yield Service(listening.address(listener), str(remembered.cosigner.verifier), stopped)
