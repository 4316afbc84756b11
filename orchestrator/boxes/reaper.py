"""Removes what is left of boxes that nobody keeps: after a crash, or with the runtime down."""

import contextlib
import logging
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NoReturn

import trio

from orchestrator.base.errors import TentError
from orchestrator.base.folders import disk_errors, remove_tree
from orchestrator.base.tasks import one_round
from orchestrator.boxes.ledger import Ledger
from orchestrator.boxes.runtime import Runtime

# Soon after trouble, since a create that was under way at a crash may yet make its container.
SHORTEST_INTERVAL = 1.0
LONGEST_INTERVAL = 60.0
LONGEST_WHILE_FAILING = 4.0
LAST_SWEEP = 20.0

logger = logging.getLogger(__name__)


class Reaper:
    def __init__(self, runtimes: Sequence[Runtime], ledger: Ledger, kept: Container[str]) -> None:
        """A box is among `kept` from before its folder is made until after it is removed."""
        self._runtimes = runtimes
        self._ledger = ledger
        self._kept = kept
        self._interval = SHORTEST_INTERVAL
        self._resting = trio.CancelScope()
        self._sweeping = trio.Lock()

    def hurry(self) -> None:
        self._interval = SHORTEST_INTERVAL
        self._resting.deadline = min(self._resting.deadline, trio.current_time() + self._interval)

    async def run(self) -> NoReturn:
        complaint = None
        while True:
            with one_round("the reaper"):
                try:
                    await self.sweep()
                    complaint = None
                except TentError as error:
                    if error.message != complaint:
                        logger.warning("%s %s", error.message, error.fix)
                    complaint = error.message
                    self._interval = min(self._interval, LONGEST_WHILE_FAILING)
            with trio.move_on_after(self._interval) as self._resting:
                self._interval = min(2 * self._interval, LONGEST_INTERVAL)
                await trio.sleep_forever()

    async def finish(self) -> None:
        """A stop may have cut a sweep short, and what that left would run on unwatched."""
        with trio.move_on_after(LAST_SWEEP, shield=True), contextlib.suppress(TentError):
            await self.sweep()

    async def sweep(self) -> list[str]:
        """Returns the containers' ids. A failure is raised once all else has been tried."""
        async with self._sweeping:
            served = await self._ledger.workspaces()
            strays, failures = [], []
            for runtime in self._runtimes:
                try:
                    for listed in await runtime.list():
                        if listed.box not in self._kept:
                            await runtime.remove(listed.id)
                            strays.append(listed.id)
                            whose = served.get(listed.box, "no workspace")
                            logger.info("Removed the stray box %.12s, of %s", listed.id, whose)
                except TentError as error:
                    failures.append(error)
            failures += await self._delete_folders()
            if failures:
                raise failures[0]
            for box_id in served:
                if box_id not in self._kept:
                    await self._ledger.remove(box_id)
            return strays

    async def _delete_folders(self) -> list[TentError]:
        """One may be beyond us: kubelet makes the missing folders of a late pod anew, as root."""
        failures = []
        with disk_errors("list the folders of old boxes"):
            folders = await trio.to_thread.run_sync(self._folders)
        for folder in sorted(folders):
            try:
                with disk_errors(f"delete {folder}, which an old box has left"):
                    if folder.name not in self._kept:
                        await trio.to_thread.run_sync(remove_tree, folder)
            except TentError as error:
                failures.append(error)
        return failures

    def _folders(self) -> set[Path]:
        return {folder for runtime in self._runtimes for folder in runtime.folder.glob("*")}
