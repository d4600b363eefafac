"""Mounting the pages, their assets and the API's documentation."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from starlette.exceptions import HTTPException

from trialbook.errors import NotFoundError
from trialbook.server.web import claims, datasets, log, overview, records, search, sign_in
from trialbook.server.web.rendering import PAGE_POLICY, STATIC, error_page, path, render
from trialbook.server.web.visits import Paged

router = APIRouter(route_class=Paged)
_SWAGGER = Path(str(files("fastapi_offline") / "static"))
_ASSETS = {
    file.name: file for file in (*STATIC.iterdir(), _SWAGGER / "swagger-ui-bundle.js", _SWAGGER / "swagger-ui.css")
}


@router.get("/static/{name}")
def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise NotFoundError("There is no such file.")
    return FileResponse(_ASSETS[name], headers={"Cache-Control": "max-age=3600"})


@router.get("/docs")
def api_documentation(project: str = "default") -> Response:
    """`project` is the one that its examples and its links are for."""
    return render("docs", project=project, policy=f"{PAGE_POLICY}; script-src 'self'; connect-src 'self'")


def install(app: FastAPI) -> None:
    """After the API's error handlers, which it leaves in charge of all but a browser's wrong addresses."""
    for saved in (search.api, overview.api):
        app.include_router(saved, prefix="/v1/projects/{project}")
    for module in (overview, search, records, claims, datasets, log):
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
        if missing and address.endswith("/"):
            # One slash at the start, since two would name another host.
            trimmed = "/" + request.scope["raw_path"].decode().strip("/\\")
            return RedirectResponse(trimmed + path(**request.query_params), 308)
        page = error_page(error.status_code, "There is no such page." if missing else "Pages only read the ledger.")
        page.headers.update(error.headers or {})
        return page
