"""Mounting the pages, their assets and the API's documentation."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException

from trialbook.errors import NotFoundError
from trialbook.server.web import datasets, log, overview, records, search, sign_in
from trialbook.server.web.rendering import PAGE_POLICY, STATIC, error_page, render
from trialbook.server.web.visits import Paged

router = APIRouter(route_class=Paged)
_SWAGGER = Path(str(files("fastapi_offline") / "static"))
_ASSETS = {it.name: it for it in (*STATIC.iterdir(), _SWAGGER / "swagger-ui-bundle.js", _SWAGGER / "swagger-ui.css")}


@router.get("/static/{name}")
def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise NotFoundError("There is no such file.")
    return FileResponse(_ASSETS[name], headers={"Cache-Control": "max-age=3600"})


@router.get("/docs")
def api_documentation() -> Response:
    return render("docs", policy=f"{PAGE_POLICY}; script-src 'self'; connect-src 'self'")


def install(app: FastAPI) -> None:
    """After the API's error handlers, which it leaves in charge of all but a browser's wrong addresses."""
    app.include_router(search.api, prefix="/v1/projects/{project}")
    for module in (overview, search, records, datasets, log):
        app.include_router(module.router, prefix="/projects/{project}", include_in_schema=False)
    for outer in (sign_in.router, router):
        app.include_router(outer, include_in_schema=False)
    as_problem: Any = app.exception_handlers[HTTPException]

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Any:
        address, browsing = request.scope["path"], "text/html" in request.headers.get("accept", "")
        if not (address.startswith("/projects/") or (browsing and not address.startswith("/v1/"))):
            return await as_problem(request, error)
        missing = error.status_code == 404
        page = error_page(error.status_code, "There is no such page." if missing else "Pages only read the ledger.")
        page.headers.update(error.headers or {})
        return page
