"""Installs packages for all of a home's workspaces, each set once, in a package box."""

import contextlib
import hashlib
import json
import logging
import os
import platform
import re
import weakref
from collections.abc import AsyncIterator, Callable
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import NoReturn

import trio

from orchestrator.base.config import PackagesConfig
from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.tasks import Background, open_nursery
from orchestrator.base.text import counted
from orchestrator.boxes.box import Box
from orchestrator.boxes.runtime import Kind
from orchestrator.boxes.view import Boxes
from orchestrator.builds.packages.cache import FORMAT, Cache, PackageSet, incomplete_key
from orchestrator.builds.packages.manifest import LOCK, MANIFEST, MAX_FINDINGS, Ask
from orchestrator.builds.packages.npmrc import RegistrySettings
from orchestrator.builds.packages.registry import Relay, open_client
from orchestrator.builds.report import Ran, read_report
from orchestrator.door import Door

PROGRESS_INTERVAL = 2.0
INSTALLED_OTHERWISE = "T1024"

_CPU = "arm64" if platform.machine() == "aarch64" else "x64"
_FOR_ANOTHER_MACHINE = re.compile(
    rf"darwin|win32|android|bsd|harmony|sunos|aix|wasm32|fsevents|musl|linux-(?!{_CPU})"
)

# Is told how it is going, in words for people.
OnProgress = Callable[[str], None]

logger = logging.getLogger(__name__)


class Installer:
    def __init__(
        self, config: PackagesConfig, cache: Cache, door: Door, background: Background
    ) -> None:
        self.cache = cache
        self.progress: dict[str, str] = {}
        """By workspace, for each that is waiting for packages."""
        self._config = config
        self._door = door
        self._background = background
        self._settings = RegistrySettings.find(config, os.environ)
        self._address = self._settings.address
        self._turns = weakref.WeakValueDictionary[str, trio.Lock]()

    def key(self, ask: Ask, *, on_host: bool) -> str:
        """Equal keys mean that a package box was given the same, so no workspace can spoil
        another's set. What was installed outside a box never goes into one.
        """
        said = json.dumps(
            [FORMAT, self._settings.address, platform.machine(), on_host, ask.manifest]
        )
        digest = hashlib.sha256(said.encode())
        if ask.lock is not None:
            digest.update(b"\n" + ask.lock.encode(errors="replace"))
        return digest.hexdigest()[:32]

    async def find(self, key: str) -> PackageSet | None:
        return await trio.to_thread.run_sync(self.cache.find, key)

    async def install(self, key: str, ask: Ask, boxes: Boxes, tell: OnProgress) -> PackageSet:
        """Hold `key` in the cache meanwhile. What npm refuses raises CHECK_FAILED with findings."""
        if not self._config.install:
            raise TentError(
                Code.REFUSED_BY_POLICY,
                "package.json asks for packages, and this host installs none.",
                "Take them out, or ask the operator to set packages.install = true.",
            )
        turn = self._turns.setdefault(key, trio.Lock())
        if turn.locked():
            tell("Waiting for the same packages to be installed for another workspace")
        async with turn:
            return await self.find(key) or await self._install_anew(key, ask, boxes, tell)

    async def prune(self) -> None:
        try:
            await self.cache.prune()
        except TentError as error:
            logger.warning("%s", error)

    async def _install_anew(self, key: str, ask: Ask, boxes: Boxes, tell: OnProgress) -> PackageSet:
        tell("Installing packages")
        began = trio.current_time()
        async with boxes.installing():
            box = boxes.start(Kind.PACKAGE)
            try:
                with box.usage:
                    findings, relay = await self._run_npm(box, ask, tell)
                    # The registry may do better for the next workspace.
                    if lacking := _left_out(relay):
                        key, findings = incomplete_key(key, boxes.workspace), findings + lacking
                    seal = partial(self.cache.seal, key, ask, findings, box.spec.work)
                    packages = await self.find(key) or await box.use_folders(seal)
            finally:
                box.stop()
                self._background.start(self.prune)
        seconds = trio.current_time() - began
        boxes.log.write(
            "build", f"Installed {counted(relay.downloaded, 'package')} in {seconds:.1f} s"
        )
        return packages

    async def _run_npm(
        self, box: Box, ask: Ask, tell: OnProgress
    ) -> tuple[tuple[Finding, ...], Relay]:
        await box.ready()
        self._address = address = self._address or await _npms_own_registry(box)
        await box.use_folders(partial(_hand_over, ask, box.spec.given))
        limit = self._config.install_timeout
        async with open_client(self._settings, address) as client, open_nursery() as nursery:
            relay = Relay(client, address, box.stop)
            box.link.on_visit = partial(self._door.attend, look_up=lambda host: relay)
            nursery.start_soon(_keep_telling, relay, tell)
            with trio.move_on_after(limit):
                findings = _read_answer(box, await box.ask("install"))
                await box.check_quota()
                return findings, relay
        raise TentError(
            Code.OUT_OF_TIME,
            f"Installing the packages took more than {limit:g} s.",
            "Add a package-lock.json, use fewer packages, or raise packages.install_timeout.",
        )


