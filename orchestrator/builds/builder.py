"""A workspace's build box, and the commands that run in it."""

import contextlib
import itertools
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import trio

from orchestrator.base.bundle import Bundle
from orchestrator.base.edits import Edit
from orchestrator.base.errors import Code, Finding, TentError, errors_among
from orchestrator.base.folders import Folder, remove_entry
from orchestrator.base.text import printable
from orchestrator.base.worker import in_worker
from orchestrator.boxes.box import Box
from orchestrator.boxes.pool import remove
from orchestrator.boxes.runtime import Kind, OnOutput
from orchestrator.boxes.view import Boxes
from orchestrator.builds.bundles import Bundles
from orchestrator.builds.packages.cache import PackageSet
from orchestrator.builds.packages.dependencies import Dependencies, Provided
from orchestrator.builds.report import Ran, Report, read_report
from orchestrator.builds.sources import Copy, Scanner, Sources

STDERR_SHOWN = 400
# A new workspace's first visit has the CPU first. A save that comes sooner does not wait for it.
WARM_UP_AFTER = 0.5


@dataclass(frozen=True, slots=True)
class Built:
    sources: str
    """The digest of what was built."""
    findings: tuple[Finding, ...]
    bundle: Bundle | None


@dataclass(frozen=True, slots=True)
class _BuildBox:
    box: Box
    copy: Copy
    packages: PackageSet | None
    """For good: other packages take a new box."""

    def suits(self, provided: Provided) -> bool:
        return self.box.alive and (not provided.is_known or provided.packages == self.packages)


