"""The test side's builds: one at a time, each taking over from the last if it is good."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import trio

from orchestrator.base.bundle import Bundle
from orchestrator.base.errors import Code, Finding, TentError, errors_among
from orchestrator.base.tasks import Job
from orchestrator.boxes.pool import Boxes
from orchestrator.builds.builder import Builder
from orchestrator.builds.bundles import Bundles
from orchestrator.engine.engine import Engine
from orchestrator.workspaces.records import LastBuild, Records

# A response that was chosen from one bundle may be sent after the next has taken over.
BUNDLES_KEPT = 3

# These may be no fault of the project's, so they do not stand until its next edit.
_WORTH_ANOTHER_TRY = (Code.NO_RUNTIME, Code.NO_IMAGE, Code.DISK, Code.BOX_STOPPED)


@dataclass(frozen=True, slots=True)
class Outcome:
    findings: tuple[Finding, ...]
    trouble: TentError | None = None
    """Why the build did not run to its end, or its server did not start."""

    @classmethod
    def of_trouble(cls, error: TentError) -> Self:
        return cls((error.to_finding(),), error.copy())

    def raise_if_failed(self, what: str) -> None:
        if error := self.trouble:
            raise TentError(error.code, error.message, error.fix, self.findings)
        if errors_among(self.findings):
            fix = "Mend the errors among the findings."
            raise TentError(Code.CHECK_FAILED, f"The {what} failed.", fix, self.findings)


class Preview:
    def __init__(
        self,
        builder: Builder,
        bundles: Bundles,
        engine: Engine,
        boxes: Boxes,
        records: Records,
        on_new_version: Callable[[], None],
    ) -> None:
        self.outcome = Outcome(())
        self._builder = builder
        self._bundles = bundles
        self._engine = engine
        self._boxes = boxes
        self._records = records
        self._on_new_version = on_new_version
        self._kept: deque[Bundle] = deque(maxlen=BUNDLES_KEPT)
        self._built_sources: str | None = None
        self._latest: Job[Outcome] | None = None
        self._waiting: Job[Outcome] | None = None

    @property
    def is_building(self) -> bool:
        return bool(self._latest and not self._latest.done.is_set())

    async def restore(self, last: LastBuild) -> None:
        self._built_sources, self.outcome = last.sources, Outcome(last.findings)
        try:
            if last.version:
                self._kept.append(await trio.to_thread.run_sync(self._bundles.load, last.version))
                await self._engine.take_over(self._kept[-1])
        except TentError as error:
            self._built_sources, self.outcome = None, Outcome.of_trouble(error)
        self._engine.announce(self.outcome.findings)

    def request(self, *, even_if_unchanged: bool = False) -> Job[Outcome]:
        """Build the project if it has changed. All who ask during one build share the next."""
        if even_if_unchanged:
            self._built_sources = None
        if not self._waiting:
            self._latest = self._waiting = self._boxes.background.start(self._take_turn)
        return self._waiting

    async def settled(self) -> Outcome:
        """The outcome of every build that has been asked for by now."""
        trouble = self.outcome.trouble
        if not self._latest or (trouble and trouble.code in _WORTH_ANOTHER_TRY):
            return await self.request().result()
        return await self._latest.result()

    async def _take_turn(self) -> Outcome:
        async with self._builder.turn:
            self._waiting = None
            began, before = trio.current_time(), self._engine.version
            try:
                outcome = await self._build()
            except TentError as error:
                self._built_sources, outcome = None, Outcome.of_trouble(error)
            if outcome:
                self.outcome = outcome
                self._engine.announce(outcome.findings)
                if self._engine.version != before:
                    self._on_new_version()
                self._log(outcome, trio.current_time() - began)
                await self._store()
            return self.outcome

    async def _build(self) -> Outcome | None:
        sources = await self._builder.scan()
        if sources.digest == self._built_sources:
            return None
        built = await self._builder.build(sources)
        if built.bundle and built.bundle.version != self._engine.version:
            await self._engine.take_over(built.bundle)
            self._kept.append(built.bundle)
        self._built_sources = built.sources
        return Outcome(built.findings)

    async def _store(self) -> None:
        last = LastBuild(self._engine.version, self._built_sources, self.outcome.findings)
        try:
            await self._records.set_last_build(self._boxes.workspace, last)
            await trio.to_thread.run_sync(self._bundles.prune, tuple(self._kept))
        except TentError as error:  # the version is served all the same, and the next build stores
            self._boxes.log.write("build", str(error.to_finding()))

    def _log(self, outcome: Outcome, seconds: float) -> None:
        how = "failed" if errors_among(outcome.findings) else f"made {self._engine.version}"
        lines = [f"The build {how} in {seconds:.2f} s", *map(str, outcome.findings)]
        self._boxes.log.write("build", "\n".join(lines))
