"""The box's connections to the orchestrator, and the forwarder that lets Chromium make them."""

import asyncio
import contextlib
import functools
import logging
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal

log = logging.getLogger(__name__)

# A request is at most 1 MB, and JSON can spell a byte of it as six.
_LONGEST_LINE = 8 * 2**20
_CHUNK = 64 * 2**10
_BACKLOG_PAUSE = 0.01

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def dial(link: Path, purpose: Literal["control", "visit", "reach"], *more: str) -> Connection:
    limit = _LONGEST_LINE if purpose == "control" else _CHUNK
    reader, writer = await (_over_tcp if link.suffix == ".tcp" else _over_its_socket)(link, limit)
    writer.write(" ".join((purpose, *more)).encode() + b"\n")
    return reader, writer


async def _over_tcp(link: Path, limit: int) -> Connection:
    host, port, token = _words_in(link)
    reader, writer = await asyncio.open_connection(host, int(port), limit=limit)
    writer.write(f"{token}\n".encode())
    return reader, writer


@functools.cache
def _words_in(file: Path) -> list[str]:
    return file.read_text().split()


async def _over_its_socket(link: Path, limit: int) -> Connection:
    with contextlib.ExitStack() as on_failure:
        sock = on_failure.enter_context(socket.socket(socket.AF_UNIX))
        sock.setblocking(False)
        # asyncio takes a full backlog for a connection in progress, and returns a dead stream.
        while not _connect(sock, link):  # noqa: ASYNC110 (the kernel offers nothing to wait on)
            await asyncio.sleep(_BACKLOG_PAUSE)
        on_failure.pop_all()
    return await asyncio.open_unix_connection(sock=sock, limit=limit)


def _connect(sock: socket.socket, link: Path) -> bool:
    try:
        sock.connect(str(link))
    except BlockingIOError:
        return False
    return True


async def forward_visits(link: Path, tasks: asyncio.TaskGroup) -> int:
    """Turn each connection to a loopback port into a `visit`, and return that port."""

    async def visit(chromium: Connection) -> None:
        try:
            door = await dial(link, "visit")
        except OSError as error:
            log.warning("The browser box cannot reach the door: %s", error)
            return
        await join(chromium, door)

    return await serve_on_loopback(visit, tasks)


async def serve_on_loopback(
    attend: Callable[[Connection], Awaitable[None]], tasks: asyncio.TaskGroup
) -> int:
    """Returns the port."""

    async def attend_and_close(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            await attend((reader, writer))

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        tasks.create_task(attend_and_close(reader, writer))

    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    tasks.create_task(server.serve_forever())
    port: int = server.sockets[0].getsockname()[1]
    return port


async def join(one: Connection, other: Connection) -> None:
    await asyncio.gather(_pump(one[0], other[1]), _pump(other[0], one[1]))


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    """Copy until either end is done. Closing `sink` also ends the pump that runs the other way."""
    with contextlib.closing(sink), contextlib.suppress(OSError):
        while chunk := await source.read(_CHUNK):
            sink.write(chunk)
            await sink.drain()
