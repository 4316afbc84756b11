"""What a room may do, and for whom, for as long as one call or transaction lasts."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.engine.calls.frames import Frame

Standing = Callable[[], Caller | None]
"""Who the room acts as at this moment. Raises `no_call_under_way()` once they have gone."""


@dataclass(slots=True)
class Scope:
    """A transaction is a `change` that the room has begun."""

    kind: Literal["query", "change", "action"]
    standing: Standing
    deadline: float
    """For what it waits for."""
    tables_read: set[str] = field(default_factory=set)
    inbox: deque[Frame | TentError] = field(default_factory=deque)
    _reader: trio.lowlevel.ParkingLot = field(default_factory=trio.lowlevel.ParkingLot)

    def put(self, news: Frame | TentError) -> None:
        self.inbox.append(news)
        self._reader.unpark()

    async def until_news(self) -> None:
        if self.inbox:
            await trio.lowlevel.checkpoint()
        else:
            await self._reader.park()


def no_call_under_way() -> TentError:
    return TentError(
        Code.FORBIDDEN,
        "The call, request or transaction that this belongs to has ended, or passed its time.",
        "Await everything before the function returns, or before the response ends.",
    )
