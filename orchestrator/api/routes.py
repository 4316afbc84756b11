"""A route for each operation on workspaces, under the operation's name."""

from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import Field

from orchestrator.api.answers import Success, success
from orchestrator.api.openapi import answers
from orchestrator.api.routing import (
    TAR_BODY,
    Body,
    Calling,
    Operations,
    new_router,
    received_archive,
)
from orchestrator.api.streams import while_connected
from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.quotas import OwnerQuotas
from orchestrator.base.shapes.watching import Diagnosis
from orchestrator.base.shapes.workspaces import Info, Status, Verdict

router = new_router(takes_any_query=True)


class Create(Body):
    id: str
    template: str | None = None
    owner: str | None = None
    roles: list[str] = Field(default=[])


class Fork(Body):
    new: str
    owner: str | None = None
    roles: list[str] = Field(default=[])


class Eval(Body):
    source: str
    io: bool = False


class Console(Body):
    workspace: str | None = None
    user: str | None = Field(default=None, alias="as")
    roles: list[str] = Field(default=[])


class Inspect(Body):
    origin: str


@router.get("/status", response_model=Success[Status])
async def status(workspaces: Operations, caller: Calling) -> Response:
    return success(await workspaces.status(caller=caller))


@router.get("/templates", response_model=Success[list[str]])
async def templates(workspaces: Operations, caller: Calling) -> Response:
    return success(await workspaces.templates(caller=caller))


@router.get("/quotas", response_model=Success[OwnerQuotas])
async def quotas(workspaces: Operations, caller: Calling, owner: str | None = None) -> Response:
    return success(await workspaces.quotas(owner, caller=caller))


@router.get("/workspaces", response_model=Success[list[Info]])
async def ls(workspaces: Operations, caller: Calling) -> Response:
    return success(await workspaces.ls(caller=caller))


@router.post("/workspaces", response_model=Success[Info], status_code=201)
async def create(workspaces: Operations, caller: Calling, body: Create) -> Response:
    """Make a workspace from a template, or an empty one, and build it."""
    owner = _user(body.owner, body.roles, "an owner")
    return success(
        await workspaces.create(body.id, template=body.template, owner=owner, caller=caller), 201
    )


@router.put(
    "/workspaces/{id}", response_model=Success[Info], status_code=201, openapi_extra=TAR_BODY
)
async def create_from_archive(
    workspaces: Operations,
    caller: Calling,
    request: Request,
    id: str,
    owner: str | None = None,
    role: Annotated[list[str] | None, Query()] = None,
) -> Response:
    """Make a workspace from the tar file in the body, and build it."""
    user = _user(owner, role or [], "an owner")
    async with received_archive(request) as archive:
        return success(await workspaces.create(id, archive=archive, owner=user, caller=caller), 201)


@router.post("/workspaces/{id}/fork", response_model=Success[Info], status_code=201)
async def fork(workspaces: Operations, caller: Calling, id: str, body: Fork) -> Response:
    """Make a workspace with this one's files and test data, and build it."""
    owner = _user(body.owner, body.roles, "an owner")
    return success(await workspaces.fork(id, body.new, owner=owner, caller=caller), 201)


@router.get("/workspaces/{id}", response_model=Success[Info])
async def info(workspaces: Operations, caller: Calling, id: str) -> Response:
    return success(await workspaces.info(id, caller=caller))


@router.delete("/workspaces/{id}", response_model=Success[None])
async def rm(workspaces: Operations, caller: Calling, id: str) -> Response:
    await workspaces.rm(id, caller=caller)
    return success(None)


@router.get("/workspaces/{id}/url", response_model=Success[str])
async def url(
    workspaces: Operations,
    caller: Calling,
    id: str,
    live: bool = False,
    path: str | None = None,
    user: Annotated[str | None, Query(alias="as")] = None,
    role: Annotated[list[str] | None, Query()] = None,
    expires: str | None = None,
) -> Response:
    """With `as`, a signed link that admits its holder once, as that user."""
    as_user = _user(user, role or [], "a user")
    return success(
        await workspaces.url(
            id, live=live, path=path, as_user=as_user, expires=expires, caller=caller
        )
    )


@router.post("/workspaces/{id}/build", response_model=Success[Verdict])
async def build(workspaces: Operations, caller: Calling, id: str) -> Response:
    return success(await workspaces.build(id, caller=caller))


@router.post("/workspaces/{id}/check", response_model=Success[Verdict])
async def check(workspaces: Operations, caller: Calling, id: str) -> Response:
    return success(await workspaces.check(id, caller=caller))


@router.post("/workspaces/{id}/sleep", response_model=Success[Info])
async def sleep(workspaces: Operations, caller: Calling, id: str) -> Response:
    return success(await workspaces.sleep(id, caller=caller))


@router.post("/workspaces/{id}/wake", response_model=Success[Info])
async def wake(workspaces: Operations, caller: Calling, id: str) -> Response:
    return success(await workspaces.wake(id, caller=caller))


@router.post("/workspaces/{id}/share", response_model=Success[Info])
async def share(
    workspaces: Operations, caller: Calling, id: str, allow_publish: bool = False
) -> Response:
    return success(await workspaces.share(id, allow_publish=allow_publish, caller=caller))


@router.post("/workspaces/{id}/unshare", response_model=Success[Info])
async def unshare(workspaces: Operations, caller: Calling, id: str) -> Response:
    return success(await workspaces.unshare(id, caller=caller))


@router.post("/workspaces/{id}/eval", response_model=Success[str])
async def eval(
    workspaces: Operations, caller: Calling, request: Request, id: str, body: Eval
) -> Response:
    async with while_connected(request.receive):
        return success(await workspaces.eval(id, body.source, io=body.io, caller=caller))


@router.post("/workspaces/{id}/shot", response_class=Response, responses=answers("image/png"))
async def shot(workspaces: Operations, caller: Calling, id: str) -> Response:
    """A PNG of the output."""
    return Response(await workspaces.shot(id, caller=caller), media_type="image/png")


@router.post("/workspaces/{id}/diagnose", response_model=Success[list[Diagnosis]])
async def diagnose(workspaces: Operations, caller: Calling, id: str) -> Response:
    return success(await workspaces.diagnose(id, caller=caller))


@router.post("/workspaces/{id}/inspect", response_model=Success[str])
async def inspect(workspaces: Operations, caller: Calling, id: str, body: Inspect) -> Response:
    """A token with which a page at `origin` can inspect the preview that it frames."""
    return success(await workspaces.inspect(id, body.origin, caller=caller))


@router.post("/console", response_model=Success[str])
async def console(workspaces: Operations, caller: Calling, body: Console | None = None) -> Response:
    """A one-time link to the operator's console or, with `workspace`, to that one's playground."""
    body = body or Console()
    as_user = _user(body.user, body.roles, "a user")
    return success(await workspaces.console(body.workspace, as_user=as_user, caller=caller))


def _user(user: str | None, roles: list[str], whose: str) -> Caller | None:
    if user is None and roles:
        raise TentError(Code.BAD_INPUT, f"Roles are {whose}'s.", f"Name {whose} too.")
    return None if user is None else Caller(user, tuple(roles))
