"""One workspace's parts, wired together."""

import contextlib
import heapq
from collections.abc import AsyncIterator, Awaitable, Sequence
from functools import cached_property, partial
from pathlib import Path

import trio

from orchestrator.base.edits import Edit
from orchestrator.base.errors import Code, Finding, TentError, errors_among
from orchestrator.base.events import Listeners
from orchestrator.base.logs import Log
from orchestrator.base.shapes.turns import Point
from orchestrator.base.shapes.watching import LogLine
from orchestrator.base.shapes.workspaces import Info, Side, WorkspaceState
from orchestrator.base.tasks import Background
from orchestrator.boxes.box import Box
from orchestrator.boxes.pool import remove
from orchestrator.boxes.runtime import Kind
from orchestrator.boxes.tenant import Tenant
from orchestrator.boxes.view import Boxes
from orchestrator.builds.builder import Builder
from orchestrator.builds.bundles import Bundles
from orchestrator.builds.packages.dependencies import Dependencies
from orchestrator.door import Exchange, refusal
from orchestrator.engine.holdings import Holdings
from orchestrator.engine.inspect import InspectTokens
from orchestrator.engine.room import Supplies
from orchestrator.engine.rooms import Rooms
from orchestrator.evals.evaluator import Evaluator
from orchestrator.evals.output_console import Entry
from orchestrator.evals.sharing import Sharing
from orchestrator.evals.subject import Build
from orchestrator.playground.calls import OpenFile
from orchestrator.publishing.publisher import Publisher
from orchestrator.turns.points import Points
from orchestrator.turns.records import TurnRecords
from orchestrator.turns.site import Parts
from orchestrator.turns.snapshots import Snapshots
from orchestrator.turns.turns import Turns
from orchestrator.workspaces.counting import totals
from orchestrator.workspaces.editing import take_space_for
from orchestrator.workspaces.entrances.addresses import Entrance
from orchestrator.workspaces.entrances.entrances import Entrances
from orchestrator.workspaces.grounds import Grounds
from orchestrator.workspaces.parts.live_parts import LiveParts
from orchestrator.workspaces.parts.outcome import Retry
from orchestrator.workspaces.parts.preview import Preview
from orchestrator.workspaces.parts.secrets import Secrets
from orchestrator.workspaces.parts.settings import Settings
from orchestrator.workspaces.parts.still import Still
from orchestrator.workspaces.parts.stored_log import StoredLog
from orchestrator.workspaces.records import Record

# A box that was stopped, or a daemon that is restarting, is nothing for an agent to mend.
PAUSES_BEFORE_A_VERDICT = (0.0, 1.0, 5.0)


