"""Bundles that may go live. Until one does, it lies apart from all that the live side has."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

import trio

from orchestrator.base.bundle import Bundle
from orchestrator.base.errors import Code, Finding, TentError, errors_among
from orchestrator.base.folders import disk_errors, remove_tree
from orchestrator.builds.bundles import Bundles
from orchestrator.publishing.source import Source


@dataclass(frozen=True, slots=True)
class Candidate:
    bundle: Bundle
    """Its files last until the end of the block that gave it."""
    point: int | None
    """None in a dry run, and for a bundle from elsewhere."""
    findings: tuple[Finding, ...] = ()
    sources: str | None = None
    """The digest of what was built."""


@contextlib.asynccontextmanager
async def scratch(folder: Path) -> AsyncIterator[None]:
    try:
        with disk_errors("make a folder for the release"):
            await trio.to_thread.run_sync(remove_tree, folder)  # what a crash left
            await trio.Path(folder).mkdir(0o700)
            await trio.Path(folder / "project").mkdir()
        yield
    finally:
        with trio.CancelScope(shield=True), contextlib.suppress(OSError):
            await trio.to_thread.run_sync(remove_tree, folder)


async def build(source: Source, folder: Path, bundles: Bundles, *, dry_run: bool) -> Candidate:
    """From a copy in a `scratch` folder, which no later edit reaches."""
    project, point = folder / "project", None
    if dry_run:
        await source.lay_out_copy(project)
    else:
        point = await source.lay_out_point(project)
    builder = source.builder(project, bundles)
    try:
        # The build comes first, so that its box has run nothing else.
        built = await builder.build(await builder.scan(), release=True)
        findings = built.findings + (await builder.check() if built.bundle else ())
    finally:
        await builder.stop()
    findings = tuple(dict.fromkeys(findings))
    if not built.bundle or errors_among(findings):
        message = "The check failed, so nothing was published."
        raise TentError(Code.CHECK_FAILED, message, "Mend the errors among the findings.", findings)
    return Candidate(built.bundle, point, findings, built.sources)
