"""Runs the API on Hypercorn."""

import contextlib
import logging
from collections.abc import AsyncIterator
from functools import partial

import hypercorn.trio
from hypercorn.config import Config

from orchestrator.api.app import make_app
from orchestrator.base.folders import disk_errors
from orchestrator.base.home import Home
from orchestrator.base.sockets import listen_unix
from orchestrator.base.tasks import open_nursery
from orchestrator.workspaces.workspaces import Workspaces

# Hypercorn announces its address at INFO, and the address is a descriptor's.
_hypercorn_log = logging.getLogger(f"{__name__}.hypercorn")
_hypercorn_log.setLevel(logging.WARNING)


@contextlib.asynccontextmanager
async def serving_api(workspaces: Workspaces, home: Home) -> AsyncIterator[None]:
    with disk_errors("make the API's socket"):
        listener = listen_unix(home.socket, 0o600)
    config = Config()
    config.bind = [f"fd://{listener.detach()}"]
    config.errorlog = _hypercorn_log
    config.include_server_header = False
    try:
        async with open_nursery() as nursery:
            await nursery.start(partial(hypercorn.trio.serve, make_app(workspaces, home), config))  # type: ignore[arg-type]
            yield
    finally:
        home.socket.unlink(missing_ok=True)
