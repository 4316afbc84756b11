"""Trees of files that share their contents. All here blocks."""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import Entry, Folder, chunks, link_or_copy
from orchestrator.base.quantities import GB, format_size

MAX_ENTRIES = 200_000
MAX_TOTAL = 2 * GB
MAX_DEPTH = 60
BLOCK = 4096


class Contents:
    """Files under the hash of what they hold. Any number of threads may take and sweep at once."""

    def __init__(self, folder: Path, check_space: Callable[[], None]) -> None:
        self._folder = folder
        self._check_space = check_space

    def take(self, theirs: Folder, ours: Path) -> tuple[int, int]:
        """Make in `ours` the `node_modules` of `theirs`, with only its folders and plain files.

        Returns the size of the contents that were new, and that of the folders.
        """
        self._folder.mkdir(exist_ok=True)
        _make_folder(f"{ours}/node_modules")
        total, new, folders = 0, 0, BLOCK
        for entry in theirs.walk(MAX_ENTRIES, _is_installed, depth=MAX_DEPTH):
            target = f"{ours}/{entry.path}"
            if stat.S_ISDIR(entry.status.st_mode) and entry.path != "node_modules":
                _make_folder(target)
                folders += BLOCK
            elif stat.S_ISREG(entry.status.st_mode):
                size, is_new = self._take_file(entry, target, MAX_TOTAL - total)
                total += size
                new += _on_disk(size) * is_new
        return new, folders

    def sweep(self) -> int:
        """Delete what no tree links to. Returns the size of the rest."""
        size = 0
        with contextlib.suppress(FileNotFoundError), os.scandir(self._folder) as files:
            for file in files:
                with contextlib.suppress(FileNotFoundError):
                    status = file.stat()
                    if status.st_nlink > 1:
                        size += _on_disk(status.st_size)
                    else:
                        os.unlink(file)
        return size

    def _take_file(self, entry: Entry, target: str, limit: int) -> tuple[int, bool]:
        is_program = bool(entry.status.st_mode & stat.S_IXUSR)
        with entry.parent.file(entry.name) as file:
            held = self._path(_digest(file, limit), is_program)
            with contextlib.suppress(FileNotFoundError):
                if os.stat(held).st_size == file.tell():  # A power cut can leave a file short.
                    link_or_copy(held, target)
                    return file.tell(), False
                os.unlink(held)
            self._check_space()
            file.seek(0)
            with open(target, "xb") as copy:
                os.fchmod(copy.fileno(), 0o755 if is_program else 0o644)
                # By what was copied: the box may have changed the file since the first reading.
                held = self._path(_digest(file, limit, copy), is_program)
            # Only now that a tree links to it, so that no sweep takes it.
            with contextlib.suppress(FileExistsError):
                os.link(target, held)
            return file.tell(), True

    def _path(self, digest: str, is_program: bool) -> str:
        return f"{self._folder}/{digest}{'x' * is_program}"


def link_tree(source: Path, target: Path) -> None:
    _lay_tree(str(source), str(target), link_or_copy)


def copy_tree(source: Path, target: Path) -> None:
    _lay_tree(str(source), str(target), shutil.copy)


def _lay_tree(source: str, target: str, lay_file: Callable[[str, str], object]) -> None:
    _make_folder(target)
    for entry in list(os.scandir(source)):
        if entry.is_dir():
            _lay_tree(entry.path, f"{target}/{entry.name}", lay_file)
        else:
            lay_file(entry.path, f"{target}/{entry.name}")


def _make_folder(path: str) -> None:
    os.mkdir(path)
    os.chmod(path, 0o755)  # for a box's user, under any umask


def _is_installed(path: str) -> bool:
    return path.partition("/")[0] == "node_modules" and not path.startswith("node_modules/.")


def _digest(file: BinaryIO, limit: int, copy: BinaryIO | None = None) -> str:
    digest = hashlib.sha256()
    try:
        for chunk in chunks(file, "A file", limit):
            digest.update(chunk)
            if copy:
                copy.write(chunk)
    except TentError:
        message = f"The packages are over {format_size(MAX_TOTAL)}."
        raise TentError(Code.TOO_LARGE, message, "Take out what the app does not use.") from None
    return digest.hexdigest()


def _on_disk(size: int) -> int:
    return -(-size // BLOCK) * BLOCK
