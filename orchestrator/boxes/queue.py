"""A queue for something scarce, in which one owner's many requests do not delay another's few."""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Generic, TypeVar

import trio

from orchestrator.base.errors import Code
from orchestrator.boxes.failures import HostFullError

MAX_WAITING_PER_OWNER = 1000

T = TypeVar("T")


class FairQueue(Generic[T]):
    """The next to enter is of the owner who has the fewest inside; equals take turns.

    Nothing overtakes the one whose turn it is, so small things cannot starve a large one. But one
    that `must_stand_aside` has no turn meanwhile.
    """

    def __init__(
        self,
        has_room: Callable[[str, T], bool],
        timeout: float,
        what: str,
        setting: str,
        must_stand_aside: Callable[[T], bool] = lambda item: False,
        why_it_waited: Callable[[T], HostFullError | None] = lambda item: None,
    ) -> None:
        self.inside: dict[T, str] = {}
        self.held = Counter[str]()
        self._has_room = has_room
        self._must_stand_aside = must_stand_aside
        self._why_it_waited = why_it_waited
        self._timeout = timeout
        self._what = what
        self._setting = setting
        self._lines: dict[str, dict[T, trio.Event]] = {}
        self._deciding = False

    @property
    def waiting(self) -> int:
        return sum(map(len, self._lines.values()))

    @contextlib.asynccontextmanager
    async def entered(self, owner: str, item: T) -> AsyncIterator[None]:
        if len(self._lines.get(owner, ())) >= MAX_WAITING_PER_OWNER:
            raise self._full(f"{MAX_WAITING_PER_OWNER:,} of this owner's are already waiting")
        let_in = self._lines.setdefault(owner, {})[item] = trio.Event()
        try:
            self.look_again()
            with trio.move_on_after(self._timeout):
                await let_in.wait()
            if not let_in.is_set():
                raise self._why_it_waited(item) or self._full(
                    f"none came free in {self._timeout:g} s"
                )
            yield
        finally:
            self._leave(owner, item)
            self.look_again()

    def look_again(self) -> None:
        """Let in all for whom there is room now."""
        if self._deciding or not self._lines:  # `has_room` may make room, which calls this
            return
        self._deciding = True
        try:
            while (turn := next(self._turns(), None)) and self._has_room(*turn):
                self._let_in(*turn)
        finally:
            self._deciding = False

    def _turns(self) -> Iterator[tuple[str, T]]:
        for owner in sorted(self._lines, key=self.held.__getitem__):
            for item in self._lines[owner]:
                if not self._must_stand_aside(item):
                    yield owner, item

    def _let_in(self, owner: str, item: T) -> None:
        line = self._lines.pop(owner)
        line.pop(item).set()
        if line:
            self._lines[owner] = line  # behind all the others
        self.inside[item] = owner
        self.held[owner] += 1

    def _leave(self, owner: str, item: T) -> None:
        if self.inside.pop(item, None) is not None:
            self.held[owner] -= 1
            if not self.held[owner]:
                del self.held[owner]
        else:
            del self._lines[owner][item]
            if not self._lines[owner]:
                del self._lines[owner]

    def _full(self, why: str) -> HostFullError:
        return HostFullError(
            Code.OVER_LIMIT,
            f"The host is too full for another {self._what}: {why}.",
            f"Try again later. The operator can raise {self._setting}.",
        )


def slots(count: int, timeout: float, what: str, setting: str) -> FairQueue[object]:
    """No owner gets the last slot, so that slow work cannot keep all the others waiting."""

    def has_room(owner: str, item: object) -> bool:
        return len(queue.inside) < count and queue.held[owner] < max(1, count - 1)

    queue = FairQueue(has_room, timeout, what, setting)
    return queue
