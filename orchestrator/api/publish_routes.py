"""The routes for the live side."""

from fastapi import Request, Response

from orchestrator.api.answers import Success, success
from orchestrator.api.routing import (
    TAR_BODY,
    Body,
    Calling,
    Operations,
    new_router,
    received_archive,
)
from orchestrator.base.shapes.publishing import Published, Release
from orchestrator.base.shapes.workspaces import Info

router = new_router()


class Publish(Body):
    message: str | None = None
    dry_run: bool = False
    back: bool = False
    accept_impact: bool = False
    target: str | None = None


@router.post("/workspaces/{id}/publish", response_model=Success[Published])
async def publish(
    workspaces: Operations, caller: Calling, id: str, body: Publish | None = None
) -> Response:
    """Build a point as a release, check it, and switch the live side to it."""
    return success(await workspaces.publish(id, **dict(body or Publish()), caller=caller))


@router.get("/workspaces/{id}/releases", response_model=Success[list[Release]])
async def releases(workspaces: Operations, caller: Calling, id: str, limit: int = 100) -> Response:
    return success(await workspaces.releases(id, limit=limit, caller=caller))


@router.post("/workspaces/{id}/unpublish", response_model=Success[Info])
async def unpublish(workspaces: Operations, caller: Calling, id: str) -> Response:
    """Take the live side down. Its data stays."""
    return success(await workspaces.unpublish(id, caller=caller))


@router.put("/workspaces/{id}/release", response_model=Success[Published], openapi_extra=TAR_BODY)
async def receive(
    workspaces: Operations,
    caller: Calling,
    request: Request,
    id: str,
    message: str | None = None,
    dry_run: bool = False,
    accept_impact: bool = False,
) -> Response:
    """Publish the bundle in the body, which another Tentbox has built."""
    async with received_archive(request) as archive:
        published = await workspaces.receive(
            id,
            archive,
            message=message,
            dry_run=dry_run,
            accept_impact=accept_impact,
            caller=caller,
        )
    return success(published)
