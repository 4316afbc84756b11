"""One box's whole life, from the queue until nothing of it is left."""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass

import trio

from orchestrator.base.config import Config
from orchestrator.base.errors import Code, TentError, internal_error
from orchestrator.base.folders import disk_errors, remove_tree
from orchestrator.base.tasks import open_nursery
from orchestrator.boxes.admission import Admission
from orchestrator.boxes.box import Box
from orchestrator.boxes.failures import KilledError
from orchestrator.boxes.lifecycle import Happened
from orchestrator.boxes.link import BrokenLinkError
from orchestrator.boxes.queue import FairQueue
from orchestrator.boxes.runtime import Container, Runtime, Stream

START_TIMEOUT = 60.0
# How long the runtime may take to report an end, and a program to exit once its link has closed.
EXIT_TIMEOUT = 10.0
QUOTA_INTERVAL = 0.2
# So that a tiny `pause_after` does not spin while its box is in use.
SHORTEST_SLEEP = 0.05

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Keeper:
    box: Box
    runtime: Runtime
    config: Config

    async def keep(self, admission: Admission, starts: FairQueue[object]) -> bool:
        """However it goes, the box ends here. Returns whether all of it could be removed."""
        box, removed = self.box, False
        try:
            async with contextlib.AsyncExitStack() as its_place:
                try:
                    with box.until_stopped():
                        await self.runtime.prepare(box.spec.kind)
                        owner = box.tenant.queues_as if box.tenant else "warm"
                        await its_place.enter_async_context(admission.admitted(owner, box))
                        async with starts.entered(owner, box):
                            box.container = await self.runtime.start(box.spec)
                    if box.container and not box.failure:
                        await self._run(box.container)
                except TentError as error:
                    box.stop(error)
                except Exception:
                    logger.exception("The %s of %s failed", box.name, box.workspace)
                    box.stop(internal_error())
                finally:
                    box.stop()
                    removed = await self._remove_container()
        finally:
            # Even under a container that could not be removed, which can then make no more files.
            removed = await self._remove_folders() and removed
            box.note(Happened.REMOVED)
        return removed

    async def _run(self, container: Container) -> None:
        box, exited = self.box, trio.Event()
        async with open_nursery() as nursery:
            nursery.start_soon(self._hear_it_out, container, exited)
            nursery.start_soon(self._keep_time, container)
            nursery.start_soon(self._sleep_when_idle)
            nursery.start_soon(self._keep_quota)
            with box.until_stopped():
                try:
                    await box.link.run(container)
                except BrokenLinkError as broken:
                    box.stop_for_nonsense(str(broken))
                else:
                    # Its exit, which ends this wait, will say more than the closed link does.
                    box.note(Happened.ENDED)
                    await trio.sleep(EXIT_TIMEOUT)
                    box.stop_for_nonsense("closed its link")
            if not exited.is_set():
                with trio.move_on_after(EXIT_TIMEOUT), contextlib.suppress(TentError):
                    await container.kill()
                    await exited.wait()

    async def _hear_it_out(self, container: Container, exited: trio.Event) -> None:
        box = self.box

        async def on_output(stream: Stream, data: bytes) -> None:
            next_read = box.output.take(stream, data)
            if box.alive:  # what is left after its end is bounded, and holds its last words
                await trio.sleep_until(next_read)

        try:
            box.exit = await container.wait(on_output)
            box.output.flush()
            said = box.output.last_words
            message = f"The {box.name} ended with exit code {box.exit.code}.\n{said}".rstrip()
            fix = f"`tentbox logs {box.workspace}` has what it printed."
            error_type = KilledError if box.exit.code > 128 else TentError
            box.stop(box.out_of_memory(said) or error_type(Code.BOX_STOPPED, message, fix))
        except TentError as error:
            box.stop(error)
        exited.set()

    async def _keep_time(self, container: Container) -> None:
        """See that it starts, and then pause it whenever it is idle, or else end it."""
        box = self.box
        try:
            with trio.fail_after(START_TIMEOUT):
                await box.until_running()
            while box.alive:
                await self._until_idle_for(self.config.pause_after)
                if box.unpaused.in_use:
                    await box.unpaused.until_unused()
                    continue
                if not container.can_pause:
                    box.stop()
                    return
                box.begin_to_pause()
                await container.pause()
                box.note(Happened.PAUSED)
                await box.needed.wait()
                await container.resume()
                box.note(Happened.RESUMED)
        except trio.TooSlowError:
            message = f"The {box.name} did not start in {START_TIMEOUT:g} s."
            box.stop(TentError(Code.OUT_OF_TIME, message, "Run `tentbox doctor`."))
        except TentError as error:
            await trio.sleep(1)  # if it has just died, its exit is the better explanation
            box.stop(error)

    async def _sleep_when_idle(self) -> None:
        await self.box.until_running()
        await self._until_idle_for(self.config.sleep_after)
        self.box.stop()

    async def _keep_quota(self) -> None:
        with contextlib.suppress(TentError):  # which has stopped the box
            while self.box.quota:
                await trio.sleep(QUOTA_INTERVAL)
                if self.box.tenant:
                    await self.box.check_quota()
                await self.box.until_running()

    async def _until_idle_for(self, seconds: float) -> None:
        while (left := seconds - self.box.idle_seconds) > 0:  # noqa: ASYNC110 (to a deadline)
            await trio.sleep(max(left, SHORTEST_SLEEP))

    async def _remove_container(self) -> bool:
        with trio.CancelScope(shield=True), self._or_left_to_the_reaper():
            if self.box.container:
                await self.box.container.remove()
            return True
        return False

    async def _remove_folders(self) -> bool:
        with trio.CancelScope(shield=True), self._or_left_to_the_reaper():
            await self.box.until_folders_are_free()
            with disk_errors("delete a box's folders"):
                await trio.to_thread.run_sync(remove_tree, self.box.spec.folder)
            return True
        return False

    @contextlib.contextmanager
    def _or_left_to_the_reaper(self) -> Iterator[None]:
        try:
            yield
        except TentError as error:
            logger.warning("Box %s will be removed later: %s", self.box.spec.id, error)
