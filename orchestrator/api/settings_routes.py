"""The routes for a workspace's env and its allowed hosts."""

from fastapi import Response

from orchestrator.api.answers import Success, success
from orchestrator.api.routing import Body, Operations, new_router
from orchestrator.workspaces.info import Info

router = new_router()


class Values(Body):
    values: dict[str, str]
    live: bool = False


class Names(Body):
    names: list[str]
    live: bool = False


class Hosts(Body):
    hosts: list[str]


@router.get("/workspaces/{id}/env", response_model=Success[dict[str, str]])
async def env_ls(workspaces: Operations, id: str, live: bool = False) -> Response:
    return success(await workspaces.env_ls(id, live=live))


@router.post("/workspaces/{id}/env/set", response_model=Success[Info])
async def env_set(workspaces: Operations, id: str, body: Values) -> Response:
    """Set values as one step, and answer once the test side's build and room have them."""
    return success(await workspaces.env_set(id, body.values, live=body.live))


@router.post("/workspaces/{id}/env/rm", response_model=Success[Info])
async def env_rm(workspaces: Operations, id: str, body: Names) -> Response:
    return success(await workspaces.env_rm(id, body.names, live=body.live))


@router.get("/workspaces/{id}/allow", response_model=Success[list[str]])
async def allow_ls(workspaces: Operations, id: str) -> Response:
    """The hosts that this workspace may reach besides those of `network.allow`."""
    return success(await workspaces.allow_ls(id))


@router.post("/workspaces/{id}/allow/add", response_model=Success[list[str]])
async def allow_add(workspaces: Operations, id: str, body: Hosts) -> Response:
    return success(await workspaces.allow_add(id, body.hosts))


@router.post("/workspaces/{id}/allow/rm", response_model=Success[list[str]])
async def allow_rm(workspaces: Operations, id: str, body: Hosts) -> Response:
    return success(await workspaces.allow_rm(id, body.hosts))
