"""Serves a release on the test side, where a browser box can question it."""

import contextlib
import os
import sqlite3

from orchestrator.builds.bundles import Bundles


def serve_release(workspace):
    """Until the next edit. It restarts the orchestrator, so the test needs one of its own."""
    orchestrator, preview = workspace.orchestrator, workspace.version
    ran = workspace.exec("tent", "build", "--out", "/box/work/release", "--json")
    assert ran.exit == 0, ran
    (out,) = orchestrator.home.glob("_boxes/*/work/release")
    stored = orchestrator.home / workspace.id / "bundles"
    release = Bundles(stored).seal(out.parent, out.name)
    orchestrator.stop()
    with contextlib.suppress(FileNotFoundError):
        os.link(stored / f"{preview}.packages", stored / f"{release.version}.packages")
    with contextlib.closing(sqlite3.connect(orchestrator.home / "tentbox.db")) as db, db:
        db.execute(
            "UPDATE workspaces SET version = ? WHERE id = ?", (release.version, workspace.id)
        )
    orchestrator.start()
    assert workspace.version == release.version != preview
    return release


def in_both_modes(workspace):
    """Yields "dev", and then "release" with the release served."""
    assert workspace.version, workspace.findings
    yield "dev"
    serve_release(workspace)
    yield "release"


def browser_files(workspace):
    """The bytes of every file that the served version has for browsers, by its address."""
    stored = workspace.orchestrator.home / workspace.id / "bundles"
    bundle = Bundles(stored).load(workspace.version)
    named = bundle.description.browser.items()
    return {address: (bundle.files / asset.hash).read_bytes() for address, asset in named}
