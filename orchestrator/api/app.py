"""The application: its routes, its limits, and its errors in our shape."""

import contextlib
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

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
from orchestrator.base.project import MAX_TOTAL
from orchestrator.base.quantities import MB, format_size
from orchestrator.base.usage import Usage
from orchestrator.workspaces.workspaces import Workspaces

# An eval of the largest size, with every character escaped.
MAX_JSON = 8 * MB
# A project of the largest size, with tar's padding.
MAX_ARCHIVE = MAX_TOTAL + 100 * MB

_SEE_OPENAPI = "/v1/openapi.json describes the routes."


def make_app(workspaces: Workspaces, home: Home, calls: Usage) -> FastAPI:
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
    app.add_middleware(_Counting, calls)
    app.add_middleware(_BodyLimit)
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
            codes = {404: Code.NOT_FOUND, 413: Code.TOO_LARGE}
            code = codes.get(error.status_code, Code.BAD_INPUT)
            message = f"{request.method} {request.url.path:.200}: {error.detail}."
            return failure(TentError(code, message, _SEE_OPENAPI), error.status_code)
        case ClientDisconnect():
            return failure(
                TentError(Code.BAD_INPUT, "The request was cut short.", "Send it again.")
            )
    return failure(internal_error())  # Starlette raises it again, for Hypercorn to log


class _Counting:
    def __init__(self, app: ASGIApp, calls: Usage) -> None:
        self._app = app
        self._calls = calls

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A GET changes nothing, and may be a stream that never ends.
        with contextlib.nullcontext() if scope.get("method") == "GET" else self._calls:
            await self._app(scope, receive, send)


class _BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit, received = MAX_ARCHIVE if scope.get("method") == "PUT" else MAX_JSON, 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, f"the body is over {format_size(limit)}")
            return message

        await self._app(scope, receive_within_limit, send)
