"""The test side's builds: one at a time, each taking over from the last if it is good."""

import contextlib
from collections import deque
from collections.abc import Awaitable, Callable, Sequence

import trio

from orchestrator.base.backoff import Backoff
from orchestrator.base.bundle import Bundle
from orchestrator.base.errors import TentError, errors_among
from orchestrator.base.events import Events
from orchestrator.base.tasks import Job
from orchestrator.base.usage import Usage
from orchestrator.boxes.view import Boxes
from orchestrator.builds.builder import Builder, Built
from orchestrator.builds.bundles import Bundles
from orchestrator.builds.sources import Sources
from orchestrator.door import AssetCache
from orchestrator.engine.engine import Engine
from orchestrator.engine.holdings import Holdings
from orchestrator.engine.inspect import InspectTokens
from orchestrator.engine.rooms import Rooms
from orchestrator.workspaces.parts.outcome import Outcome, Retry
from orchestrator.workspaces.records import LastBuild, Records

# A response that was chosen from one bundle may be sent after the next has taken over.
BUNDLES_KEPT = 3
SHORTEST_PAUSE, LONGEST_PAUSE = 1.0, 300.0
# With Docker and the disk in order, the cause lies elsewhere, and may be the project.
MOST_UNASKED_RETRIES = 4


class Preview:
    def __init__(
        self,
        builder: Builder,
        bundles: Bundles,
        boxes: Boxes,
        rooms: Rooms,
        holdings: Holdings,
        cache: AssetCache,
        records: Records,
        events: Events,
        on_change: Callable[[], None],
        on_new_version: Callable[[], None],
        inspect_tokens: InspectTokens,
    ) -> None:
        self.engine = Engine(rooms, holdings, cache, self._load, self._on_visit, inspect_tokens)
        self.outcome = Outcome(())
        self.usage = Usage()
        """Builds, and visits to the project."""
        self.also_removed: Sequence[str] = ()
        """Besides what the project names in `removed`."""
        self.first_build: Callable[[Builder, Sources], Awaitable[Built]] | None = None
        """Stands in for the next, once."""
        self._builder = builder
        self._bundles = bundles
        self._boxes = boxes
        self._records = records
        self._events = events
        self._on_change = on_change
        self._on_new_version = on_new_version
        self._kept: deque[Bundle] = deque(maxlen=BUNDLES_KEPT)
        self._built_sources: str | None = None
        self._latest: Job[Outcome] | None = None
        self._waiting: Job[Outcome] | None = None
        self._retrying: Job[None] | None = None
        self._retries = Backoff(SHORTEST_PAUSE, LONGEST_PAUSE)

    @property
    def is_building(self) -> bool:
        return bool(self._latest and not self._latest.done.is_set())

    def restore(self, last: LastBuild) -> None:
        self._built_sources, self.outcome = last.sources, Outcome.restored(last)
        try:
            if last.version:
                self._bundles.check_stored(last.version)
                self.engine.restore(last.version)
        except TentError as error:
            self._built_sources, self.outcome = None, Outcome.of_trouble(error)
        self._make_known(self.outcome)

    def request(self, *, even_if_unchanged: bool = False) -> Job[Outcome]:
        """Build the project if it has changed. All who ask during one build share the next."""
        if even_if_unchanged:
            self._built_sources = None
            self._builder.dependencies.forgive()
        if not self._waiting:
            self._latest = self._waiting = self._boxes.background.start(self._take_turn)
            self._on_change()
        return self._waiting

    async def settled(self) -> Outcome:
        """The outcome of every build that has been asked for by now."""
        if not self._latest or self.outcome.retry is not Retry.AFTER_AN_EDIT:
            return await self.request().result()
        return await self._latest.result()

    async def check(self) -> Outcome:
        """Changes nothing that is served."""
        builder, holdings = self._builder, self.engine.holdings
        async with builder.turn:
            try:
                findings = await builder.check()
                # A box knows nothing of the rows, and only a build describes the tables.
                may_have_rows = holdings.has_store and not errors_among(findings)
                if may_have_rows and (bundle := (await builder.build(await builder.scan())).bundle):
                    await holdings.would_change_tables(bundle.description.definitions)
            except TentError as error:
                return Outcome.of_trouble(error)
        return Outcome(findings)

    async def withdraw(self) -> None:
        """Unless a build has succeeded meanwhile."""
        async with self._builder.turn:
            if errors_among(self.outcome.findings):
                await self.engine.withdraw()
                self._make_known(self.outcome)
                await self._store()

    def rest(self) -> None:
        self._kept.clear()
        self.engine.rest()

    async def _take_turn(self) -> Outcome:
        with self.usage:
            async with self._builder.turn:
                self._waiting = None
                began, before = trio.current_time(), self.engine.version
                try:
                    outcome = await self._build()
                except TentError as error:
                    self._built_sources, outcome = None, Outcome.of_trouble(error)
                if outcome:
                    self._make_known(outcome)
                    if self.engine.version != before:
                        self._on_new_version()
                    self._report(outcome, trio.current_time() - began)
                    await self._store()
                self._on_change()
                return self.outcome

    async def _build(self) -> Outcome | None:
        build, self.first_build = self.first_build or Builder.build, None
        sources = await self._builder.scan()
        if sources.digest == self._built_sources:
            return None
        self._events.emit("build", self._boxes.workspace, "started")
        built = await build(self._builder, sources)
        if built.bundle:
            is_new = built.bundle.version != self.engine.version
            await self.engine.take_over(
                built.bundle, self._rebuild_after_a_crash, self.also_removed
            )
            if is_new:
                self._kept.append(built.bundle)
        self._built_sources = built.sources
        return Outcome(built.findings)

    async def _rebuild_after_a_crash(self) -> None:
        """The store may then be a version ahead of what the record says is served."""
        last = LastBuild(self.engine.version, None, ())
        await self._records.set_last_build(self._boxes.workspace, last)

    async def _store(self) -> None:
        last = LastBuild(self.engine.version, self._built_sources, self.outcome.findings)
        try:
            await self._records.set_last_build(self._boxes.workspace, last)
        except TentError as error:  # a restart would go back to the version before
            self._note_trouble(error)
            return
        with contextlib.suppress(TentError):  # the next build prunes again
            served = await self.engine.bundle()
            keep = [*self._kept, served] if served else list(self._kept)
            await trio.to_thread.run_sync(self._bundles.prune, keep)

    async def _load(self, version: str) -> Bundle:
        try:
            bundle = await trio.to_thread.run_sync(self._bundles.load, version)
        except TentError as error:
            if not self.outcome.trouble:
                self._note_trouble(error)
            raise
        self._kept.append(bundle)
        return bundle

    def _note_trouble(self, error: TentError) -> None:
        self._built_sources = None
        self._boxes.log.write("build", str(error.to_finding()))
        self._make_known(Outcome.of_trouble(error))

    def _make_known(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.engine.announce(outcome.findings)
        self._on_change()
        if outcome.retry is Retry.AFTER_AN_EDIT:
            self._retries.reset()
        elif outcome.retry is Retry.ONCE_MENDED and self._retries.failures < MOST_UNASKED_RETRIES:
            self._retrying = self._retrying or self._boxes.background.start(self._retry_once_mended)

    async def _retry_once_mended(self) -> None:
        await trio.sleep(self._retries.seconds_left)
        if await self._boxes.until_mended():
            self._retries.reset()
        self._retrying = None
        if self.outcome.retry is not Retry.AFTER_AN_EDIT:
            self._retry()

    def _on_visit(self) -> Job[Outcome] | None:
        self.usage.touch()
        if self.outcome.retry is Retry.AFTER_AN_EDIT or self._retrying:
            return None
        if not self.is_building and not self._retries.seconds_left:
            self._retry()
        return None if self.engine.version else self._latest

    def _retry(self) -> None:
        self._retries.note_failure()  # until the build says otherwise
        self.request()

    def _report(self, outcome: Outcome, seconds: float) -> None:
        failed, version = errors_among(outcome.findings), self.engine.version
        headline = f"The build {'failed' if failed else f'made {version}'} in {seconds:.2f} s"
        self._boxes.log.write("build", "\n".join([headline, *map(str, outcome.findings)]))
        self._events.emit(
            "build",
            self._boxes.workspace,
            "failed" if failed else "succeeded",
            version=version,
            seconds=round(seconds, 3),
            findings=[finding.to_json() for finding in outcome.findings],
        )
