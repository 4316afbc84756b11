"""Turns what a caller sends into an edit of a project."""

import contextlib
import re
import tempfile
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import BinaryIO

import trio

from orchestrator.base.edits import Edit, encode_text
from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.folders import disk_errors, remove_tree
from orchestrator.base.project_files import list_files
from orchestrator.boxes.view import Boxes
from orchestrator.workspaces.seeds import choose_seed

Files = Mapping[str, str | bytes | None]


def edit_of(files: Files, expect: Mapping[str, str | None]) -> Edit:
    for path, hash in expect.items():
        if hash is not None and not re.fullmatch("[0-9a-fA-F]{64}", hash):
            message = f"What is expected of {path!r:.200} is not a hash."
            raise TentError(Code.BAD_INPUT, message, "Give the content's SHA-256 in hex, or null.")
    contents = {
        path: encode_text(path, content) if isinstance(content, str) else content
        for path, content in files.items()
    }
    return Edit(contents, {path: hash and hash.lower() for path, hash in expect.items()})


async def take_space_for(edit: Edit, project: Path, boxes: Boxes) -> None:
    """An owner who is over their quota can still make a project smaller."""
    if boxes.account.quotas.disk is not None:
        growth = await trio.to_thread.run_sync(edit.growth, project)
        if growth > 0:
            await boxes.account.take_space(boxes.workspace, growth)


@contextlib.asynccontextmanager
async def edit_from_archive(
    archive: BinaryIO, scratch: Path, *, replace: bool
) -> AsyncIterator[tuple[Edit, tuple[Finding, ...]]]:
    """Also gives what was left out. The files lie in a folder in `scratch` during the block."""
    with disk_errors("unpack the project"):
        await trio.Path(scratch).mkdir(0o700, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="unpacking-", dir=scratch))
    try:
        left_out = await trio.to_thread.run_sync(choose_seed(None, None, archive), folder)
        files = await trio.to_thread.run_sync(list_files, folder)
        yield Edit({one.path: folder / one.path for one in files}, {}, replace), left_out
    finally:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(remove_tree, folder)
