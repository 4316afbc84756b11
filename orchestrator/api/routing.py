"""What all the routes have in common."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, ConfigDict

from orchestrator.workspaces.workspaces import Workspaces


def new_router() -> APIRouter:
    """In OpenAPI, a route has its function's name, which is the operation's."""
    return APIRouter(generate_unique_id_function=lambda route: route.name)


async def _workspaces(request: Request) -> Workspaces:
    workspaces: Workspaces = request.app.state.workspaces
    return workspaces


Operations = Annotated[Workspaces, Depends(_workspaces)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
