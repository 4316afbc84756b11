"""The parts of one workspace's live side, wired together. None of them is the test side's."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

import trio

from orchestrator.base.database import Statement
from orchestrator.base.events import Listeners
from orchestrator.base.usage import Usage
from orchestrator.boxes.runtime import Kind
from orchestrator.boxes.view import Boxes
from orchestrator.builds.builder import Builder
from orchestrator.builds.bundles import Bundles
from orchestrator.builds.packages.dependencies import Dependencies
from orchestrator.builds.sources import Copy, Scanner
from orchestrator.engine.holdings import Holdings
from orchestrator.publishing.live import LiveSide
from orchestrator.publishing.publisher import Publisher, Setting
from orchestrator.publishing.records import ReleaseRecords
from orchestrator.publishing.targets.sender import Sender
from orchestrator.turns.records import TurnRecords
from orchestrator.turns.turns import Turns
from orchestrator.workspaces.counting import Meter
from orchestrator.workspaces.entrances.addresses import Entrance
from orchestrator.workspaces.grounds import Grounds
from orchestrator.workspaces.parts.secrets import Secrets
from orchestrator.workspaces.parts.settings import Settings
from orchestrator.workspaces.parts.stored_log import StoredLog


class Publishable(Protocol):
    id: str
    project: Path
    boxes: Boxes
    settings: Settings
    secrets: Secrets
    turns: Turns
    changes: Listeners[()]
    editing: trio.StrictFIFOLock
    releasing: trio.StrictFIFOLock

    @property
    def live_log(self) -> StoredLog: ...


class LiveParts:
    def __init__(
        self,
        workspace: Publishable,
        grounds: Grounds,
        meter: Meter,
        on_progress: Callable[[str], None],
    ) -> None:
        id, check_space = workspace.id, workspace.boxes.check_space
        folder = grounds.home.workspace(id)
        self._workspace = workspace
        self._grounds = grounds
        self._on_progress = on_progress
        self._env = partial(workspace.settings.env, "live")
        tenant = replace(
            workspace.boxes.tenant,
            side="live",
            log=workspace.live_log.log,
            build_time=meter.build_time,
            box_time=meter.box_time,
            failed_calls=Listeners[str](),
            outings=Listeners[str](),
            usage=Usage(),
        )
        if not grounds.config.lazy:
            tenant.usage.__enter__()  # a use that never ends
        self.boxes = Boxes(grounds.pool, tenant, workspace.boxes.background)
        secrets = partial(workspace.secrets.of, "live")
        self.side = LiveSide(
            folder / "live",
            self.boxes,
            Holdings(
                folder / "live",
                grounds.home.scratch,
                "live",
                grounds.config,
                tenant,
                secrets,
                check_space,
            ),
            self._dependencies(workspace.project),
            self._env,
            grounds.door.assets,
            check_space,
        )
        setting = Setting(
            grounds.addresses.url(id, Entrance.LIVE),
            folder / "candidate",
            grounds.config,
            grounds.events,
            check_space,
            workspace.changes.tell,
            workspace.releasing,
        )
        self.publisher = Publisher(self.side, ReleaseRecords(grounds.database, id), self, setting)
        self.sender = Sender(grounds.config.targets, self.publisher, self.boxes)

    async def look_after(self, rest_after: float) -> None:
        if self.side.version and not self._grounds.config.lazy:
            # On a full host, each such room would only put another to sleep.
            if self._grounds.pool.admission.has_room_to_spare(Kind.ROOM, self.boxes.tenant):
                self.side.keep_up()
        elif not self.boxes.all() and self.side.visits.idle_seconds > rest_after:
            await self.rest()

    async def rest(self) -> None:
        await self.side.rest()
        await self._workspace.live_log.put_away()

    async def close(self) -> None:
        await self.side.holdings.close()
        await self._workspace.live_log.put_away()

    async def lay_out_point(self, folder: Path) -> int:
        turns = self._workspace.turns
        await turns.tidy_if_due()
        await self.boxes.account.take_space(self._workspace.id)
        async with self._workspace.editing:
            point = await turns.points.make("publish")
            await turns.points.write_out(point, folder)
        return point.id

    async def lay_out_copy(self, folder: Path) -> None:
        project = self._workspace.project
        async with self._workspace.editing:
            sources = await trio.to_thread.run_sync(Scanner(project).scan)
            await trio.to_thread.run_sync(Copy(folder).update, project, sources)

    def builder(self, project: Path, bundles: Bundles) -> Builder:
        return Builder(project, bundles, self.boxes, self._dependencies(project), self._env)

    def noting(self, words: str) -> Statement:
        return TurnRecords(self._grounds.database, self._workspace.id).noting_outing(words)

    def _dependencies(self, project: Path) -> Dependencies:
        return Dependencies(project, self.boxes, self._grounds.installer, self._on_progress)
