"""The narrow interface to whatever makes boxes. Nothing above it knows which that is."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal, Protocol

import trio

from orchestrator.base.config import BoxLimits
from orchestrator.base.errors import TentError

SOCKET = "link.sock"


class Kind(StrEnum):
    BUILD = "build"
    ROOM = "room"
    BROWSER = "browser"
    PACKAGE = "package"

    @property
    def noun(self) -> str:
        return "room" if self is Kind.ROOM else f"{self} box"

    @property
    def writes(self) -> bool:
        """Whether it has a work folder."""
        return self in (Kind.BUILD, Kind.PACKAGE)


@dataclass(frozen=True, slots=True)
class BoxSpec:
    """All that a runtime is told. A box's workspace is not among it."""

    id: str
    kind: Kind
    limits: BoxLimits
    folder: Path

    @property
    def given(self) -> Path:
        """What the orchestrator hands the box, which reads it as its project."""
        return self.folder / "in"

    @property
    def work(self) -> Path:
        """A build or package box's one writable folder."""
        return self.folder / "work"

    @property
    def link(self) -> Path:
        """Holds the box's way to the orchestrator, such as its SOCKET."""
        return self.folder / "link"

    def make_given(self) -> None:
        self.given.mkdir(parents=True)
        self.given.chmod(0o755)  # for a box's user, under any umask


@dataclass(frozen=True, slots=True)
class Exit:
    code: int
    out_of_memory: bool


@dataclass(frozen=True, slots=True)
class Stats:
    memory: int
    """In bytes, without the file cache that the kernel can take back."""
    cpu_seconds: float
    pids: int


@dataclass(frozen=True, slots=True)
class Listed:
    """A container of this home, as its runtime sees it."""

    id: str
    box: str


Stream = Literal["stdout", "stderr"]
# Output is read no faster than this returns, so a slow reader holds the writer back.
OnOutput = Callable[[Stream, bytes], Awaitable[None]]
# Is told each step of `prepare`, and None once there is no work.
OnProgress = Callable[[str | None], None]


class Container(Protocol):
    """A box that was started. Every method raises only TentError."""

    id: str
    work_path: str
    """The work folder, as the program in the box names it."""
    can_pause: bool

    async def accept(self) -> trio.SocketStream:
        """The next connection that the box opens on its link."""

    async def wait(self, on_output: OnOutput) -> Exit:
        """Pass on the program's output from its start, until it ends. Called once."""

    async def exec(self, command: Sequence[str], on_output: OnOutput) -> int:
        """Run another command in the box. Cancelling this does not end it; `kill` does."""

    async def stats(self) -> Stats:
        """What it uses now, paused or not. All is zero once it has ended."""

    async def pause(self) -> None: ...

    async def resume(self) -> None: ...

    async def kill(self) -> None:
        """End all that runs in it, paused or not. `wait` then tells how it ended."""

    async def remove(self) -> None:
        """Destroy it in any state, and release all that was held for it."""


class Runtime(Protocol):
    folder: Path
    """Where its boxes' folders are. It need not be on the home's file system."""
    is_on_this_host: bool
    """Whether its boxes take this host's memory."""

    async def refusal(self) -> TentError | None:
        """Why it will run no box until the operator acts. Being out of reach is no refusal."""

    async def prepare(self, kind: Kind) -> None:
        """Do the slow things that this kind needs once, such as building its image."""

    async def start(self, spec: BoxSpec) -> Container:
        """Start a box whose folders exist. If this fails or is cancelled, nothing is left."""

    async def list(self) -> Sequence[Listed]:
        """This home's containers. No answer is an error, never an empty list."""

    async def remove(self, container_id: str) -> None:
        """Destroy a listed container. One that is already gone is no error."""
