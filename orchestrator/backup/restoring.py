"""Fills an empty home from a backup. All of that happens, or none, whenever the process may die."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from orchestrator.backup.databases import workspaces_in
from orchestrator.backup.reader import damaged, unpack
from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.folders import disk_errors, remove_tree, sync_to_disk
from orchestrator.base.home import Home

OTHER_CONFIG = "tentbox.toml.restored"

_MAY_BE_THERE = {"tentbox.toml", "tentbox.lock", "lost+found", "_deploy", "_doctor"}
_NEVER_BACKED_UP = (_MAY_BE_THERE | {"_boxes", "_restoring", "_restored"}) - {"tentbox.toml"}


@dataclass(frozen=True, slots=True)
class Restored:
    time: str
    """At which the backup began."""
    workspaces: tuple[str, ...]
    findings: tuple[Finding, ...]


def restore(home: Home, source: BinaryIO) -> Restored:
    home.check_owner()
    with home.claim(), disk_errors("restore the backup"):
        _check_empty(home)
        draft = Home(home.restoring)
        try:
            draft.path.mkdir(0o700)
            began, left_out = unpack(source, draft.path)
            workspaces = _workspaces_of(draft)
            notes = _keep_own_config(home, draft)
            _sync_all_in(draft.path)
            draft.path.rename(home.restored)  # From here on, the next claim would finish it.
        finally:
            with contextlib.suppress(OSError):
                remove_tree(draft.path)
        sync_to_disk(home.path)
        home.finish_restoring()
        sync_to_disk(home.path)
    return Restored(began, workspaces, (*left_out, *notes))


def _check_empty(home: Home) -> None:
    if there := sorted(name for name in os.listdir(home.path) if name.lower() not in _MAY_BE_THERE):
        raise TentError(
            Code.ALREADY_EXISTS,
            f"{home.path} is not empty: it holds {', '.join(there[:5])}.",
            "Move that folder away, or pass another --home. Nothing was changed.",
        )


def _workspaces_of(draft: Home) -> tuple[str, ...]:
    if not draft.database.is_file():
        raise damaged(f"it has no {draft.database.name}")
    ids = tuple(workspaces_in(draft.database))
    names = set(os.listdir(draft.path))
    if missing := set(ids) - names:
        raise damaged(f"it has no folder for {min(missing)!r:.200}")
    if odd := names & _NEVER_BACKED_UP:
        raise damaged(f"{min(odd)} is out of place")
    return ids


def _keep_own_config(home: Home, draft: Home) -> tuple[Finding, ...]:
    """It is this machine's, as `init` wrote it, and the backup's may be another's."""
    own, other = (_config_in(one) for one in (home, draft))
    if not own or not other:
        return ()
    if own.read_bytes() == other.read_bytes():
        other.unlink()
        return ()
    other.rename(draft.path / OTHER_CONFIG)
    message = f"The home's own {own.name} stays. The backup's is beside it, as {OTHER_CONFIG}."
    fix = "Take over what you need of it, such as the API's keys."
    return (Finding(Code.LEFT_OUT.value, "warning", message, fix),)


def _config_in(home: Home) -> Path | None:
    return next((one for one in home.path.iterdir() if one.name.lower() == home.config.name), None)


def _sync_all_in(top: Path) -> None:
    for folder, _, names in os.walk(top):
        for name in (*names, "."):
            sync_to_disk(Path(folder, name))