class Builder:
    """Hold `turn` around each of its methods: a box runs one command at a time."""

    def __init__(
        self,
        project: Path,
        bundles: Bundles,
        boxes: Boxes,
        dependencies: Dependencies,
        env: Callable[[], Mapping[str, str]],
    ) -> None:
        self.turn = trio.StrictFIFOLock()
        self.dependencies = dependencies
        self._scanner = Scanner(project)
        self._bundles = bundles
        self._boxes = boxes
        self._env = env
        self._current: _BuildBox | None = None
        self._spare: Box | None = None
        """Taken by `warm_up`, and not yet given anything."""
        self._in_the_box = trio.StrictFIFOLock()
        self._proposed: Edit | None = None
        self._numbers = itertools.count(1)

    @property
    def is_fresh_and_boxed(self) -> bool:
        """Whether its next command would be the first in a container."""
        return not self._current and not self._boxes.tenant.trusted

    async def scan(self) -> Sources:
        env = {name: value for name, value in self._env().items() if name.startswith("VITE_")}
        sources = await trio.to_thread.run_sync(self._scanner.scan)
        if self._proposed:
            sources = await trio.to_thread.run_sync(sources.after, self._proposed)
        return replace(sources, env=env)

    async def build_proposed(self, edit: Edit) -> Built:
        """The project as it would be after an edit whose contents are files."""
        self._proposed = edit
        try:
            return await self.build(await self.scan())
        finally:
            self._proposed = None

    async def build(self, sources: Sources, *, release: bool = False) -> Built:
        async with self._box_for(sources) as (box, sources, provided):
            before = provided.findings + sources.left_out
            if errors_among(before):
                return Built(sources.digest, before, None)
            async with self._tent_build(box, release=release) as (number, report):
                seal = partial(self._seal, box.spec.work, number, report, provided.packages)
                return Built(sources.digest, report.findings + before, await box.use_folders(seal))

    async def adopt(self, bundle: Bundle) -> Bundle:
        """In place of a build."""
        self._boxes.check_space()
        return await trio.to_thread.run_sync(partial(self._bundles.adopt, bundle, flush=False))

    def warm_up(self, sources: Sources) -> None:
        """If a warm box is at hand, have it build these for nothing, so that a save is quick.

        It takes no turn, since nobody who only asks whether anything has changed should wait.
        """
        if self._boxes.has_warm(Kind.BUILD):
            self._spare = self._boxes.start(Kind.BUILD)
            self._boxes.background.start(partial(self._rehearse, self._spare, sources))

    async def _rehearse(self, spare: Box, sources: Sources) -> None:
        with spare.until_stopped():  # Or it would wake a workspace that was put to sleep.
            await trio.sleep(WARM_UP_AFTER)
            while self._boxes.are_any_awaited():  # noqa: ASYNC110 (nobody waits for this)
                await trio.sleep(WARM_UP_AFTER)
            if self._spare and not self._in_the_box.locked():
                async with self._box_for(sources) as (box, *_), self._tent_build(box) as (made, _):
                    await box.use_folders(partial(_delete_build, box.spec.work, made))

    async def check(self) -> tuple[Finding, ...]:
        async with self._box_for(await self.scan()) as (box, sources, provided):
            before = provided.findings + sources.left_out
            if errors_among(before):
                return before
            async with self._tent(box, "check", "--json") as report:
                return report.findings + before

    async def exec(self, command: Sequence[str], on_output: OnOutput) -> int:
        async with self._box_for(await self.scan()) as (box, *_), self._in_time(box, "The command"):
            return await box.exec(command, on_output)

    async def wake(self) -> Box:
        async with self._box_for(await self.scan()) as (box, *_):
            return box

    async def stop(self) -> None:
        """Remove its box."""
        if self._current:
            await remove([self._current.box])

    def rest(self) -> None:
        """Let go of what can be had again. This needs no turn."""
        self._scanner = Scanner(self._scanner.project)
        self.dependencies.rest()
        if self._current and not self._current.box.alive:
            self._current = None
        if self._spare and not self._spare.alive:
            self._spare = None

    def _seal(
        self, work: Path, number: str, report: Report, packages: PackageSet | None
    ) -> Bundle | None:
        try:
            if not report.ok:
                return None
            return self._bundles.seal(work, f"builds/{number}", packages.ask if packages else None)
        finally:
            in_worker(_delete_build, work, number)

    @contextlib.asynccontextmanager
    async def _box_for(self, sources: Sources) -> AsyncIterator[tuple[Box, Sources, Provided]]:
        """A box that holds the project, with the packages of the very manifests that it holds."""
        dependencies = self.dependencies
        async with self._in_the_box:
            while True:
                may_install = not dependencies.are_those_of(sources.hashes)
                async with dependencies.of(sources) as provided:
                    if may_install and provided.packages:  # People and agents write on meanwhile.
                        sources = await self.scan()
                    if dependencies.are_those_of(sources.hashes):
                        async with self._box_with(sources, provided) as (box, copied):
                            if dependencies.are_those_of(copied.hashes):
                                yield box, copied, provided
                                return
                sources = await self.scan()

    @contextlib.asynccontextmanager
    async def _box_with(
        self, sources: Sources, provided: Provided
    ) -> AsyncIterator[tuple[Box, Sources]]:
        async with self._boxes.building():
            if not self._current or not self._current.suits(provided):
                self._current = await self._replace_box(provided.packages)
            box, copy = self._current.box, self._current.copy
            with box.usage:
                copied = await box.use_folders(lambda: copy.update(self._scanner.project, sources))
                await box.ready()
                yield box, copied

    async def _replace_box(self, packages: PackageSet | None) -> _BuildBox:
        if self._current:
            self._current.box.stop()
        spare, self._spare = self._spare, None
        box = spare if spare and spare.alive else self._boxes.start(Kind.BUILD)
        try:
            if packages:
                await self.dependencies.lay_out(packages, box)
        except BaseException:
            box.stop()
            raise
        return _BuildBox(box, Copy(box.spec.given), packages)

    @contextlib.asynccontextmanager
    async def _tent_build(
        self, box: Box, *, release: bool = False
    ) -> AsyncIterator[tuple[str, Report]]:
        """Also gives the name of its folder."""
        number = str(next(self._numbers))
        out = f"{(await box.ready()).work_path}/builds/{number}"
        mode = () if release else ("--dev",)
        async with self._tent(box, "build", *mode, "--out", out, "--json") as report:
            yield number, report

    @contextlib.asynccontextmanager
    async def _tent(self, box: Box, *args: str) -> AsyncIterator[Report]:
        """Run `tent`. The box is kept for the block, and after it only if all was in order."""
        async with self._in_time(box, f"The {args[0]}"):
            ran = Ran.of(box, await box.ask("tent", args=args))
        if ran.stderr.strip():
            self._boxes.log.write("build", ran.stderr)
        if not (report := read_report(ran)):
            raise await _explain_silence(box, ran, args[0])
        try:
            yield report
        except BaseException:
            box.stop()
            raise
        if ran.spent:
            box.stop()

    @contextlib.asynccontextmanager
    async def _in_time(self, box: Box, what: str) -> AsyncIterator[None]:
        """A command that is given up on would run on, and only its box's end can stop it."""
        limit = self._boxes.config.build_timeout
        try:
            with trio.fail_after(limit):
                yield
            await box.check_quota(afresh=True)  # a command can be over before the watch looks
        except trio.TooSlowError:
            box.stop()
            raise TentError(
                Code.OUT_OF_TIME,
                f"{what} took more than {limit:g} s, and its box was killed.",
                "Look for a loop that never ends, or raise boxes.build_timeout.",
            ) from None
        except BaseException:
            box.stop()
            raise


async def _explain_silence(box: Box, ran: Ran, command: str) -> TentError:
    # Whether the kernel killed something for its memory is known for sure once the box has ended.
    box.stop()
    await box.gone.wait()
    said = printable(ran.stderr[-STDERR_SHOWN:]).strip()
    return box.out_of_memory(ran.stderr) or TentError(
        Code.BUILD_SAID_NOTHING,
        f"The {command} ended with exit code {ran.exit}, and with neither a version nor findings."
        f"\n{said}".rstrip(),
        "Look in the project's Vite configuration and plugins for what ends the process.",
    )


def _delete_build(work: Path, number: str) -> None:
    # If the box has made this impossible, it goes with the box's folder.
    with contextlib.suppress(OSError), Folder.open(work) as top, top.folder("builds") as builds:
        remove_entry(builds, number)
