"""Reads that come together share one trip to a thread, which costs more than a short read does."""

import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import trio

from orchestrator.base.quantities import MB
from orchestrator.engine.store.file import Connection

MOST_READS, ENOUGH_BYTES = 256, MB
# Of SQLite's machine: enough for a page of 100 rows. A read is stopped within twice as many.
STEPS = 5000

Read = Callable[[Connection], bytes]


@dataclass(slots=True)
class _Batch:
    reads: list[Read]
    answers: dict[int, bytes] = field(default_factory=dict)
    """By the place of the read."""
    over: trio.Event = field(default_factory=trio.Event)

    def run(self, connection: Connection) -> None:
        """It ends at the first read that is long or fails."""
        size = 0
        try:
            for place, read in enumerate(self.reads):
                connection.give_up_if_unwanted()
                # SQLite counts on from a statement's earlier runs, so only a second call tells.
                connection.set_progress_handler(itertools.count().__next__, STEPS)
                answer = self.answers[place] = read(connection)
                if (size := size + len(answer)) >= ENOUGH_BYTES:
                    break
        except Exception:
            pass  # That read meets it again by itself. Raised here, it would be the first read's.
        finally:
            connection.set_progress_handler(None, 0)


class Batches:
    """One is under way while the next gathers. The task of its first read sees it through."""

    __slots__ = ("_gathering", "_last_is_over", "_on_a_reader")

    def __init__(
        self, on_a_reader: Callable[[Callable[[Connection], None]], Awaitable[None]]
    ) -> None:
        self._on_a_reader = on_a_reader
        self._gathering: _Batch | None = None
        self._last_is_over = trio.Event()
        self._last_is_over.set()

    async def attempt(self, read: Read) -> bytes | None:
        """None if it, or one before it, proves long or fails. It is then to be done by itself."""
        if batch := self._gathering:
            if (place := len(batch.reads)) == MOST_READS:
                return None
            batch.reads.append(read)
            await batch.over.wait()
            return batch.answers.get(place)
        batch = self._gathering = _Batch([read])
        try:
            try:
                await self._last_is_over.wait()
            finally:
                self._gathering = None  # A later read must see all that was committed before it.
            self._last_is_over = batch.over
            await self._on_a_reader(batch.run)
        finally:
            batch.over.set()
        return batch.answers.get(0)
