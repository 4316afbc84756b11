"""A template is built once, and the workspaces that are made from it start with that bundle."""

import contextlib
from collections.abc import AsyncIterator, Container, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import trio

from orchestrator.base.errors import TentError
from orchestrator.base.folders import disk_errors, remove_tree
from orchestrator.builds.builder import Builder, Built
from orchestrator.builds.bundles import Bundles
from orchestrator.builds.packages.cache import PackageSet
from orchestrator.builds.sources import Sources

# Another owner's build may be standing in that owner's queue.
LONGEST_WAIT_FOR_ANOTHER = 10.0


@dataclass(frozen=True, slots=True)
class _Kept:
    built: Built
    packages: PackageSet | None


class TemplateBuild:
    """The latest of one template.

    It keeps only what a fresh box made as its first command, and gives that only to a workspace
    whose box would be given the very same. So no workspace has a say in another's bundle.
    """

    def __init__(self, folder: Path, is_the_operators: bool) -> None:
        self._folder = folder
        self._is_the_operators = is_the_operators
        self._bundles = Bundles(folder)
        self._kept: _Kept | None = None
        self._linking = trio.Lock()
        self._built = trio.Event()
        self._built.set()

    async def build(self, copied: Mapping[str, str], builder: Builder, sources: Sources) -> Built:
        """A workspace's first build. `copied` has the hashes of what the template gave it."""
        if sources != Sources(copied, ()) or not builder.is_fresh_and_boxed:
            return await builder.build(sources)
        async with builder.dependencies.of(sources) as provided:
            if not self._built.is_set() and not self._kept_for(sources, provided.packages):
                with trio.move_on_after(LONGEST_WAIT_FOR_ANOTHER):
                    await self._built.wait()
            if built := await self._hand_to(builder, sources, provided.packages):
                builder.warm_up(sources)
                return built
            done = self._built = trio.Event()
            try:
                built = await builder.build(sources)
                if built.sources == sources.digest:  # Otherwise a file was saved meanwhile.
                    await self._keep(built, provided.packages)
                return built
            finally:
                done.set()

    def _kept_for(self, sources: Sources, packages: PackageSet | None) -> Built | None:
        kept = self._kept
        suits = kept and (kept.built.sources, kept.packages) == (sources.digest, packages)
        return kept.built if kept and suits else None

    async def _hand_to(
        self, builder: Builder, sources: Sources, packages: PackageSet | None
    ) -> Built | None:
        if not self._kept_for(sources, packages):
            return None  # with no `await`, so that of many at once only one builds
        async with self._linking:
            if (built := self._kept_for(sources, packages)) and built.bundle:
                with contextlib.suppress(TentError):  # A build mends it, or says what is wrong.
                    return replace(built, bundle=await builder.adopt(built.bundle))
        return None

    async def _keep(self, built: Built, packages: PackageSet | None) -> None:
        bundle = built.bundle
        # Unlike ours, its build may draw a key for the server, which no two owners may share.
        if not bundle or (self._is_the_operators and bundle.description.server):
            return

        def store() -> _Kept:
            with disk_errors("store a template's bundle"):
                remove_tree(self._folder)
                self._folder.parent.mkdir(0o700, exist_ok=True)
            ours = self._bundles.adopt(bundle, flush=False)
            return _Kept(replace(built, bundle=ours), packages)

        async with self._linking:
            self._kept = None
            with contextlib.suppress(TentError):  # The next workspace is built like this one.
                self._kept = await trio.to_thread.run_sync(store)


@contextlib.asynccontextmanager
async def open_template_builds(
    folder: Path, names: Iterable[str], operators: Container[str]
) -> AsyncIterator[Mapping[str, TemplateBuild]]:
    """None outlasts the orchestrator, whose successor may have another image or other settings."""

    async def clear() -> None:
        with trio.CancelScope(shield=True), contextlib.suppress(OSError):
            await trio.to_thread.run_sync(remove_tree, folder)

    await clear()
    try:
        yield {
            name: TemplateBuild(folder / str(number), name in operators)
            for number, name in enumerate(names)
        }
    finally:
        await clear()
