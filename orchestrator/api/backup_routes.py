"""The route for a copy of the whole home."""

from fastapi import Response

from orchestrator.api.routing import Operations, new_router

router = new_router()


@router.get("/backup", response_class=Response)
async def backup(workspaces: Operations) -> Response:
    """A tar file. `Tent-Left-Out` holds the findings for what is not in it, as JSON."""
    raise NotImplementedError
