"""Tells open pages which tables have changed, so that their queries refresh."""

import json
import secrets
from collections.abc import Iterable

import trio

from orchestrator.base.events import HEARTBEAT
from orchestrator.door import Exchange
from orchestrator.engine.reload import EVENT_STREAM

SHORTEST_GAP = 0.05


class Changes:
    __slots__ = ("_changed", "_count", "_epoch", "_is_open", "_last")

    def __init__(self) -> None:
        self._changed = trio.Event()
        self._is_open = True
        self._count = 0
        self._epoch = secrets.token_hex(6)
        self._last: dict[str, int] = {}
        """The count at which each table last changed."""

    @property
    def stamp(self) -> str:
        return f"{self._epoch}.{self._count}"

    def note(self, tables: Iterable[str]) -> None:
        self._count += 1
        self._last.update(dict.fromkeys(tables, self._count))
        self._tell()

    def note_new_version(self) -> None:
        self._epoch, self._last = secrets.token_hex(6), {}
        self._tell()

    def close(self) -> None:
        self._is_open = False
        self._tell()

    async def serve(self, exchange: Exchange) -> None:
        epoch, count = "", 0
        async with exchange.stream(EVENT_STREAM) as send:
            while self._is_open:
                changed, event = self._changed, b":\n\n"
                if (epoch, count) != (self._epoch, self._count):
                    event = self._event(count if epoch == self._epoch else None)
                    epoch, count = self._epoch, self._count
                await send(event)
                await trio.sleep(SHORTEST_GAP)
                with trio.move_on_after(HEARTBEAT):
                    await changed.wait()

    def _event(self, since: int | None) -> bytes:
        tables = None if since is None else [name for name, at in self._last.items() if at > since]
        said = json.dumps({"stamp": self.stamp, "tables": tables})
        return f"retry: 1000\ndata: {said}\n\n".encode()

    def _tell(self) -> None:
        self._changed.set()
        self._changed = trio.Event()
