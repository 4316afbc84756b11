"""One workspace's packages: which set its build box and its room are to have."""

import contextlib
import hashlib
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import trio

from orchestrator.base.bundle import Bundle
from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.folders import Folder, disk_errors
from orchestrator.boxes.box import Box
from orchestrator.boxes.failures import KilledError, is_no_fault_of_the_project
from orchestrator.boxes.view import Boxes
from orchestrator.builds.packages.cache import PackageSet, incomplete_key, read_ask
from orchestrator.builds.packages.installer import Installer
from orchestrator.builds.packages.manifest import (
    LOCKS,
    MANIFEST,
    MAX_LOCK,
    MAX_MANIFEST,
    Ask,
    Manifest,
)
from orchestrator.builds.sources import Sources


@dataclass(frozen=True, slots=True)
class Provided:
    packages: PackageSet | None
    findings: tuple[Finding, ...] = ()
    is_known: bool = True
    """False if the manifest is at fault. Then whatever packages a box has will do."""


@dataclass(frozen=True, slots=True)
class _Wanted:
    hashes: Mapping[str, str]
    """Of the manifests, as they were read."""
    manifest: Manifest | None = None
    ask: Ask | None = None
    key: str = ""
    instead: Provided = Provided(None)
    """If there is nothing to ask for."""


class Dependencies:
    def __init__(
        self, project: Path, boxes: Boxes, installer: Installer, on_progress: Callable[[str], None]
    ) -> None:
        self._project = project
        self._boxes = boxes
        self._installer = installer
        self._on_progress = on_progress
        self._wanted: _Wanted | None = None
        self._failed: tuple[str, TentError] | None = None
        self._forgiven = False

    def are_those_of(self, hashes: Mapping[str, str]) -> bool:
        """Whether the last that were provided are the ones for these sources."""
        return bool(self._wanted and self._wanted.hashes == _of_manifests(hashes))

    @contextlib.asynccontextmanager
    async def of(self, sources: Sources) -> AsyncIterator[Provided]:
        """The packages for these sources, installed if need be, and kept for the block."""
        wanted = self._wanted
        if not wanted or not self.are_those_of(sources.hashes):
            wanted = self._wanted = await trio.to_thread.run_sync(self._read, sources)
        if not wanted.manifest or not wanted.ask:
            yield wanted.instead
            return
        with self._installer.cache.holding(wanted.key):
            try:
                packages = await self._obtain(wanted.key, wanted.ask)
                findings = packages.findings
            except TentError as error:
                if error.code is not Code.CHECK_FAILED:
                    raise
                packages, findings = None, error.findings
            yield Provided(packages, tuple(map(wanted.manifest.placed, findings)), bool(packages))

    async def furnish(self, room: Box, bundle: Bundle) -> None:
        """Give a room the packages that its version was built with, even if they were pruned."""
        if not bundle.packages:
            return
        key, ask = await trio.to_thread.run_sync(read_ask, bundle.packages)
        cache = self._installer.cache
        with cache.holding(key):
            if packages := await self._installer.find(key):
                await self.lay_out(packages, room)
                return
        key = await trio.to_thread.run_sync(self._key, ask)
        with cache.holding(key):
            await self.lay_out(await self._obtain(key, ask), room)

    async def lay_out(self, packages: PackageSet, box: Box) -> None:
        on_host = self._boxes.tenant.trusted
        with box.usage:
            await box.use_folders(partial(packages.lay_out, box.spec.given, as_copy=on_host))

    def forgive(self) -> None:
        """Try again what has failed or was left out, though the manifests are as they were."""
        self._forgiven = True

    def rest(self) -> None:
        self._wanted = None

    async def _obtain(self, key: str, ask: Ask) -> PackageSet:
        installer, workspace = self._installer, self._boxes.workspace
        failed, forgiven = self._failed, self._forgiven
        self._failed, self._forgiven = None, False
        if found := await installer.find(key):
            return found
        if not forgiven and (found := await installer.find(incomplete_key(key, workspace))):
            return found
        try:
            if failed and failed[0] == key and not forgiven:
                raise failed[1].copy()
            return await installer.install(key, ask, self._boxes, self._tell)
        except TentError as error:
            if not isinstance(error, KilledError) and not is_no_fault_of_the_project(error):
                self._failed = key, error.copy()
            raise
        finally:
            installer.progress.pop(workspace, None)

    def _tell(self, progress: str) -> None:
        if self._installer.progress.get(self._boxes.workspace) != progress:
            self._installer.progress[self._boxes.workspace] = progress
            self._boxes.log.write("build", progress)
            self._on_progress(progress)

    def _read(self, sources: Sources) -> _Wanted:
        if not (names := _of_manifests(sources.hashes)):
            return _Wanted({})
        saved = {}
        with disk_errors("read the project's manifests"), Folder.open(self._project) as project:
            for name in names:
                limit, staged = (
                    MAX_MANIFEST if name == MANIFEST else MAX_LOCK,
                    sources.staged.get(name),
                )
                with (
                    contextlib.suppress(FileNotFoundError),
                    contextlib.nullcontext(project)
                    if not staged
                    else Folder.open(staged.parent) as top,
                ):
                    saved[name] = top.read(name, limit)
        read = {name: hashlib.sha256(content).hexdigest() for name, content in saved.items()}
        try:
            manifest = Manifest(saved.pop(MANIFEST, b"{}"))
        except ValueError:  # `tent` says where it is broken.
            return _Wanted(read, instead=Provided(None, is_known=False))
        if faults := manifest.faults():
            return _Wanted(read, instead=Provided(None, faults, is_known=False))
        ask = manifest.ask(next(iter(saved.values()), None))
        return _Wanted(read, manifest, ask, self._key(ask) if ask else "")

    def _key(self, ask: Ask) -> str:
        return self._installer.key(ask, on_host=self._boxes.tenant.trusted)


def _of_manifests(hashes: Mapping[str, str]) -> dict[str, str]:
    if MANIFEST not in hashes:
        return {}
    lock = [name for name in LOCKS if name in hashes][:1]
    return {name: hashes[name] for name in (MANIFEST, *lock)}
