"""What every API route does first and last: authenticate, bound the body, and prove the log's consistency."""

import zlib
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic_core import from_json

from trialbook.errors import InvalidError, TooLargeError, VerificationError
from trialbook.record import limits
from trialbook.record.history import History
from trialbook.record.signed_notes import encode
from trialbook.schema import headers
from trialbook.schema.grants import is_grant
from trialbook.schema.replies import Recorded
from trialbook.server.api.grants import grantee
from trialbook.server.drafts import Plan, State
from trialbook.server.ledger import Caller, Ledger
from trialbook.server.previews import warning_header
from trialbook.server.project import Project, Written
from trialbook.server.store.directory import Role


@dataclass(frozen=True)
class Session:
    """A caller in a project, and the log as the request found it."""

    caller: Caller
    project: Project
    state: State
    request: Request

    @property
    def history(self) -> History:
        return self.state.history

    @property
    def latest(self) -> State:
        """With what has been written since, unless the mirror has had to start over."""
        return max(self.state, self.project.state, key=lambda state: state.size)

    def time(self, position: int) -> str:
        """The present, or for an earlier position, the last moment at which it was the newest."""
        return self.history.entries[position].time if position < self.state.size else self.project.clock()

    def record(self, response: Response, decide: Callable[[History], Plan], key: str | None = None) -> Written:
        """Write, and answer 201 if that added anything."""
        written = self.project.write(self.caller.key.name, decide, key)
        response.status_code = 201 if written.entries else 200
        if warnings := warning_header(written.state.history, written.entries):
            response.headers[headers.WARNINGS] = warnings
        return written


def creates(model: type) -> dict[int | str, dict[str, Any]]:
    """The documented replies of a route that uses `Session.record`."""
    return {200: {"description": "The log held this already."}, 201: {"description": "Recorded.", "model": model}}


def recorded(written: Written) -> Recorded:
    return Recorded(position=written.state.size, added=len(written.entries))


async def read_body(request: Request, limit: int) -> bytes:
    """The body, unpacked if it is gzip. Reading stops at the limit."""
    refusal = TooLargeError(f"This body may take {limit // 2**20} MiB, unpacked. Send it in several requests.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    chunks, size = [], 0
    async for chunk in request.stream():
        chunks.append(chunk)
        if (size := size + len(chunk)) > limit:
            raise refusal
    body = b"".join(chunks)
    if request.headers.get("content-encoding", "identity") != "identity":
        body = await run_in_threadpool(_gunzip, body, limit)
    if len(body) > limit:
        raise refusal
    return body


def _gunzip(body: bytes, limit: int) -> bytes:
    unpacker = zlib.decompressobj(31)
    try:
        unpacked = unpacker.decompress(body, limit + 1)
        if len(unpacked) > limit or (unpacker.eof and not unpacker.unused_data):
            return unpacked
    except zlib.error:
        pass
    raise InvalidError("The only Content-Encoding is gzip, and the body is not one whole gzip stream.")


def parse_json(body: bytes) -> Any:
    # A parsed item takes some thirty times the bytes of the shortest one, so bytes alone bound nothing.
    if body.count(b"{") + body.count(b"[") > limits.JSON_CONTAINERS or body.count(b",") > limits.JSON_ITEMS:
        raise TooLargeError(
            f"A JSON body holds at most {limits.JSON_ITEMS:,} items, {limits.JSON_CONTAINERS:,} of them objects "
            "and arrays. Send it in several requests, or as Arrow."
        )
    try:
        return from_json(body)
    except ValueError as error:
        raise InvalidError(f"The body is not JSON: {error}.") from None


class _ReadRequest(Request):
    """A request whose body has been read and parsed, as JSON whatever its stated type."""

    def __init__(self, request: Request, body: bytes, parsed: Any) -> None:
        others = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
        request.scope["headers"] = [*others, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._bytes, self._parsed = body, parsed

    async def body(self) -> bytes:
        return self._bytes

    async def json(self) -> Any:
        return self._parsed


class Guarded(APIRoute):
    """No body is read before its sender is known."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint = super().get_route_handler()

        async def handle(request: Request) -> Response:
            session = await run_in_threadpool(_admit, request)
            if self.body_field:
                body = await read_body(request, limits.JSON_BYTES)
                request = _ReadRequest(request, body, parse_json(body) if body else None)
            response = await endpoint(request)
            if session and (seen := request.headers.get(headers.EXTENDS)):
                state = session.latest
                proof = state.tree.consistency(_extends(state, seen), state.size)
                response.headers[headers.CHECKPOINT] = encode(session.project.checkpoint(state).encode())
                response.headers[headers.CONSISTENCY] = encode(b"".join(proof))
            return response

        return handle


def _admit(request: Request) -> Session | None:
    ledger: Ledger = request.app.state.ledger
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    secret = secret.strip() if scheme.lower() == "bearer" else ""
    caller = request.state.caller = grantee(ledger, secret, request) if is_grant(secret) else ledger.caller(secret)
    if "project" not in request.path_params:
        return None
    project = caller.project(request.path_params["project"])
    session = request.state.session = Session(caller, project, project.refresh(), request)
    if seen := request.headers.get(headers.EXTENDS):
        _extends(session.state, seen)
    return session


def _extends(state: State, seen: str) -> int:
    """The size of the client's checkpoint. Nothing is done for a client whose log this is not."""
    digits, _, root = seen.partition(" ")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 19):
        raise InvalidError(f"{headers.EXTENDS} is a checkpoint's size, a space and its root.")
    if (size := int(digits)) > state.size or encode(state.tree.root(size)) != root:
        raise VerificationError(
            f"The log, now of {state.size} entries, does not extend the checkpoint of {size} that this client "
            "kept: it was rolled back, as by restoring a backup, or rewritten."
        )
    return size


_BEARER = Depends(HTTPBearer(auto_error=False, description="A key from `trialbook keys create`."))


def _as(role: Role) -> Any:
    async def session(request: Request, project: Annotated[str, Path(examples=["default"])], _: Any = _BEARER) -> Any:
        request.state.caller.require(role)
        return request.state.session

    return Depends(session)


async def _caller(request: Request, _: Any = _BEARER) -> Any:
    return request.state.caller


async def _admin(caller: Annotated[Caller, Depends(_caller)]) -> Caller:
    caller.require("admin")
    return caller


Anyone = Annotated[Caller, Depends(_caller)]
Admin = Annotated[Caller, Depends(_admin)]
Reader = Annotated[Session, _as("reader")]
Researcher = Annotated[Session, _as("researcher")]
Steward = Annotated[Session, _as("steward")]
At = Annotated[int | None, Query(ge=0, description="Answer as of this position. By default the newest.")]
Offset = Annotated[int, Query(ge=0, le=limits.SPACE_SIZE)]
Limit = Annotated[int, Query(ge=1, le=10_000)]
IdempotencyKey = Annotated[str | None, Header(max_length=limits.NAME_LENGTH)]
