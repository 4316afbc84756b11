"""A project's files."""

from collections.abc import Mapping
from typing import BinaryIO

import trio

from orchestrator.base.errors import Finding
from orchestrator.base.names import Caller
from orchestrator.base.packing import pack
from orchestrator.base.project_files import list_files, read_file
from orchestrator.base.shapes.workspaces import FileInfo, Info
from orchestrator.workspaces.editing import Files, edit_from_archive, edit_of
from orchestrator.workspaces.operations.base import Operations, with_findings


class FileOperations(Operations):
    async def files(self, id: str, *, caller: Caller | None = None) -> list[FileInfo]:
        return await trio.to_thread.run_sync(list_files, (await self._get(id, caller)).project)

    async def read(self, id: str, path: str, *, caller: Caller | None = None) -> bytes:
        return await trio.to_thread.run_sync(read_file, (await self._get(id, caller)).project, path)

    async def write(
        self,
        id: str,
        files: Files,
        *,
        expect: Mapping[str, str | None] | None = None,
        caller: Caller | None = None,
    ) -> Info:
        """Write files, or remove them with None, as one step. A failed build is no error.

        `expect` has the SHA-256 that a file must have beforehand, or None if it must not exist.
        """
        workspace = await self._get(id, caller)
        await workspace.edit(edit_of(files, expect or {}))
        await workspace.preview.settled()
        return workspace.info()

    async def unpack(
        self, id: str, archive: BinaryIO, *, replace: bool = False, caller: Caller | None = None
    ) -> Info:
        """`write` the files of a tar file. With `replace`, all others are removed."""
        workspace, scratch = await self._get(id, caller), self._grounds.home.scratch
        async with edit_from_archive(archive, scratch, replace=replace) as (edit, left_out):
            await workspace.edit(edit)
        await workspace.preview.settled()
        return with_findings(workspace.info(), left_out)

    async def export(
        self, id: str, into: BinaryIO, *, caller: Caller | None = None
    ) -> tuple[Finding, ...]:
        """Write the project's files as a tar file, and return what was left out."""
        return await trio.to_thread.run_sync(pack, (await self._get(id, caller)).project, into)
