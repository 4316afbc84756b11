"""A build box, started only to be looked at. It is the kind that has every mount."""

import contextlib
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import NoReturn

import trio

from orchestrator.base.config import BoxLimits
from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import Folder, disk_errors, remove_tree
from orchestrator.base.quantities import format_size
from orchestrator.base.tasks import open_nursery
from orchestrator.boxes.runtime import BoxSpec, Container, Stream

TIMEOUT = 60

Start = Callable[[BoxSpec], Awaitable[Container]]


@dataclass(frozen=True, slots=True)
class Trial:
    spec: BoxSpec
    container: Container

    async def sh(self, script: str, *arguments: str) -> tuple[int, str]:
        """The exit code and the output of a script that runs in the box."""
        said = _Said()
        code = await self.container.exec(["sh", "-c", script, "sh", *arguments], said.take)
        return code, said.text


class _Said:
    def __init__(self) -> None:
        self.text = ""

    async def take(self, stream: Stream, data: bytes) -> None:
        self.text += data.decode(errors="replace")


@contextlib.asynccontextmanager
async def open_trial(start: Start, spec: BoxSpec) -> AsyncIterator[Trial]:
    """A box that has dialled its link and answered on it."""
    async with contextlib.AsyncExitStack() as at_last:
        await _clear(spec)  # of what a crash has left
        at_last.push_async_callback(_clear, spec)
        with disk_errors("make a box's folders"):
            spec.make_given()
        container = await start(spec)
        at_last.push_async_callback(container.remove)
        with trio.move_on_after(TIMEOUT) as waiting:
            async with contextlib.AsyncExitStack() as links, open_nursery() as nursery:
                nursery.start_soon(_fail_when_it_ends, container, spec.limits)
                # The box exits once this closes, so it outlasts the watch.
                await _ping(await links.enter_async_context(await container.accept()))
                yield Trial(spec, container)
    if waiting.cancelled_caught:
        raise TentError(
            Code.OUT_OF_TIME,
            f"A box started, but did not answer in {TIMEOUT} s.",
            "Check the machine's load, and that boxes.cpus is not tiny.",
        )


async def _clear(spec: BoxSpec) -> None:
    with trio.CancelScope(shield=True), disk_errors("delete the trial box's folders"):
        await trio.to_thread.run_sync(remove_tree, spec.folder)


async def check_folders(trial: Trial, unshared: Callable[[str], TentError]) -> str:
    """Send a word in through one mount, and back out through the other.

    Each side looks once too soon, since a network file system may remember that it found nothing.
    """
    word = secrets.token_hex(6)

    def has_arrived() -> bool:
        with disk_errors("read a box's work folder"), Folder.open(trial.spec.work) as work:
            return bool(work.status(word))

    await trial.sh('test -e "$1"', word)
    with disk_errors("write in a box's folder"):
        (trial.spec.given / word).touch()
    unseen, _ = await trial.sh('test -e "$1"', word)
    if unseen:
        raise unshared("project")
    has_arrived()
    refused, said = await trial.sh('touch "$1"', f"{trial.container.work_path}/{word}")
    if refused:
        raise TentError(
            Code.DISK,
            f"A box cannot write in its work folder: {said.strip()}",
            "The home, or on Kubernetes the volume, must let files have any owner, as a local"
            " disk does.",
        )
    if not has_arrived():
        raise unshared("work")
    return "the box reads its project, and what it writes arrives"


async def _ping(control: trio.SocketStream) -> None:
    heard = b""
    with contextlib.suppress(trio.BrokenResourceError):
        await control.send_all(b'{"id": 1, "op": "ping"}\n')
        async for data in control:
            heard += data
            if heard.count(b"\n") == 2:  # the line that opens the link, and the answer
                return
    await trio.sleep_forever()  # its exit will say more than the closed link does


async def _fail_when_it_ends(container: Container, limits: BoxLimits) -> NoReturn:
    said = _Said()
    ended = await container.wait(said.take)
    if ended.out_of_memory:
        message = f"A build box ran out of its {format_size(limits.memory)} of memory while idle."
        raise TentError(Code.OUT_OF_MEMORY, message, "Raise boxes.memory.")
    raise TentError(
        Code.BOX_STOPPED,
        f"A box ended by itself, with exit code {ended.code}.\n{said.text[-1500:]}".rstrip(),
        "Raise the limits under [boxes], if you lowered them. Or else remove the tentbox/tent"
        " image, as with `docker rmi`, to have it made anew.",
    )
