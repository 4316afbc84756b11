"""What an agent is, and what it is handed."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from orchestrator.base.names import Caller
from orchestrator.base.shapes.turns import Amounts, Tool, ToolAnswer

Role = Literal["person", "agent", "check"]


@dataclass(frozen=True, slots=True)
class Message:
    """A row of a memory table."""

    id: str
    thread: str
    agent: str
    workspace: str
    owner: str | None
    """The workspace's."""
    turn: str
    role: Role
    text: str
    time: str


class Memory(Protocol):
    """Where an agent's threads are kept. Its methods may be plain or async."""

    def add(self, message: Message, /) -> Awaitable[None] | None:
        """A message whose `id` is there already is left out. That happens after a restart."""

    def list(self, thread: str, /) -> Awaitable[Sequence[Message]] | Sequence[Message]:
        """In the order of adding."""


@dataclass(frozen=True, slots=True)
class Reply:
    """What one call of a model gave."""

    value: Any
    """Plain JSON, which the agent gets again when its run is replayed."""
    used: Amounts = field(default_factory=dict)
    text: str = ""
    """What the model said, for people to follow."""
    refused: bool = False
    """Stops the turn."""


class Run(Protocol):
    """One round of a turn. After a restart the agent runs again, and finished calls are replayed.

    So an agent must make the same calls in the same order, given the same answers.
    """

    @property
    def workspace(self) -> str: ...

    @property
    def turn(self) -> str: ...

    @property
    def round(self) -> int: ...

    @property
    def caller(self) -> Caller | None: ...

    @property
    def messages(self) -> Sequence[Message]:
        """The thread so far. The last is the person's message, or the check's findings."""

    @property
    def message(self) -> str:
        """The text of that last one."""

    @property
    def left(self) -> Amounts:
        """Of each unit in the budget."""

    @property
    def tools(self) -> Sequence[Tool]: ...

    async def model(self, call: Callable[[], Awaitable[Reply]], /) -> Reply:
        """Counts as one of `calls`. If a unit is used up, the turn stops instead."""

    async def tool(self, name: str, arguments: object = None, /) -> ToolAnswer:
        """One of `tools`. A wrong name or argument is an answer that has `failed`."""

    async def step(self, name: str, work: Callable[[], Awaitable[Any]], /) -> Any:
        """Other work that must not be done twice once it has finished. It gives plain JSON."""


AgentFunction = Callable[[Run], Awaitable[str | None]]
"""Returns its last word to the person."""


@dataclass(frozen=True, slots=True)
class Agent:
    run: AgentFunction
    memory: Memory | None = None
    """By default, the table in the home folder."""
    budget: Amounts = field(default_factory=dict)
    """For the units that a turn's own budget does not name."""