async def _npms_own_registry(box: Box) -> str:
    """The box has been given nothing yet, so this is the word of our own image."""
    address = await box.ask("registry")
    if not isinstance(address, str) or not address.startswith("https://"):
        raise box.stop_for_nonsense("named no registry")
    return address.rstrip("/") + "/"


def _hand_over(ask: Ask, folder: Path) -> None:
    with disk_errors("hand the manifests to the package box"):
        for name, text in ((MANIFEST, ask.manifest), (LOCK, ask.lock)):
            if text is not None:
                (folder / name).write_text(text, "utf-8", errors="replace")
                (folder / name).chmod(0o644)


def _read_answer(box: Box, answer: object) -> tuple[Finding, ...]:
    if not (report := read_report(Ran.of(box, answer))):
        raise box.stop_for_nonsense("gave neither packages nor findings")
    if not report.ok:
        fix = "Mend the errors among the findings."
        raise TentError(Code.CHECK_FAILED, "The installation failed.", fix, report.findings)
    return report.findings


def _left_out(relay: Relay) -> tuple[Finding, ...]:
    """What npm went on without, because it is optional. Most native binaries are."""
    return tuple(
        Finding(
            INSTALLED_OTHERWISE,
            "warning",
            f'The optional package "{name}" was left out: the registry lacks or refuses it.',
            "If it is needed, mend that and run `tentbox build`.",
        )
        for name in sorted(filterfalse(_FOR_ANOTHER_MACHINE.search, relay.withheld))[:MAX_FINDINGS]
    )


async def _keep_telling(relay: Relay, tell: OnProgress) -> NoReturn:
    while True:
        before = relay.traffic.bytes_out
        await trio.sleep(PROGRESS_INTERVAL)
        if relay.downloaded:
            unpacking = ", unpacking" * (relay.traffic.bytes_out == before)
            tell(f"Installing packages: {relay.downloaded:,} downloaded{unpacking}")
        elif relay.traffic.requests:
            tell(f"Installing packages: {relay.traffic.requests:,} looked up")


@contextlib.asynccontextmanager
async def open_installer(
    folder: Path, config: PackagesConfig, check_space: Callable[[], None]
) -> AsyncIterator[Installer]:
    cache = Cache(folder, config.cache_size, check_space)
    with contextlib.suppress(TentError):  # Assets are served whatever the disk says.
        await trio.to_thread.run_sync(cache.clear_scrap)
    # Apart from the visitors', whose seats, log and counts a package box has no part in.
    door = Door(product_cookies=())
    async with open_nursery() as nursery:
        installer = Installer(config, cache, door, Background(nursery))
        nursery.start_soon(door.keep_time)
        nursery.start_soon(installer.prune)
        yield installer
