"""Tar files on their way to the API and from it. Their methods block."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

import httpx

from orchestrator.base.backup_end import BackupEnd
from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.home import Home
from orchestrator.client import answers

PIECE = 1 << 18


class Upload:
    """The caller's own file, from where it stands."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def prepare(self, home: Home) -> None:
        pass

    def read(self) -> bytes:
        with disk_errors("read the tar file"):
            return self._file.read(PIECE)

    def close(self) -> None:
        pass


class FolderUpload(Upload):
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = folder
        self._opened = contextlib.ExitStack()

    def prepare(self, home: Home) -> None:
        from orchestrator.base.packing import pack

        folder = home.project_folder(self._folder)
        with disk_errors("pack the project"):
            self._file = self._opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            pack(folder, self._file, name_the_rest=True)
            self._file.seek(0)

    def close(self) -> None:
        self._opened.close()


class Download:
    def __init__(self, into: BinaryIO) -> None:
        self._into = into

    def receiving(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def write(self, piece: bytes) -> None:
        with disk_errors("write the tar file"):
            self._into.write(piece)

    def left_out(self, response: httpx.Response) -> tuple[Finding, ...]:
        return answers.left_out(response)


class BackupDownload(Download):
    """It is sent while it is made, so only its end tells how it went."""

    def __init__(self, into: BinaryIO) -> None:
        super().__init__(into)
        self._end = BackupEnd()

    @contextlib.contextmanager
    def receiving(self) -> Iterator[None]:
        try:
            yield
        except TentError as error:
            if error.code is not Code.NOT_RUNNING:
                raise
            raise self._end.failure() from None

    def write(self, piece: bytes) -> None:
        super().write(piece)
        self._end.feed(piece)

    def left_out(self, response: httpx.Response) -> tuple[Finding, ...]:
        return self._end.left_out()
