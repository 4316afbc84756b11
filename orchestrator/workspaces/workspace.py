"""One workspace's parts, wired together."""

from dataclasses import dataclass
from functools import partial

import trio

from orchestrator.base.errors import Finding, TentError
from orchestrator.base.home import Home
from orchestrator.base.logs import Log
from orchestrator.base.tasks import Background, Job
from orchestrator.boxes.pool import Boxes, Pool
from orchestrator.builds.builder import Builder
from orchestrator.builds.bundles import Bundles
from orchestrator.door import Door, Site
from orchestrator.engine.engine import Engine
from orchestrator.evals.evaluator import Evaluator, Pages
from orchestrator.evals.share import Share
from orchestrator.evals.watcher import Watcher
from orchestrator.workspaces.access import Access
from orchestrator.workspaces.addresses import Addresses, Entrance
from orchestrator.workspaces.info import Info
from orchestrator.workspaces.preview import Preview
from orchestrator.workspaces.records import Record, Records
from orchestrator.workspaces.sites import make_sites


@dataclass(frozen=True, slots=True)
class Grounds:
    """What all the workspaces of a home have in common."""

    home: Home
    records: Records
    pool: Pool
    door: Door
    watcher: Watcher
    addresses: Addresses
    addresses_in_boxes: Addresses
    """The default addresses, which work inside a box whatever DNS and TLS the real ones need."""
    access: Access


class Workspace:
    def __init__(self, record: Record, grounds: Grounds, background: Background) -> None:
        self.id = record.id
        self.record = record
        folder = grounds.home.workspace(record.id)
        self.project = record.folder or folder / "project"
        self.log = Log()
        self._grounds = grounds
        self._background = background
        self._share: tuple[Share, Job[None]] | None = None
        self._sharing = trio.Lock()

        boxes = Boxes(grounds.pool, record.id, self.log, background)
        bundles = Bundles(folder / "bundles")
        self.engine = Engine(boxes)
        self.sites = make_sites(record, self.engine, grounds.addresses, grounds.access)
        self.builder = Builder(self.project, bundles, boxes)
        self.evaluator = Evaluator(boxes, self._pages_for_browser_box(), self)
        self.preview = Preview(
            self.builder,
            bundles,
            self.engine,
            boxes,
            grounds.records,
            self.evaluator.show_new_version,
        )

    @property
    def version(self) -> str | None:
        return self.engine.version

    async def restore(self) -> None:
        await self.preview.restore(self.record.last_build)
        if self.record.shared:
            try:
                await self.share()
            except TentError as error:
                self.log.write("share", f"{error.code}: {error.message} {error.fix}")

    async def up_to_date(self) -> tuple[Finding, ...]:
        if self._share:
            await self._share[0].catch_up()
        else:
            self.preview.request()
        return (await self.preview.settled()).findings

    async def share(self) -> None:
        async with self._sharing:
            await self._end_share()
            share = Share(
                self.project,
                self._grounds.watcher,
                self.log,
                rebuild=self.preview.request,
                run_eval=self.evaluator.run,
            )
            share.recover()
            self._share = share, self._background.start(share.serve)
            await share.catch_up()

    async def unshare(self) -> None:
        async with self._sharing:
            await self._end_share()

    def info(self) -> Info:
        addresses, owner = self._grounds.addresses, self.record.owner
        is_awake = any(box.alive for box in self._grounds.pool.boxes(self.id))
        return Info(
            id=self.id,
            url=addresses.url(self.id, Entrance.TEST),
            playground=addresses.url(self.id, Entrance.PLAYGROUND),
            project=self.project,
            state="building" if self.preview.is_building else "awake" if is_awake else "asleep",
            version=self.version,
            findings=self.preview.outcome.findings,
            shared=self._share is not None,
            owner=owner.id if owner else None,
            created=self.record.created,
        )

    async def _end_share(self) -> None:
        if self._share:
            (share, serving), self._share = self._share, None
            share.disown()
            await serving.cancel()

    def _pages_for_browser_box(self) -> Pages:
        addresses = self._grounds.addresses_in_boxes
        sites = make_sites(self.record, self.engine, addresses, None)

        def look_up(host: str) -> Site | None:
            found = addresses.find(host)
            return sites.get(found[1]) if found and found[0] == self.id else None

        return Pages(
            playground=addresses.url(self.id, Entrance.PLAYGROUND) + "/",
            output=addresses.url(self.id, Entrance.TEST) + "/",
            on_visit=partial(self._grounds.door.attend, look_up=look_up),
        )
