"""The stream that tells an open playground what happens in its workspace."""

from collections import deque
from collections.abc import Iterator, Sequence

import trio

from orchestrator.base.events import HEARTBEAT, listening
from orchestrator.base.logs import MAX_LINES
from orchestrator.base.plain import encode
from orchestrator.base.shapes.watching import LogLine
from orchestrator.door import Exchange
from orchestrator.evals.output_console import MAX_ENTRIES, Entry
from orchestrator.evals.share import Notice
from orchestrator.playground.calls import Edited, state_of
from orchestrator.playground.chat import Chat

# What happens within this time is sent as one piece. It also lets a build have the CPU first.
PAUSE = 0.1
# There the playground shares one CPU with the output, which is loading the new version.
PAUSE_IN_A_BOX = 0.5
MAX_NOTICES = 8

_HEADERS = ((b"Content-Type", b"application/x-ndjson"), (b"Cache-Control", b"no-store"))


class News:
    """One reader's. It keeps only the latest of each kind, however slowly that reads."""

    def __init__(self, workspace: Edited, log: Sequence[LogLine], chat: Chat | None) -> None:
        self._workspace = workspace
        self._chat = chat
        self._turns = set[str]()
        self._entries = deque(workspace.evaluator.console.entries, MAX_ENTRIES)
        self._lines = deque(log, MAX_LINES)
        self._notices = deque[Notice](maxlen=MAX_NOTICES)
        self._state: object = None
        self._happened = trio.Event()
        self._ended = trio.Event()

    def end(self) -> None:
        self._ended.set()
        self._happened.set()

    async def serve(self, exchange: Exchange, pause: float) -> None:
        workspace = self._workspace
        with (
            listening(workspace.changes, lambda: self._happened.set()),
            listening(workspace.evaluator.console.listeners, self._on_entries),
            listening(workspace.log.listeners, self._on_line),
            listening(workspace.sharing.notices, self._on_notice),
            listening(self._chat.news if self._chat else [], self._on_turn),
        ):
            async with exchange.stream(_HEADERS) as send:
                while not self._ended.is_set():
                    self._happened = trio.Event()
                    turns = await self._turn_messages()
                    await send(b"\n".join(map(encode, [*self._messages(), *turns])) + b"\n")
                    with trio.move_on_after(HEARTBEAT):
                        await self._happened.wait()
                    with trio.move_on_after(pause):
                        await self._ended.wait()

    def _messages(self) -> Iterator[dict[str, object]]:
        is_first, state = self._state is None, state_of(self._workspace)
        if state != self._state:
            self._state = state
            yield {"type": "state", **state}
        if self._entries or is_first:
            yield {"type": "console", "entries": list(self._entries)}
        if self._lines or is_first:
            yield {"type": "log", "lines": list(self._lines)}
        for one in self._notices:
            yield {"type": "eval", "channel": one.channel, "state": one.state, "text": one.text}
        for sent in (self._entries, self._lines, self._notices):
            sent.clear()

    async def _turn_messages(self) -> list[dict[str, object]]:
        is_first = self._state is None
        changed, self._turns = self._turns, set()
        if not self._chat or not (changed or is_first):
            return []
        return [{"type": "turns", **await self._chat.latest(None if is_first else changed)}]

    def _on_turn(self, turn_id: str) -> None:
        self._turns.add(turn_id)
        self._happened.set()

    def _on_entries(self, entries: list[Entry]) -> None:
        self._entries.extend(entries)
        self._happened.set()

    def _on_line(self, line: LogLine) -> None:
        self._lines.append(line)
        self._happened.set()

    def _on_notice(self, notice: Notice) -> None:
        self._notices.append(notice)
        self._happened.set()
