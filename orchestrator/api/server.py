"""Runs the API on Hypercorn."""

import contextlib
import logging
from collections.abc import AsyncIterator
from typing import Any

import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.typing import ConnectionState

from orchestrator.api.app import make_app
from orchestrator.base.folders import disk_errors
from orchestrator.base.home import Home
from orchestrator.base.sockets import listen_unix
from orchestrator.base.tasks import open_nursery
from orchestrator.base.usage import Usage
from orchestrator.workspaces.workspaces import Workspaces

logger = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def serving_api(workspaces: Workspaces, home: Home) -> AsyncIterator[Usage]:
    """Gives the calls under way, for a drain to wait for.

    We accept the connections ourselves, since Hypercorn cannot be cancelled while it sends.
    Only closing its socket frees it from a client that has stopped reading.
    """
    calls = Usage()
    app: Any = make_app(workspaces, home, calls)
    config, context = Config(), WorkerContext(None)
    config.errorlog = logger
    config.include_server_header = False

    async def attend(stream: Any) -> None:
        async def close_at_the_end() -> None:
            with contextlib.closing(stream.socket):
                await trio.sleep_forever()

        try:
            async with open_nursery() as nursery:
                nursery.start_soon(close_at_the_end)
                await TCPServer(ASGIWrapper(app), config, context, ConnectionState({}), stream)
        except Exception:
            logger.exception("A connection to the API failed")

    with disk_errors("make the API's socket"):
        listener = listen_unix(home.socket, 0o600)
    try:
        async with open_nursery() as nursery:
            await nursery.start(trio.serve_listeners, attend, [listener])
            yield calls
    finally:
        home.socket.unlink(missing_ok=True)
