"""The application: its routes, and its errors in our shape."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from orchestrator.api import (
    backup_routes,
    box_routes,
    data_routes,
    file_routes,
    publish_routes,
    routes,
    settings_routes,
    turn_routes,
    watch_routes,
)
from orchestrator.api.answers import Failure, failure
from orchestrator.base.errors import Code, TentError, internal_error
from orchestrator.base.home import Home
from orchestrator.workspaces.workspaces import Workspaces

_SEE_OPENAPI = "/v1/openapi.json describes the routes."


def make_app(workspaces: Workspaces, home: Home) -> FastAPI:
    app = FastAPI(
        title="Tentbox",
        version=version("tentbox"),
        openapi_url="/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.state.workspaces, app.state.home = workspaces, home
    for module in (
        routes,
        file_routes,
        settings_routes,
        data_routes,
        turn_routes,
        publish_routes,
        backup_routes,
        box_routes,
        watch_routes,
    ):
        app.include_router(module.router, prefix="/v1", responses={"default": {"model": Failure}})
    app.include_router(watch_routes.unversioned)
    for kind in (TentError, RequestValidationError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _on_error)
    return app


async def _on_error(request: Request, error: Exception) -> Response:
    match error:
        case TentError():
            return failure(error)
        case RequestValidationError():
            causes = (f"{'.'.join(map(str, e['loc'])):.80}: {e['msg']}" for e in error.errors()[:5])
            return failure(TentError(Code.BAD_INPUT, "; ".join(causes), _SEE_OPENAPI))
        case HTTPException():
            codes = {404: Code.NOT_FOUND, 408: Code.OUT_OF_TIME, 413: Code.TOO_LARGE}
            code = codes.get(error.status_code, Code.BAD_INPUT)
            message = f"{request.method} {request.url.path:.200}: {error.detail}."
            return failure(TentError(code, message, _SEE_OPENAPI), error.status_code)
        case ClientDisconnect():
            return failure(
                TentError(Code.BAD_INPUT, "The request was cut short.", "Send it again.")
            )
    return failure(internal_error())  # Starlette raises it again, for Hypercorn to log
