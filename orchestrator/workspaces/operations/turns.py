"""Points, turns and undo."""

from collections.abc import Mapping, Sequence
from typing import Literal

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller, check_caller
from orchestrator.base.shapes.turns import (
    Amounts,
    FileDiff,
    Point,
    Step,
    Then,
    Tool,
    ToolAnswer,
    Turn,
    Undone,
    WentBack,
)
from orchestrator.turns.asking import checked_amounts
from orchestrator.turns.tools import TOOLS, Toolbox
from orchestrator.workspaces.operations.base import Operations, checked_limit


class TurnOperations(Operations):
    async def history(
        self, id: str, *, limit: int = 100, caller: Caller | None = None
    ) -> list[Point]:
        """The latest points, the oldest first."""
        return await (await self._get(id, caller)).turns.history(checked_limit(limit))

    async def save(
        self, id: str, name: str | None = None, *, caller: Caller | None = None
    ) -> Point:
        return await (await self._get(id, caller)).turns.save(name)

    async def diff(
        self, id: str, a: int | str, b: int | str | None = None, *, caller: Caller | None = None
    ) -> list[FileDiff]:
        """From the point `a` to `b`, or to the files as they are. Each is an id or a name."""
        points = (await self._get(id, caller)).turns.points
        return await points.diff(await points.find(a), None if b is None else await points.find(b))

    async def back(self, id: str, point: int | str, *, caller: Caller | None = None) -> WentBack:
        """Write a point's files, having saved what they overwrite. The data stays."""
        return await (await self._get(id, caller)).turns.back(point)

    async def turn(
        self,
        id: str,
        agent: str,
        message: str,
        *,
        caller: Caller | None = None,
        budget: Amounts | None = None,
        thread: str | None = None,
        rounds: int = 3,
        at: Mapping[str, object] | None = None,
        wait: bool = True,
        then: Then | None = None,
    ) -> Turn:
        """Carry a message on until the project passes its check. It outlasts its caller."""
        turns = (await self._get(id, caller)).turns
        if chosen := self._grounds.staff.agents.get(agent):
            asked = checked_amounts(budget or {}, "a budget")
            self._grounds.access.check_may_spend(caller, asked, chosen.budget)
        return await turns.start(
            agent,
            message,
            caller=caller and check_caller(caller),
            budget=budget,
            thread=thread,
            rounds=rounds,
            at=at,
            wait=wait,
            then=then,
        )

    async def turn_begin(
        self,
        id: str,
        message: str,
        *,
        caller: Caller | None = None,
        thread: str | None = None,
        then: Then | None = None,
    ) -> Turn:
        """Begin a turn whose work the product does itself."""
        turns = (await self._get(id, caller)).turns
        return await turns.open_bracket(message, caller and check_caller(caller), thread, then)

    async def turn_end(
        self, id: str, turn: str | None = None, *, caller: Caller | None = None
    ) -> Turn:
        """Build and check what was done since `turn_begin`, and end that turn."""
        return await (await self._get(id, caller)).turns.close_bracket(turn)

    async def turn_stop(
        self, id: str, turn: str | None = None, *, caller: Caller | None = None
    ) -> Turn:
        """End the working turn, and keep its files. With `turn`, only if it is that one."""
        return await (await self._get(id, caller)).turns.stop(turn)

    async def turns(self, id: str, *, limit: int = 100, caller: Caller | None = None) -> list[Turn]:
        """The latest turns, the oldest first."""
        return await (await self._get(id, caller)).turns.listed(checked_limit(limit))

    async def steps(
        self, id: str, turn: str, *, start: int = 0, caller: Caller | None = None
    ) -> list[Step]:
        """What a turn's runs have done, but for the first `start` steps."""
        if type(start) is not int or not 0 <= start < 2**31:
            raise TentError(
                Code.BAD_INPUT, f"{start!r:.80} is no count of steps.", "Give one from 0."
            )
        return await (await self._get(id, caller)).turns.steps(turn, start)

    async def undo(
        self,
        id: str,
        turn: str,
        *,
        caller: Caller | None = None,
        data: Literal["back"] | None = None,
    ) -> Undone:
        """Take back a turn and all after it. Its data goes back too, unless a hand changed that."""
        return await (await self._get(id, caller)).turns.undo(turn, data=data)

    async def tools(self, *, caller: Caller | None = None) -> Sequence[Tool]:
        return TOOLS

    async def tool(
        self, id: str, name: str, arguments: object = None, *, caller: Caller | None = None
    ) -> ToolAnswer:
        """Use one of an agent's tools, for an agent that runs elsewhere."""
        return await Toolbox(await self._get(id, caller)).call(name, arguments)
