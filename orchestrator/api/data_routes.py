"""The routes for a workspace's functions, rows and mail."""

from typing import Annotated, Any

from fastapi import Response
from pydantic import Field

from orchestrator.api.answers import Success, success
from orchestrator.api.routing import Body, Calling, Operations, new_router
from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.data import Letter, Rows

router = new_router()


class CallToMake(Body):
    name: str
    input: Any = None
    as_user: Annotated[str | None, Field(alias="as")] = None
    roles: list[str] = Field(default_factory=list)
    live: bool = False


@router.post("/workspaces/{id}/call", response_model=Success[Any])
async def call(workspaces: Operations, caller: Calling, id: str, body: CallToMake) -> Response:
    """Call a function as a page would: as the user `as`, or else as nobody."""
    if body.as_user is None and body.roles:
        raise TentError(Code.BAD_INPUT, "Only a user has roles.", "Name the user too.")
    user = None if body.as_user is None else Caller(body.as_user, tuple(body.roles))
    return success(
        await workspaces.call(
            id, body.name, body.input, as_user=user, live=body.live, caller=caller
        )
    )


@router.get("/workspaces/{id}/rows", response_model=Success[Rows])
async def rows(
    workspaces: Operations,
    caller: Calling,
    id: str,
    table: str,
    limit: int = 100,
    after: str | None = None,
    live: bool = False,
) -> Response:
    """A page of a table. `after` takes the `next` of the page before."""
    return success(
        await workspaces.rows(id, table, limit=limit, after=after, live=live, caller=caller)
    )


@router.get("/workspaces/{id}/mail", response_model=Success[list[Letter]])
async def mail(workspaces: Operations, caller: Calling, id: str, limit: int = 20) -> Response:
    """The test side's mailbox, with the newest letter first."""
    return success(await workspaces.mail(id, limit=limit, caller=caller))
