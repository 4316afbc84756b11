"""The routes for single boxes."""

from typing import Annotated, Literal

from fastapi import Response
from pydantic import BaseModel, Field

from orchestrator.api.answers import Failure, Success, success
from orchestrator.api.openapi import answers
from orchestrator.api.routing import Body, Calling, Operations, new_router
from orchestrator.api.streams import ExecStream
from orchestrator.base.shapes.workspaces import BoxInfo, BoxStats, Pruned

router = new_router(takes_any_query=True)


class Exec(Body):
    command: Annotated[list[str], Field(min_length=1)]


class Output(BaseModel):
    stream: Literal["stdout", "stderr"]
    data: Annotated[str, Field(json_schema_extra={"contentEncoding": "base64"})]


class Exit(BaseModel):
    exit: int


@router.post(
    "/workspaces/{id}/exec",
    response_class=Response,
    responses=answers("application/x-ndjson", item=Output | Success[Exit] | Failure),
)
async def box_exec(workspaces: Operations, caller: Calling, id: str, body: Exec) -> Response:
    """Lines of JSON: `{stream, data}` with the output in Base64, then an answer as usual."""
    await workspaces.info(id, caller=caller)
    return ExecStream(
        lambda on_output: workspaces.box_exec(id, body.command, on_output, caller=caller)
    )


@router.get("/boxes", response_model=Success[list[BoxInfo]])
async def box_ls(
    workspaces: Operations, caller: Calling, workspace: str | None = None, all: bool = False
) -> Response:
    return success(await workspaces.box_ls(workspace, all=all, caller=caller))


@router.get("/boxes/stats", response_model=Success[list[BoxStats]])
async def box_stats(
    workspaces: Operations, caller: Calling, workspace: str | None = None
) -> Response:
    return success(await workspaces.box_stats(workspace, caller=caller))


@router.post("/boxes/prune", response_model=Success[Pruned])
async def box_prune(workspaces: Operations, caller: Calling, idle: bool = False) -> Response:
    return success(await workspaces.box_prune(idle=idle, caller=caller))


@router.post("/boxes/{box}/stop", response_model=Success[BoxInfo])
async def box_stop(workspaces: Operations, caller: Calling, box: str) -> Response:
    return success(await workspaces.box_stop(box, caller=caller))


@router.post("/boxes/{box}/restart", response_model=Success[BoxInfo])
async def box_restart(workspaces: Operations, caller: Calling, box: str) -> Response:
    return success(await workspaces.box_restart(box, caller=caller))
