"""`open_workspaces`: a whole orchestrator inside the caller's trio program."""

import contextlib
import os
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

import trio

from orchestrator.api.callers import Keys
from orchestrator.api.server import serving_api
from orchestrator.base.config_file import load_config
from orchestrator.base.counts import Counted
from orchestrator.base.home import Home
from orchestrator.base.shapes.turns import Turn
from orchestrator.base.shapes.workspaces import Counts, Info
from orchestrator.console.site import ConsoleSite
from orchestrator.door import Request
from orchestrator.turns.agent import Agent, AgentFunction, Message, Reply, Run
from orchestrator.turns.memory import MemoryTable
from orchestrator.workspaces.access import Identify, May
from orchestrator.workspaces.counting import CountingHook
from orchestrator.workspaces.opening import run_workspaces
from orchestrator.workspaces.workspaces import Workspaces

__all__ = [
    "Agent",
    "Counted",
    "Counts",
    "Info",
    "MemoryTable",
    "Message",
    "Reply",
    "Request",
    "Run",
    "Turn",
    "Workspaces",
    "open_workspaces",
]


@contextlib.asynccontextmanager
async def open_workspaces(
    home: str | os.PathLike[str] | None = None,
    *,
    config: str | os.PathLike[str] | None = None,
    port: int | None = None,
    identify: Identify | None = None,
    may: May | None = None,
    counting: CountingHook | None = None,
    agents: Mapping[str, Agent | AgentFunction] | None = None,
    **options: object,
) -> AsyncIterator[Workspaces]:
    """Serve a home's workspaces through the door and the API, and remove every box at the end.

    A block that ends normally first lets the work under way finish, for up to `drain_timeout`.

    `options` are the keys of `tentbox.toml`, and win over the file. `port` replaces the port of
    `door.listen`, and 0 picks a free one.
    """
    found = Home.find(home)
    file = Path(config) if config else None
    settings = load_config(found, file, options)
    if port is not None:
        listen = settings.door.listen._replace(port=port)
        settings = load_config(found, file, {**options, "listen": str(listen)})
    keys = Keys(settings.api.keys if settings.api.listen else {})
    running = run_workspaces(found, settings, identify, may, counting, agents or {}, ConsoleSite)
    async with running as opened, serving_api(opened, found, settings, keys) as calls:
        yield opened.workspaces
        with trio.move_on_after(settings.drain_timeout):
            await opened.drain()
            await calls.until_unused()
