"""The routes for watching an orchestrator: logs, events and metrics."""

from fastapi import Response

from orchestrator.api.answers import Success, success
from orchestrator.api.openapi import answers
from orchestrator.api.routing import Calling, Operations, new_router
from orchestrator.api.streams import EventStream
from orchestrator.base.shapes.watching import Event, LogLine

router = new_router()
unversioned = new_router()


@router.get("/workspaces/{id}/logs", response_model=Success[list[LogLine]])
async def logs(workspaces: Operations, caller: Calling, id: str) -> Response:
    return success(await workspaces.logs(id, caller=caller))


@router.get(
    "/workspaces/{id}/logs/follow",
    response_class=Response,
    responses=answers("text/event-stream", item=LogLine),
)
async def follow_logs(workspaces: Operations, caller: Calling, id: str) -> Response:
    """Server-sent events: `{time, source, text}` for each line, old and new."""
    return EventStream(workspaces.follow_logs(id, caller=caller))


@router.get("/events", response_class=Response, responses=answers("text/event-stream", item=Event))
async def events(workspaces: Operations, caller: Calling, workspace: str | None = None) -> Response:
    """Server-sent events: `{time, type, workspace, state, data}`."""
    return EventStream(workspaces.events(workspace, caller=caller))


@unversioned.get("/metrics", response_class=Response, responses=answers("text/plain"))
async def metrics(workspaces: Operations, caller: Calling) -> Response:
    """In Prometheus's text format."""
    return Response(await workspaces.metrics(caller=caller), media_type="text/plain; version=0.0.4")
