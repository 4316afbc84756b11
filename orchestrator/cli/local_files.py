"""The files on this machine that a command reads or writes."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors


@contextlib.contextmanager
def opened(file: Path) -> Iterator[BinaryIO]:
    """`-` is standard input."""
    with disk_errors(f"read {file}"):
        try:
            stream = sys.stdin.buffer if file == Path("-") else file.open("rb")
        except FileNotFoundError:
            raise TentError(Code.NOT_FOUND, f"{file} cannot be found.", "Check its path.") from None
        with stream:
            yield stream


@contextlib.contextmanager
def replacing(file: Path) -> Iterator[BinaryIO]:
    """A file that is there stays as it is until the new one is whole."""
    with disk_errors(f"write {file}"):
        if file.is_symlink() or (file.exists() and not file.is_file()):  # such as /dev/stdout
            # Not emptied until the end, since the request may yet be refused.
            with open(os.open(file, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as stream:
                yield stream
                if file.is_file():
                    stream.truncate()
            return
        fresh = file.with_name(f".tentbox-{os.urandom(6).hex()}")
        try:
            with fresh.open("xb") as stream:
                yield stream
            fresh.rename(file)
        finally:
            fresh.unlink(missing_ok=True)
