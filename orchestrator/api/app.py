"""The application: its routes, and its errors in our shape."""

import functools
from importlib.metadata import version

import trio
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
from orchestrator.api.openapi import Responses, describe
from orchestrator.base.errors import Code, TentError, internal_error
from orchestrator.base.text import misfits
from orchestrator.boxes.host import Host
from orchestrator.workspaces.workspaces import Workspaces

_FAILURES: Responses = {
    401: {"model": Failure, "description": "No key, or a wrong one: T3102."},
    403: {"model": Failure, "description": "The caller may not, as in T3101."},
    "default": {"model": Failure, "description": "A failure, with its code, cause and fix."},
}
_SEE_OPENAPI = "/v1/openapi.json describes the routes."


def make_app(workspaces: Workspaces, host: Host) -> FastAPI:
    app = FastAPI(
        title="Tentbox",
        version=version("tentbox"),
        description="Builds, serves and publishes web projects that nobody trusts.",
        openapi_url=None,
    )
    app.state.workspaces, app.state.host = workspaces, host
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
        app.include_router(module.router, prefix="/v1", responses=_FAILURES)
    app.include_router(watch_routes.unversioned, responses=_FAILURES)
    description = functools.cache(functools.partial(describe, app))

    @app.get("/v1/openapi.json", include_in_schema=False)
    async def openapi() -> Response:
        return Response(await trio.to_thread.run_sync(description), media_type="application/json")

    for kind in (TentError, RequestValidationError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _on_error)
    return app


async def _on_error(request: Request, error: Exception) -> Response:
    match error:
        case TentError():
            return failure(error)
        case RequestValidationError(body=bytes()):
            fix = "Send it with `Content-Type: application/json`."
            return failure(TentError(Code.BAD_INPUT, "The body is not marked as JSON.", fix))
        case RequestValidationError():
            return failure(TentError(Code.BAD_INPUT, misfits(error.errors()), _SEE_OPENAPI))
        case HTTPException():
            codes = {
                404: Code.NOT_FOUND,
                408: Code.OUT_OF_TIME,
                413: Code.TOO_LARGE,
                429: Code.OVER_LIMIT,
            }
            code = codes.get(error.status_code, Code.BAD_INPUT)
            message = f"{request.method} {request.url.path:.200}: {error.detail}."
            return failure(TentError(code, message, _SEE_OPENAPI), error.status_code)
        case ClientDisconnect():
            return failure(
                TentError(Code.BAD_INPUT, "The request was cut short.", "Send it again.")
            )
    return failure(internal_error())  # Starlette raises it again, for Hypercorn to log
