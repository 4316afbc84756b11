"""What happens in an orchestrator, for the event stream, the metrics and the log."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar, TypeVarTuple

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.shapes.watching import Event, EventType
from orchestrator.base.text import event_headline

MAX_BEHIND = 10_000
# A page decides how many console events there are, and each can hold 400 KB.
MAX_BEHIND_FOR_CONSOLE = 50
# How often a quiet stream says something, so that no front proxy takes it for dead.
HEARTBEAT = 20.0

T = TypeVar("T")
Told = TypeVarTuple("Told")

logger = logging.getLogger("orchestrator.events")


class Listeners(list[Callable[[*Told], None]], Generic[*Told]):
    __slots__ = ()

    def tell(self, *news: *Told) -> None:
        for listener in self:
            listener(*news)


class Events:
    def __init__(self) -> None:
        self.listeners = Listeners[Event]()

    def emit(self, type: EventType, workspace: str | None, state: str, **data: object) -> None:
        self.listeners.tell(Event(time.time(), type, workspace, state, data))


def log_event(event: Event) -> None:
    """The record carries the event too, for a formatter that wants its fields."""
    if event.type == "console" or event.state in ("installing", "step"):
        return  # A project must not be able to fill the operator's log.
    error = event.data.get("error")
    logger.log(
        logging.WARNING if error else logging.INFO,
        "%s",
        event_headline(event.type, event.workspace, event.state, event.data),
        extra={"event": event},
    )


class Feed(Generic[T]):
    """An async iterator of what is put in. Putting never waits for a slow reader."""

    def __init__(self) -> None:
        self._in, self._out = trio.open_memory_channel[T](MAX_BEHIND)
        self._overflowed = False

    def __aiter__(self) -> "Feed[T]":
        return self

    async def __anext__(self) -> T:
        with contextlib.suppress(trio.EndOfChannel):
            return await self._out.receive()
        if self._overflowed:
            message = f"The reader fell more than {MAX_BEHIND:,} items behind."
            raise TentError(Code.OVER_LIMIT, message, "Read faster, and ask again.")
        raise StopAsyncIteration

    @property
    def behind(self) -> int:
        return self._out.statistics().current_buffer_used

    def put(self, item: T) -> None:
        try:
            self._in.send_nowait(item)
        except trio.WouldBlock:
            self._overflowed = True
            self.end()
        except trio.ClosedResourceError:
            pass

    def end(self) -> None:
        self._in.close()


class EventFeed(Feed[Event]):
    def put(self, item: Event) -> None:
        if item.type != "console" or self.behind < MAX_BEHIND_FOR_CONSOLE:
            super().put(item)


@contextlib.contextmanager
def listening(listeners: list[T], listener: T) -> Iterator[None]:
    listeners.append(listener)
    try:
        yield
    finally:
        listeners.remove(listener)