class Workspace:
    def __init__(self, record: Record, grounds: Grounds, background: Background) -> None:
        self.id = record.id
        self.record = record
        folder = grounds.home.workspace(record.id)
        self.project = record.folder or folder / "project"
        self.log = Log()
        self.stored_log = StoredLog(self.log, folder / "log.json")
        self.title = record.title or record.id
        self.open_file = record.open_file
        self.revision = 0
        """Grows whenever the project's files may have changed."""
        self.changes = Listeners[()]()
        self._grounds = grounds
        self.editing = trio.StrictFIFOLock()
        self.releasing = trio.StrictFIFOLock()
        """While another holds it, the releases, the live bundles and the live tables stay."""
        self.live_if_made: LiveParts | None = None
        """Most workspaces are never published, and pay nothing for a live side."""

        self.settings = Settings(record, grounds.records)
        self._meters = grounds.counting.meters(record)
        owner, meter = record.owner, self._meters["test"]
        tenant = Tenant(
            record.id,
            owner.id if owner else None,
            grounds.trusts(owner) and not record.receives,
            self.log,
            meter.build_time,
            meter.box_time,
            lambda: grounds.config.network.allow + self.settings.allowed_hosts,
            is_door_host=grounds.config.answers_to,
        )
        self.boxes = Boxes(grounds.pool, tenant, background)
        bundles = Bundles(folder / "bundles", self.boxes.check_space)
        env = partial(self.settings.env, "test")
        dependencies = Dependencies(self.project, self.boxes, grounds.installer, self._on_progress)
        self.builder = Builder(self.project, bundles, self.boxes, dependencies, env)
        self.secrets = Secrets(record.id, grounds.records)
        self.holdings = Holdings(
            folder / "data",
            grounds.home.scratch,
            "test",
            grounds.config,
            tenant,
            partial(self.secrets.of, "test"),
            self.boxes.check_space,
        )
        self.preview = Preview(
            self.builder,
            bundles,
            self.boxes,
            Rooms(self.boxes, Supplies(env, dependencies.furnish, self.holdings)),
            self.holdings,
            grounds.door.assets,
            grounds.records,
            grounds.events,
            self.changes.tell,
            self._on_new_version,
            InspectTokens(record.signing_key),
        )
        self.engine = self.preview.engine
        self.entrances = Entrances(self, record, grounds, self.engine, self._meters)
        self.sites = self.entrances.for_visitors(self._answer_live)
        self.evaluator = Evaluator(
            self.boxes, self.entrances.for_a_browser_box, self, grounds.config.sleep_after
        )
        self.evaluator.console.listeners.append(self._on_console)
        self.sharing = Sharing(self, self.evaluator, grounds.watcher, background)
        self.sharing.shared, self.sharing.allows_publish = record.shared, record.allows_publish
        self.turns = Turns(self._parts_for_turns(folder))

    @property
    def url(self) -> str:
        return self._grounds.addresses.url(self.id, Entrance.TEST)

    @property
    def live(self) -> LiveParts:
        if not self.live_if_made:
            self.boxes.background.check_open()  # Nobody would close it.
            meter = self._meters["live"]
            self.live_if_made = LiveParts(self, self._grounds, meter, self._on_progress)
        return self.live_if_made

    @cached_property
    def live_log(self) -> StoredLog:
        return StoredLog(Log("live "), self._grounds.home.workspace(self.id) / "live-log.json")

    @property
    def publisher(self) -> Publisher:
        return self.live.publisher

    @property
    def live_version(self) -> str | None:
        return self.live_if_made.side.version if self.live_if_made else None

    @property
    def build(self) -> Build:
        findings = self.preview.outcome.findings
        if self.preview.is_building:
            return Build("building", self.version, findings)
        return Build("failed" if errors_among(findings) else "succeeded", self.version, findings)

    @property
    def progress(self) -> str | None:
        return self._grounds.installer.progress.get(self.id)

    @property
    def version(self) -> str | None:
        return self.engine.version

    @property
    def state(self) -> WorkspaceState:
        if self.preview.is_building:
            return "building"
        return "awake" if any(box.alive for box in self._grounds.pool.boxes(self.id)) else "asleep"

    async def sleep(self) -> None:
        await remove(self._grounds.pool.boxes(self.id))
        await self.rest()
        if self.live_if_made:
            await self.live_if_made.rest()

    async def rest(self) -> None:
        """Let go of all that can be had again, so that a thousand sleepers cost little."""
        for part in (self.preview, self.builder, self.evaluator, self.turns.points):
            part.rest()
        await self.holdings.rest()
        await self.stored_log.put_away()

    async def wake(self) -> None:
        """Have the room up or, for a project without a server, the build box. The live room too."""
        if self.live_version:
            await self.live.side.engine.wake()
            if not self.version:
                return  # as in one that only receives
        if not self.version:
            await self.preview.settled()
        if not await self.engine.wake():
            await self.start_box(Kind.BUILD)

    async def start_box(self, kind: Kind, side: Side = "test") -> Box | None:
        """The running box of this kind. None for a room, if there is no server."""
        if side == "live":  # Its other boxes last for one publish.
            return await self.live.side.engine.wake() if kind is Kind.ROOM else None
        match kind:
            case Kind.ROOM:
                return await self.engine.wake()
            case Kind.BUILD:
                async with self.builder.turn:
                    return await self.builder.wake()
            case Kind.BROWSER:
                browser = self.evaluator.wake()
                await browser.opening.result()
                return browser.box
            case Kind.PACKAGE:
                return None  # It lasts for one installation, which a build asks for.

    def note_edit(self) -> None:
        self.revision += 1
        self.preview.request()
        self.changes.tell()

    async def apply_env(self) -> None:
        """Returns once the test side's build and room have its values."""
        self.engine.retire_room()
        await self.preview.request().result()

    async def up_to_date(self) -> tuple[Finding, ...]:
        if not await self.sharing.catch_up():
            self.preview.request()
        return (await self.preview.settled()).findings

    async def edit(self, edit: Edit) -> None:
        """Starts a build, and does not wait for it. No build ever gets a part of the edit."""
        turn = contextlib.nullcontext() if edit.is_one_rename else self.builder.turn
        async with turn, self.editing:
            await take_space_for(edit, self.project, self.boxes)
            self.boxes.background.check_open()  # By now its id, and its folder, may be another's.
            await trio.to_thread.run_sync(edit.apply, self.project)
            self.note_edit()

    @contextlib.asynccontextmanager
    async def held_still(self) -> AsyncIterator[Still]:
        async with self.builder.turn, self.editing:
            yield Still(self.project, self.builder)

    async def rebuild(self, removed: Sequence[str] = ()) -> tuple[Finding, ...]:
        self.preview.also_removed = removed
        try:
            self.note_edit()
            return (await self.preview.settled()).findings
        finally:
            self.preview.also_removed = ()

    async def withdraw(self) -> None:
        await self.preview.withdraw()

    async def check(self) -> tuple[Finding, ...]:
        return (await self.preview.check()).findings

    async def verdict(self) -> tuple[Finding, ...]:
        for pause in PAUSES_BEFORE_A_VERDICT:
            await trio.sleep(pause)
            outcomes = await self.preview.request().result(), await self.preview.check()
            cut_short = [one for one in outcomes if one.retry is not Retry.AFTER_AN_EDIT]
            if not cut_short:
                return tuple(dict.fromkeys(outcomes[0].findings + outcomes[1].findings))
        cut_short[0].raise_if_failed("check")
        return cut_short[0].findings

    async def list_points(self, limit: int) -> Sequence[Point]:
        return await self.turns.history(limit)

    async def retitle(self, title: str) -> None:
        await self._grounds.records.set_title(self.id, title)
        self.title = title
        self.changes.tell()

    async def keep_open(self, file: OpenFile) -> None:
        if file != self.open_file:
            await self._grounds.records.set_open_file(self.id, file)
            self.open_file = file

    async def read_log(self) -> list[LogLine]:
        return await self.stored_log.read()

    async def read_both_logs(self) -> list[LogLine]:
        """For the product. Agents and playgrounds get `read_log`, which is the test side's."""
        live = await self.live_log.read()
        test = await self.stored_log.read()
        live += [one for one in self.live_log.log.lines() if not live or one.time > live[-1].time]
        return list(heapq.merge(test, live, key=lambda line: line.time))

    def hang_up(self) -> None:
        """End the streams that would otherwise never end."""
        self.entrances.hang_up()
        if self.live_if_made:
            self.live_if_made.side.engine.hang_up()

    async def close(self) -> None:
        await self.holdings.close()
        await self.stored_log.put_away()
        if self.live_if_made:
            await self.live_if_made.close()

    def info(self) -> Info:
        addresses, owner = self._grounds.addresses, self.record.owner
        return Info(
            id=self.id,
            url=self.url,
            playground=addresses.url(self.id, Entrance.PLAYGROUND),
            project=self.project,
            state=self.state,
            version=self.version,
            findings=self.preview.outcome.findings,
            shared=self.sharing.shared,
            owner=owner.id if owner else None,
            created=self.record.created,
            usage=totals(self._meters),
            title=self.title,
            progress=self.progress,
            turn=self.turns.working,
            live_url=addresses.url(self.id, Entrance.LIVE),
            live_version=self.live_version,
        )

    def _parts_for_turns(self, folder: Path) -> Parts:
        grounds = self._grounds
        records, most = TurnRecords(grounds.database, self.id), grounds.config.points_kept
        points = Points(records, folder, self.project, most, grounds.pool.host.check_space)
        snapshots = Snapshots(folder / "snapshots", self.holdings)
        return Parts(self, grounds.staff, records, points, snapshots, Listeners[str]())

    def _answer_live(self, exchange: Exchange) -> Awaitable[None]:
        if self.live_version:
            return self.live.side.engine.answer(exchange, reloading=False)
        error = TentError(Code.NOT_FOUND, "Nothing is published here.", "Check the address.")
        return exchange.respond(refusal(exchange.request, error))

    def _on_new_version(self) -> None:
        # A share's reports must not be those of an older version.
        self.evaluator.show_new_version(waking=self.sharing.shared)

    def _on_progress(self, progress: str) -> None:
        self._grounds.events.emit("build", self.id, "installing", progress=progress)
        self.changes.tell()

    def _on_console(self, entries: list[Entry]) -> None:
        if entries:
            self._grounds.events.emit("console", self.id, "logged", entries=entries)
