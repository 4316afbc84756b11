"""Finds or makes the workspace for a folder that is served where it lies."""

import itertools
import os
from pathlib import Path

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import existing_folder
from orchestrator.base.names import MAX_ID, suggest_id
from orchestrator.base.project import is_source
from orchestrator.workspaces.registry import Registry
from orchestrator.workspaces.workspace import Workspace


async def workspace_in_place(
    home: Path, registry: Registry, path: str | os.PathLike[str], workspace_id: str | None
) -> Workspace:
    folder = existing_folder(path)
    _check_apart(home, folder)
    for known in registry.all():
        if known.record.folder == folder:
            if workspace_id in (None, known.id):
                return known
            # Two shares of one folder would take each other's requests.
            await known.unshare()
    taken = {known.id for known in registry.all()}
    workspace, _ = await registry.add(workspace_id or _free_id(folder.name, taken), None, folder)
    return workspace


def _check_apart(home: Path, folder: Path) -> None:
    if home.is_relative_to(folder) and is_source(home.relative_to(folder).as_posix()):
        problem = f"{folder} holds Tentbox's home folder, which no box may read."
    elif folder.is_relative_to(home) and folder.relative_to(home).parts[1:2] == ("project",):
        problem = f"{folder} is a workspace's own project."
    else:
        return
    raise TentError(Code.BAD_INPUT, problem, "Name another folder, or pass another --home.")


def _free_id(name: str, taken: set[str]) -> str:
    stem = suggest_id(name)
    numbered = (f"{suggest_id(stem[: MAX_ID - 6])}-{n}" for n in itertools.count(2))
    return next(one for one in itertools.chain([stem], numbered) if one not in taken)
