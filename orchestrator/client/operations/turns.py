"""Points, turns and undo."""

from collections.abc import Mapping
from typing import Literal

from orchestrator.base.names import Caller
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
from orchestrator.client.calls import Call, route
from orchestrator.client.offering import operation


class TurnOperations:
    @operation
    def history(
        self, id: str, *, limit: int = 100, caller: Caller | None = None
    ) -> Call[list[Point]]:
        """The latest points, the oldest first."""
        return Call("GET", route(id, "/history"), caller, query={"limit": limit})

    @operation
    def save(
        self, id: str, name: str | None = None, *, caller: Caller | None = None
    ) -> Call[Point]:
        return Call("POST", route(id, "/save"), caller, body={"name": name})

    @operation
    def diff(
        self, id: str, a: int | str, b: int | str | None = None, *, caller: Caller | None = None
    ) -> Call[list[FileDiff]]:
        """From the point `a` to `b`, or to the files as they are. Each is an id or a name."""
        return Call("GET", route(id, "/diff"), caller, query={"a": a, "b": b})

    @operation
    def back(self, id: str, point: int | str, *, caller: Caller | None = None) -> Call[WentBack]:
        """Write a point's files, having saved what they overwrite. The data stays."""
        return Call("POST", route(id, "/back"), caller, body={"point": point})

    @operation
    def turn(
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
    ) -> Call[Turn]:
        """Carry a message on until the project passes its check. It outlasts its caller."""
        body = {
            "agent": agent,
            "message": message,
            "budget": budget,
            "thread": thread,
            "rounds": rounds,
            "at": at,
            "wait": wait,
            "then": then,
        }
        return Call("POST", route(id, "/turn"), caller, body=body)

    @operation
    def turn_begin(
        self,
        id: str,
        message: str,
        *,
        caller: Caller | None = None,
        thread: str | None = None,
        then: Then | None = None,
    ) -> Call[Turn]:
        """Begin a turn whose work the product does itself."""
        body = {"message": message, "thread": thread, "then": then}
        return Call("POST", route(id, "/turn-begin"), caller, body=body)

    @operation
    def turn_end(
        self, id: str, turn: str | None = None, *, caller: Caller | None = None
    ) -> Call[Turn]:
        """Build and check what was done since `turn_begin`, and end that turn."""
        return Call("POST", route(id, "/turn-end"), caller, body={"turn": turn})

    @operation
    def turn_stop(
        self, id: str, turn: str | None = None, *, caller: Caller | None = None
    ) -> Call[Turn]:
        """End the working turn, and keep its files. With `turn`, only if it is that one."""
        return Call("POST", route(id, "/turn-stop"), caller, body={"turn": turn})

    @operation
    def turns(self, id: str, *, limit: int = 100, caller: Caller | None = None) -> Call[list[Turn]]:
        """The latest turns, the oldest first."""
        return Call("GET", route(id, "/turns"), caller, query={"limit": limit})

    @operation
    def steps(
        self, id: str, turn: str, *, start: int = 0, caller: Caller | None = None
    ) -> Call[list[Step]]:
        """What a turn's runs have done, but for the first `start` steps."""
        return Call("GET", route(id, "/steps"), caller, query={"turn": turn, "start": start})

    @operation
    def undo(
        self,
        id: str,
        turn: str,
        *,
        caller: Caller | None = None,
        data: Literal["back"] | None = None,
    ) -> Call[Undone]:
        """Take back a turn and all after it. Its data goes back too, unless a hand changed that."""
        return Call("POST", route(id, "/undo"), caller, body={"turn": turn, "data": data})

    @operation
    def tools(self, *, caller: Caller | None = None) -> Call[list[Tool]]:
        return Call("GET", "/v1/tools", caller)

    @operation
    def tool(
        self, id: str, name: str, arguments: object = None, *, caller: Caller | None = None
    ) -> Call[ToolAnswer]:
        """Use one of an agent's tools, for an agent that runs elsewhere."""
        return Call("POST", route(id, "/tool"), caller, body={"name": name, "arguments": arguments})
