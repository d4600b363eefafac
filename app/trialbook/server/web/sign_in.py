"""Signing in and out."""

import re
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from trialbook.errors import ForbiddenError, UnauthenticatedError
from trialbook.server.api.access import read_body
from trialbook.server.web.rendering import path, render
from trialbook.server.web.visits import SESSION_SECONDS, Paged, cookie_name, sessions, signed_in

router = APIRouter(route_class=Paged)
_FORM_BYTES = 2**20


async def _form(request: Request) -> dict[str, str]:
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise ForbiddenError("Another site sent this form. Use the ledger's own page.")
    return dict(parse_qsl((await read_body(request, _FORM_BYTES)).decode(errors="replace")))


Form = Annotated[dict[str, str], Depends(_form)]


def _end_session(request: Request) -> None:
    ledger = request.app.state.ledger
    if token := request.cookies.get(cookie_name(ledger)):
        sessions(ledger).end(token)


@router.get("/")
def home(request: Request) -> Response:
    return RedirectResponse(path("projects", signed_in(request).key.project or "default"), 303)


@router.get("/sign-in")
def sign_in_page(next: str = "/") -> Response:
    return render("sign_in", next=next, refused=False)


@router.post("/sign-in")
def sign_in(request: Request, form: Form) -> Response:
    ledger, secret, wanted = request.app.state.ledger, form.get("key", "").strip(), form.get("next", "")
    try:
        caller = request.state.caller = ledger.caller(secret)
    except UnauthenticatedError:
        return render("sign_in", 401, next=wanted, refused=True)
    response = RedirectResponse(wanted if re.fullmatch(r"/projects/[!-~]+", wanted) else "/", 303)
    _end_session(request)  # The browser is about to forget it, and could never sign it out.
    cookie, secure = sessions(ledger).begin(caller.key), request.url.scheme == "https"
    response.set_cookie(cookie_name(ledger), cookie, SESSION_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


@router.post("/sign-out", dependencies=[Depends(_form)])
def sign_out(request: Request) -> Response:
    _end_session(request)
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(cookie_name(request.app.state.ledger), httponly=True)
    return response
