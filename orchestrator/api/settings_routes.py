"""The routes for a workspace's env, its secrets and its allowed hosts."""

from typing import Annotated

from fastapi import Response
from pydantic import Field

from orchestrator.api.answers import Success, success
from orchestrator.api.routing import Body, Calling, Operations, new_router
from orchestrator.base.shapes.workspaces import Info, SecretInfo

router = new_router()


class Values(Body):
    values: dict[str, str]
    live: bool = False


class Names(Body):
    names: list[str]
    live: bool = False


class Secret(Body):
    name: str
    value: Annotated[str, Field(repr=False)]
    host: str | None = None
    live: bool = False


class Hosts(Body):
    hosts: list[str]


@router.get("/workspaces/{id}/env", response_model=Success[dict[str, str]])
async def env_ls(workspaces: Operations, caller: Calling, id: str, live: bool = False) -> Response:
    return success(await workspaces.env_ls(id, live=live, caller=caller))


@router.post("/workspaces/{id}/env/set", response_model=Success[Info])
async def env_set(workspaces: Operations, caller: Calling, id: str, body: Values) -> Response:
    """Set values as one step, and answer once the test side's build and room have them."""
    return success(await workspaces.env_set(id, body.values, live=body.live, caller=caller))


@router.post("/workspaces/{id}/env/rm", response_model=Success[Info])
async def env_rm(workspaces: Operations, caller: Calling, id: str, body: Names) -> Response:
    return success(await workspaces.env_rm(id, body.names, live=body.live, caller=caller))


@router.get("/workspaces/{id}/secret", response_model=Success[list[SecretInfo]])
async def secret_ls(
    workspaces: Operations, caller: Calling, id: str, live: bool = False
) -> Response:
    """Names and hosts. No route gives a value back."""
    return success(await workspaces.secret_ls(id, live=live, caller=caller))


@router.post("/workspaces/{id}/secret/set", response_model=Success[list[SecretInfo]])
async def secret_set(workspaces: Operations, caller: Calling, id: str, body: Secret) -> Response:
    """With `host`, the secret goes to no other."""
    return success(
        await workspaces.secret_set(
            id, body.name, body.value, host=body.host, live=body.live, caller=caller
        )
    )


@router.post("/workspaces/{id}/secret/rm", response_model=Success[list[SecretInfo]])
async def secret_rm(workspaces: Operations, caller: Calling, id: str, body: Names) -> Response:
    return success(await workspaces.secret_rm(id, body.names, live=body.live, caller=caller))


@router.get("/workspaces/{id}/allow", response_model=Success[list[str]])
async def allow_ls(workspaces: Operations, caller: Calling, id: str) -> Response:
    """The hosts that this workspace may reach besides those of `network.allow`."""
    return success(await workspaces.allow_ls(id, caller=caller))


@router.post("/workspaces/{id}/allow/add", response_model=Success[list[str]])
async def allow_add(workspaces: Operations, caller: Calling, id: str, body: Hosts) -> Response:
    return success(await workspaces.allow_add(id, body.hosts, caller=caller))


@router.post("/workspaces/{id}/allow/rm", response_model=Success[list[str]])
async def allow_rm(workspaces: Operations, caller: Calling, id: str, body: Hosts) -> Response:
    return success(await workspaces.allow_rm(id, body.hosts, caller=caller))
