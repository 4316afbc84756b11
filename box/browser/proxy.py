"""Chromium's SOCKS5 proxy, which turns each of its connections to another host into a `reach`."""

import asyncio
import contextlib
import json
from pathlib import Path
from urllib.parse import urlsplit

from .link import Connection, dial, join, serve_on_loopback

FAILURE = "net::ERR_SOCKS_CONNECTION_FAILED"
"""All that Chromium can say of a connection that was not made."""

_NO_AUTHENTICATION = b"\x05\x00"
_CONNECT_BY_NAME = b"\x05\x01\x00\x03"  # Chromium sends even an address as a name.
_CONNECTED, _NOT_CONNECTED = (b"\x05%c\x00\x01\0\0\0\0\0\0" % status for status in (0, 2))
_MOST_CAUSES = 200


class Proxy:
    def __init__(self, link: Path) -> None:
        self._link = link
        self._causes: dict[tuple[str, int], str] = {}

    async def start(self, tasks: asyncio.TaskGroup) -> int:
        """Returns its port."""
        return await serve_on_loopback(self._attend, tasks)

    def cause_of_failure(self, url: str) -> str | None:
        """What the orchestrator said when a connection to that host last failed."""
        with contextlib.suppress(ValueError):
            parts = urlsplit(url)
            port = parts.port or (443 if parts.scheme in ("https", "wss") else 80)
            return self._causes.get((parts.hostname or "", port))
        return None

    async def _attend(self, chromium: Connection) -> None:
        with contextlib.suppress(OSError, EOFError, ValueError):
            host, port = await _hear_request(chromium)
            from_host, to_host = await dial(self._link, "reach", f"{host}:{port}")
            with contextlib.closing(to_host):
                cause = json.loads(await from_host.readline()).get("message")
                chromium[1].write(_NOT_CONNECTED if cause else _CONNECTED)
                if cause:
                    self._keep(host, port, cause)
                else:
                    await join(chromium, (from_host, to_host))

    def _keep(self, host: str, port: int, cause: str) -> None:
        self._causes.pop((host, port), None)
        self._causes[host, port] = cause
        if len(self._causes) > _MOST_CAUSES:
            del self._causes[next(iter(self._causes))]


async def _hear_request(chromium: Connection) -> tuple[str, int]:
    reader, writer = chromium
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(_NO_AUTHENTICATION)
    if await reader.readexactly(4) != _CONNECT_BY_NAME:
        raise ValueError("not a request that Chromium makes")
    (length,) = await reader.readexactly(1)
    host = (await reader.readexactly(length)).decode()
    return host, int.from_bytes(await reader.readexactly(2))
