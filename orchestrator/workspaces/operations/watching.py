"""Logs and events."""

import contextlib
from collections.abc import AsyncIterator, Callable

from orchestrator.base.events import EventFeed, Feed, listening
from orchestrator.base.names import Caller
from orchestrator.base.shapes.watching import Event, LogLine
from orchestrator.workspaces.operations.base import Operations


class WatchingOperations(Operations):
    async def logs(self, id: str, *, caller: Caller | None = None) -> list[LogLine]:
        return await (await self._get(id, caller)).read_both_logs()

    @contextlib.asynccontextmanager
    async def follow_logs(
        self, id: str, *, caller: Caller | None = None
    ) -> AsyncIterator[AsyncIterator[LogLine]]:
        """What `logs` gives, and then each new line, until the workspace is removed."""
        workspace, feed = await self._get(id, caller), Feed[LogLine]()
        with self._until_removed(id, feed.end):
            for line in await workspace.read_both_logs():
                feed.put(line)
            test, live = workspace.log.listeners, workspace.live_log.log.listeners
            with listening(test, feed.put), listening(live, feed.put):
                yield feed

    @contextlib.asynccontextmanager
    async def events(
        self, id: str | None = None, *, caller: Caller | None = None
    ) -> AsyncIterator[AsyncIterator[Event]]:
        """All that happens from now on, or what happens to one workspace until it is removed."""
        feed = EventFeed()

        def pass_on(event: Event) -> None:
            if id in (None, event.workspace):
                feed.put(event)

        if id is None:
            self._grounds.access.check_is_operator(caller, "follow all workspaces")
        else:
            await self._get(id, caller)
        with listening(self._grounds.events.listeners, pass_on), self._until_removed(id, feed.end):
            yield feed

    def _until_removed(
        self, id: str | None, end: Callable[[], None]
    ) -> contextlib.AbstractContextManager[None]:
        def watch(event: Event) -> None:
            if (event.type, event.workspace, event.state) == ("workspace", id, "removed"):
                end()

        return listening(self._grounds.events.listeners, watch)
