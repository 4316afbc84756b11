"""The routes for points, turns and an agent's tools."""

from typing import Any, Literal

from fastapi import Request, Response

from orchestrator.api.answers import Success, success
from orchestrator.api.routing import Body, Calling, Operations, new_router
from orchestrator.api.streams import while_connected
from orchestrator.base.shapes.turns import (
    FileDiff,
    Point,
    Step,
    Then,
    Tool,
    ToolAnswer,
    Turn,
    Undone,
    WentBack,
)

router = new_router()


class Save(Body):
    name: str | None = None


class Back(Body):
    point: int | str


class Begin(Body):
    message: str
    thread: str | None = None
    then: Then | None = None


class Start(Begin):
    agent: str
    budget: dict[str, int | float] | None = None
    rounds: int = 3
    at: dict[str, Any] | None = None
    wait: bool = True


class Which(Body):
    turn: str | None = None


class Undo(Body):
    turn: str
    data: Literal["back"] | None = None


class ToolCall(Body):
    name: str
    arguments: Any = None


@router.get("/workspaces/{id}/history", response_model=Success[list[Point]])
async def history(workspaces: Operations, caller: Calling, id: str, limit: int = 100) -> Response:
    """The latest points, the oldest first."""
    return success(await workspaces.history(id, limit=limit, caller=caller))


@router.post("/workspaces/{id}/save", response_model=Success[Point])
async def save(
    workspaces: Operations, caller: Calling, id: str, body: Save | None = None
) -> Response:
    return success(await workspaces.save(id, body.name if body else None, caller=caller))


@router.get("/workspaces/{id}/diff", response_model=Success[list[FileDiff]])
async def diff(
    workspaces: Operations, caller: Calling, id: str, a: str, b: str | None = None
) -> Response:
    """From the point `a` to `b`, or to the files as they are."""
    return success(await workspaces.diff(id, a, b, caller=caller))


@router.post("/workspaces/{id}/back", response_model=Success[WentBack])
async def back(workspaces: Operations, caller: Calling, id: str, body: Back) -> Response:
    return success(await workspaces.back(id, body.point, caller=caller))


@router.post("/workspaces/{id}/turn", response_model=Success[Turn])
async def turn(
    workspaces: Operations, caller: Calling, request: Request, id: str, body: Start
) -> Response:
    """A turn that has begun goes on if its client leaves. One that still queues does not."""
    async with while_connected(request.receive):
        return success(await workspaces.turn(id, **dict(body), caller=caller))


@router.post("/workspaces/{id}/turn-begin", response_model=Success[Turn])
async def turn_begin(
    workspaces: Operations, caller: Calling, request: Request, id: str, body: Begin
) -> Response:
    async with while_connected(request.receive):
        return success(await workspaces.turn_begin(id, **dict(body), caller=caller))


@router.post("/workspaces/{id}/turn-end", response_model=Success[Turn])
async def turn_end(
    workspaces: Operations, caller: Calling, id: str, body: Which | None = None
) -> Response:
    return success(await workspaces.turn_end(id, body.turn if body else None, caller=caller))


@router.post("/workspaces/{id}/turn-stop", response_model=Success[Turn])
async def turn_stop(
    workspaces: Operations, caller: Calling, id: str, body: Which | None = None
) -> Response:
    return success(await workspaces.turn_stop(id, body.turn if body else None, caller=caller))


@router.get("/workspaces/{id}/turns", response_model=Success[list[Turn]])
async def turns(workspaces: Operations, caller: Calling, id: str, limit: int = 100) -> Response:
    """The latest turns, the oldest first."""
    return success(await workspaces.turns(id, limit=limit, caller=caller))


@router.get("/workspaces/{id}/steps", response_model=Success[list[Step]])
async def steps(
    workspaces: Operations, caller: Calling, id: str, turn: str, start: int = 0
) -> Response:
    return success(await workspaces.steps(id, turn, start=start, caller=caller))


@router.post("/workspaces/{id}/undo", response_model=Success[Undone])
async def undo(workspaces: Operations, caller: Calling, id: str, body: Undo) -> Response:
    """`data: "back"` restores the data even if a hand has changed it. Ask your user first."""
    return success(await workspaces.undo(id, body.turn, data=body.data, caller=caller))


@router.get("/tools", response_model=Success[list[Tool]])
async def tools(workspaces: Operations, caller: Calling) -> Response:
    return success(await workspaces.tools(caller=caller))


@router.post("/workspaces/{id}/tool", response_model=Success[ToolAnswer])
async def tool(
    workspaces: Operations, caller: Calling, request: Request, id: str, body: ToolCall
) -> Response:
    async with while_connected(request.receive):
        return success(await workspaces.tool(id, body.name, body.arguments, caller=caller))
