"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from trialbook.errors import InvalidError, TrialbookError
from trialbook.schema.posts import blame, explain

MEDIA_TYPE = "application/problem+json"
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "2"}, 503: {"Retry-After": "1"}}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str = Field(description="The cause and the remedy.")
    field: str | None = None
    trial: str | None = None


RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"description": description, "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for status, description in (("4XX", "Refused. Nothing was written."), ("5XX", "Failed. It is safe to retry."))
}


def problem(status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **where: Any) -> Response:
    document = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail, **where)
    return Response(document.model_dump_json(exclude_none=True), status, headers or _HEADERS.get(status), MEDIA_TYPE)


def invalid(fault: Mapping[str, Any], body: Any = None) -> InvalidError:
    """A validation fault as an error that names the field, and the trial if it is in one."""
    where = [
        part for index, part in enumerate(fault["loc"]) if index or part not in ("body", "query", "path", "header")
    ]
    if len(where) > 1 and where[0] == "trials" and isinstance(where[1], int):
        trial = body["trials"][where[1]]
        key = trial.get("key") if isinstance(trial, dict) else None
        return blame(
            explain({**fault, "loc": where[2:]}), key[:200] if isinstance(key, str) else f"number {where[1] + 1}"
        )
    error = explain({**fault, "loc": where})
    return InvalidError(f"{error.field or 'The body'}: {error}", error.field)


async def _handle(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        detail = "There is no such route. /docs lists them." if error.status_code == 404 else f"{error.detail}."
        return problem(error.status_code, HTTPStatus(error.status_code).name.lower(), detail, error.headers)
    if isinstance(error, RequestValidationError):
        error = invalid(error.errors()[0], error.body)
    if not isinstance(error, TrialbookError):
        error = InvalidError("The connection closed before the body ended.")
    return problem(error.status, error.code, str(error), field=error.field, trial=error.trial)


def install(app: FastAPI) -> None:
    for kind in (TrialbookError, RequestValidationError, HTTPException, ClientDisconnect):
        app.add_exception_handler(kind, _handle)
