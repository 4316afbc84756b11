"""Listening sockets."""

import errno
import socket
import weakref
from pathlib import Path

import trio

from orchestrator.base.config_types import Listen
from orchestrator.base.errors import Code, TentError
from orchestrator.base.home import socket_address

_doors = weakref.WeakKeyDictionary[trio.SocketListener, int]()


def listen_unix(path: Path, mode: int) -> trio.SocketListener:
    listener = socket.socket(socket.AF_UNIX)
    try:
        path.unlink(missing_ok=True)
        with socket_address(path) as address:
            listener.bind(address)
        path.chmod(mode)
        listener.listen(socket.SOMAXCONN)
    except BaseException:
        listener.close()
        raise
    return trio.SocketListener(trio.socket.from_stdlib_socket(listener))


async def accept(listener: trio.SocketListener) -> trio.SocketStream:
    while True:
        try:
            return await listener.accept()
        except OSError:  # out of descriptors, which passes; the connection waits
            await trio.sleep(0.1)


async def listen_tcp(
    listen: Listen,
    what: str = "The door",
    fix: str = "Pass another --port (0 picks a free one), or change door.listen.",
) -> trio.SocketListener:
    try:
        (listener,) = await trio.open_tcp_listeners(listen.port, host=listen.host)
    except OSError as error:
        raise TentError(
            Code.IN_USE if error.errno == errno.EADDRINUSE else Code.BAD_INPUT,
            f"{what} cannot listen on {listen}: {error.strerror}.",
            fix,
        ) from error
    _doors[listener] = listener.socket.getsockname()[1]
    return listener


def door_ports() -> set[int]:
    """Of every door and API in this process, which may run several homes. No box gets into one."""
    return {port for listener, port in _doors.items() if listener.socket.fileno() >= 0}
