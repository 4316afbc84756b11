"""Tells a person's open preview of each build, so that it reloads or shows the findings."""

import json
from collections.abc import Sequence
from pathlib import Path

import trio

from orchestrator.base.errors import Finding
from orchestrator.base.events import HEARTBEAT
from orchestrator.door import Exchange, Response

SCRIPT = Response(
    200,
    [(b"Content-Type", b"text/javascript; charset=utf-8"), (b"Cache-Control", b"no-cache")],
    Path(__file__).with_name("reload.js").read_bytes(),
)
EVENT_STREAM = ((b"Content-Type", b"text/event-stream"), (b"Cache-Control", b"no-store"))


def script_tag(version: str | None, *, on_refusal: bool = False) -> bytes:
    """Goes after the end of a page, where every browser still runs it."""
    data = f'data-version="{version or ""}"' + (" data-refusal" if on_refusal else "")
    return f'<script src="/_t/reload.js" {data} async></script>'.encode()


class ReloadChannel:
    def __init__(self) -> None:
        self._event = b":\n\n"
        self._changed = trio.Event()
        self._open = True

    def close(self) -> None:
        self._open = False
        self._changed.set()

    def announce(self, version: str | None, errors: Sequence[Finding]) -> None:
        state = {"version": version or "", "errors": [str(error) for error in errors[:10]]}
        self._event = f"retry: 1000\ndata: {json.dumps(state)}\n\n".encode()
        self._changed.set()
        self._changed = trio.Event()

    async def serve(self, exchange: Exchange) -> None:
        async with exchange.stream(EVENT_STREAM) as send:
            while self._open:
                changed = self._changed
                await send(self._event)
                with trio.move_on_after(HEARTBEAT):
                    await changed.wait()
