"""What all the routes have in common."""

import contextlib
import json
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any, BinaryIO

import trio
from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.names import Caller
from orchestrator.base.quantities import MB
from orchestrator.boxes.host import Host
from orchestrator.engine.values import count_values
from orchestrator.workspaces.workspaces import Workspaces

_TAR = {"type": "string", "contentMediaType": "application/x-tar"}
TAR_BODY = {"requestBody": {"required": True, "content": {"application/x-tar": {"schema": _TAR}}}}
# It is taken even on a disk that is nearly full, since it may replace a larger project.
SMALL_ARCHIVE = 8 * MB
# An edit that replaces every file of the largest project has 80,000.
MAX_VALUES = 100_000


class _Request(Request):
    async def json(self) -> Any:
        """Millions of tiny values would hold the event loop for seconds, and take gigabytes."""
        body = await self.body()
        text = body.decode(json.detect_encoding(body), "surrogatepass")
        if count_values(text.encode(errors="replace"), MAX_VALUES) > MAX_VALUES:
            raise HTTPException(413, f"the body holds more than {MAX_VALUES:,} values")
        return json.loads(text)


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def counting_values(request: Request) -> Response:
            return await handle(_Request(request.scope, request.receive))

        return counting_values


def new_router(*, takes_any_query: bool = False) -> APIRouter:
    """In OpenAPI, a route has its function's name, which is the operation's.

    Routes that were released with `takes_any_query` must keep it.
    """
    return APIRouter(
        generate_unique_id_function=lambda route: route.name,
        route_class=_Route,
        dependencies=[] if takes_any_query else [Depends(_check_query)],
    )


async def _check_query(request: Request) -> None:
    """A `dry_run` that is misspelt, or that belongs in the body, must not be passed over."""
    if request.method != "GET":
        known = [one.alias for one in request.scope["route"].dependant.query_params]
        if unknown := [name for name in request.query_params if name not in known]:
            takes = f"Its query takes {', '.join(known)}." if known else "It takes no query."
            raise TentError(
                Code.BAD_INPUT,
                f"{unknown[0]!r:.80} does not belong in this route's query.",
                f"{takes} /v1/openapi.json describes the routes.",
            )


async def _workspaces(request: Request) -> Workspaces:
    workspaces: Workspaces = request.app.state.workspaces
    return workspaces


async def _caller(request: Request) -> Caller | None:
    caller: Caller | None = request.state.caller
    return caller


async def _downloading(request: Request) -> AsyncIterator[None]:
    async with request.state.load.downloads if request.state.caller else contextlib.nullcontext():
        yield


DOWNLOAD = Depends(_downloading, scope="request")
"""For a route whose answer may be huge. It waits for a caller's earlier ones to be sent."""
Operations = Annotated[Workspaces, Depends(_workspaces)]
Calling = Annotated[Caller | None, Depends(_caller)]
"""Whom the request acts for. Every route passes it on."""


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


@contextlib.asynccontextmanager
async def received_archive(request: Request) -> AsyncIterator[BinaryIO]:
    host: Host = request.app.state.host
    with disk_errors("receive the project"):
        archive = tempfile.TemporaryFile(dir=host.folder)  # noqa: SIM115
    with archive:
        async for chunk in request.stream():
            if archive.tell() > SMALL_ARCHIVE:
                host.check_space()
            with disk_errors("receive the project"):
                await trio.to_thread.run_sync(archive.write, chunk)
        archive.seek(0)
        yield archive
