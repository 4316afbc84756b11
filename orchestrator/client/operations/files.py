"""A project's files, and the copy of a whole home."""

import base64
from collections.abc import Mapping
from typing import BinaryIO
from urllib.parse import quote

from orchestrator.base.errors import Finding
from orchestrator.base.names import Caller
from orchestrator.base.project_files import check_file_path
from orchestrator.base.shapes.workspaces import FileInfo, Info
from orchestrator.client.calls import Call, route
from orchestrator.client.offering import operation
from orchestrator.client.transfers import BackupDownload, Download, Upload


class FileOperations:
    @operation
    def files(self, id: str, *, caller: Caller | None = None) -> Call[list[FileInfo]]:
        return Call("GET", route(id, "/files"), caller)

    @operation
    def read(self, id: str, path: str, *, caller: Caller | None = None) -> Call[bytes]:
        check_file_path(path)  # In a URL, a ".." would lead to another route.
        file = route(id, f"/files/{quote(path)}")
        return Call("GET", file, caller, read=lambda answer: answer.content)

    @operation
    def write(
        self,
        id: str,
        files: Mapping[str, str | bytes | None],
        *,
        expect: Mapping[str, str | None] | None = None,
        caller: Caller | None = None,
    ) -> Call[Info]:
        """Write files, or remove them with None, as one step. A failed build is no error.

        `expect` has the SHA-256 that a file must have beforehand, or None if it must not exist.
        """
        contents = {
            path: {"base64": base64.b64encode(one).decode()} if isinstance(one, bytes) else one
            for path, one in files.items()
        }
        body = {"files": contents, "expect": expect or {}}
        return Call("POST", route(id, "/files"), caller, body=body)

    @operation
    def unpack(
        self, id: str, archive: BinaryIO, *, replace: bool = False, caller: Caller | None = None
    ) -> Call[Info]:
        """`write` the files of a tar file. With `replace`, all others are removed."""
        query = {"replace": replace}
        return Call("PUT", route(id, "/files"), caller, query=query, upload=Upload(archive))

    @operation
    def export(
        self, id: str, into: BinaryIO, *, caller: Caller | None = None
    ) -> Call[tuple[Finding, ...]]:
        """Write the project's files as a tar file, and return what was left out."""
        tar = Download(into)
        return Call("GET", route(id, "/export"), caller, download=tar, read=tar.left_out)

    @operation
    def backup(self, into: BinaryIO, *, caller: Caller | None = None) -> Call[tuple[Finding, ...]]:
        """Write a consistent copy of the home as a tar file, and return what was left out."""
        tar = BackupDownload(into)
        return Call("GET", "/v1/backup", caller, download=tar, read=tar.left_out)
