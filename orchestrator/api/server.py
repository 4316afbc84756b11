"""Runs the API on Hypercorn."""

import contextlib
import logging
import resource
from collections.abc import AsyncIterator, Callable
from typing import Any, NoReturn

import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config as HypercornConfig
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import TrioSingleTask, WorkerContext
from hypercorn.typing import ConnectionState, TaskGroup

from orchestrator.api.app import make_app
from orchestrator.api.callers import Keys
from orchestrator.api.connections import Connections
from orchestrator.api.gate import Gate
from orchestrator.api.loads import Loads
from orchestrator.base.config import Config
from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.home import Home
from orchestrator.base.plain import encode
from orchestrator.base.quantities import KB
from orchestrator.base.sockets import accept, listen_unix
from orchestrator.base.tasks import open_nursery
from orchestrator.base.usage import Usage
from orchestrator.boxes.host import Host
from orchestrator.workspaces.opening import Opened

# The most roles, each of the longest name in ASCII, and a path beside them.
MAX_HEAD = 64 * KB

logger = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def serving_api(
    opened: Opened, home: Home, config: Config, keys: Keys
) -> AsyncIterator[Usage]:
    """Gives the calls under way, for a drain to wait for."""
    calls, app = Usage(), make_app(opened.workspaces, Host(home.path, config.boxes))
    api, loads = config.api, Loads(config.quotas)
    with disk_errors("make the API's socket"):
        listener = listen_unix(home.socket, 0o600)
    try:
        async with listener, open_nursery() as nursery:
            nursery.start_soon(_serve, listener, Gate(app, None, calls, loads), Connections())
            if opened.api_listener:
                # The door, boxes and builds must still find descriptors.
                descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
                on_tcp = Connections(min(api.connections, descriptors // 10), api.timeout)
                nursery.start_soon(
                    _serve, opened.api_listener, Gate(app, keys, calls, loads), on_tcp
                )
            yield calls
    finally:
        home.socket.unlink(missing_ok=True)


class _NoIdleTimer(TrioSingleTask):
    """`Connection` keeps the time. Hypercorn would wait for its own after a client has closed."""

    async def restart(self, task_group: TaskGroup, action: Callable[..., object]) -> None:
        pass


async def _serve(listener: trio.SocketListener, gate: Any, connections: Connections) -> NoReturn:
    """We accept the connections ourselves, since Hypercorn cannot be cancelled while it sends.

    Only closing its socket frees it from a client that has stopped reading.
    """
    config, context = HypercornConfig(), WorkerContext(None)
    config.errorlog = logger
    config.include_server_header = False
    config.h11_max_incomplete_size = MAX_HEAD

    async def attend(stream: Any, task_status: trio.TaskStatus[None]) -> None:
        async def close_at_the_end() -> None:
            with contextlib.closing(stream.socket):
                await trio.sleep_forever()

        with contextlib.closing(stream.socket), connections.opened() as connection:
            task_status.started()
            state = ConnectionState({"connection": connection})
            server = TCPServer(ASGIWrapper(gate), config, context, state, stream)
            server.idle_task = _NoIdleTimer()
            try:
                async with open_nursery() as nursery:
                    nursery.start_soon(close_at_the_end)
                    await server
            except Exception:
                logger.exception("A connection to the API failed")

    async with trio.open_nursery() as nursery:
        while True:
            stream = await accept(listener)
            if connections.make_room():
                await nursery.start(attend, stream)
            else:
                await _turn_away(stream, connections)


async def _turn_away(stream: trio.SocketStream, connections: Connections) -> None:
    message = f"The API is busy on all of its {connections.most:,} connections."
    error = TentError(Code.OVER_LIMIT, message, "Try again later, or raise api.connections.")
    body = encode({"ok": False, "error": error})
    head = (
        b"HTTP/1.1 429 Too Many Requests\r\nconnection: close\r\n"
        b"content-type: application/json\r\ncontent-length: %d\r\n\r\n" % len(body)
    )
    with contextlib.closing(stream.socket), contextlib.suppress(trio.BrokenResourceError):
        await stream.send_all(head + body)  # which fits a new connection's buffer
