"""A route for each operation, under the operation's name."""

import tempfile
from typing import Annotated

import trio
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from orchestrator.api.answers import Success, success
from orchestrator.api.streams import ExecStream, while_connected
from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.logs import LogLine
from orchestrator.base.names import Caller
from orchestrator.workspaces.info import BoxInfo, Info, Status, Verdict
from orchestrator.workspaces.workspaces import Workspaces

router = APIRouter(generate_unique_id_function=lambda route: route.name)


async def _workspaces(request: Request) -> Workspaces:
    workspaces: Workspaces = request.app.state.workspaces
    return workspaces


Operations = Annotated[Workspaces, Depends(_workspaces)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Create(Body):
    id: str
    template: str | None = None
    owner: str | None = None
    roles: list[str] = []


class Eval(Body):
    source: str
    io: bool = False


class Exec(Body):
    command: Annotated[list[str], Field(min_length=1)]


@router.get("/status", response_model=Success[Status])
async def status(workspaces: Operations) -> Response:
    return success(await workspaces.status())


@router.get("/workspaces", response_model=Success[list[Info]])
async def ls(workspaces: Operations) -> Response:
    return success(await workspaces.ls())


@router.post("/workspaces", response_model=Success[Info], status_code=201)
async def create(workspaces: Operations, body: Create) -> Response:
    """Make a workspace from a template, or an empty one, and build it."""
    owner = _owner(body.owner, body.roles)
    return success(await workspaces.create(body.id, template=body.template, owner=owner), 201)


@router.put(
    "/workspaces/{id}",
    response_model=Success[Info],
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": {"application/x-tar": {}}}},
)
async def create_from_archive(
    workspaces: Operations,
    request: Request,
    id: str,
    owner: str | None = None,
    role: Annotated[list[str] | None, Query()] = None,
) -> Response:
    """Make a workspace from the tar file in the body, and build it."""
    caller = _owner(owner, role or [])
    with disk_errors("receive the project"):
        archive = tempfile.TemporaryFile(dir=request.app.state.home.path)  # noqa: SIM115
    with archive:
        async for chunk in request.stream():
            with disk_errors("receive the project"):
                await trio.to_thread.run_sync(archive.write, chunk)
        archive.seek(0)
        return success(await workspaces.create(id, archive=archive, owner=caller), 201)


@router.get("/workspaces/{id}", response_model=Success[Info])
async def info(workspaces: Operations, id: str) -> Response:
    return success(await workspaces.info(id))


@router.delete("/workspaces/{id}", response_model=Success[None])
async def rm(workspaces: Operations, id: str) -> Response:
    await workspaces.rm(id)
    return success(None)


@router.get("/workspaces/{id}/url", response_model=Success[str])
async def url(workspaces: Operations, id: str, live: bool = False) -> Response:
    return success(await workspaces.url(id, live=live))


@router.post("/workspaces/{id}/build", response_model=Success[Verdict])
async def build(workspaces: Operations, id: str) -> Response:
    return success(await workspaces.build(id))


@router.post("/workspaces/{id}/check", response_model=Success[Verdict])
async def check(workspaces: Operations, id: str) -> Response:
    return success(await workspaces.check(id))


@router.get("/workspaces/{id}/logs", response_model=Success[list[LogLine]])
async def logs(workspaces: Operations, id: str) -> Response:
    return success(await workspaces.logs(id))


@router.post("/workspaces/{id}/share", response_model=Success[Info])
async def share(workspaces: Operations, id: str) -> Response:
    return success(await workspaces.share(id))


@router.post("/workspaces/{id}/unshare", response_model=Success[Info])
async def unshare(workspaces: Operations, id: str) -> Response:
    return success(await workspaces.unshare(id))


@router.post("/workspaces/{id}/eval", response_model=Success[str])
async def eval(workspaces: Operations, request: Request, id: str, body: Eval) -> Response:
    async with while_connected(request.receive):
        return success(await workspaces.eval(id, body.source, io=body.io))


@router.post("/workspaces/{id}/exec", response_class=Response)
async def box_exec(workspaces: Operations, id: str, body: Exec) -> Response:
    """Lines of JSON: `{stream, data}` with the output in Base64, then an answer as usual."""
    await workspaces.info(id)
    return ExecStream(lambda on_output: workspaces.box_exec(id, body.command, on_output))


@router.get("/boxes", response_model=Success[list[BoxInfo]])
async def box_ls(workspaces: Operations, workspace: str | None = None) -> Response:
    return success(await workspaces.box_ls(workspace))


def _owner(user: str | None, roles: list[str]) -> Caller | None:
    if user is None and roles:
        raise TentError(Code.BAD_INPUT, "Roles are an owner's.", "Name the owner too.")
    return None if user is None else Caller(user, tuple(roles))
