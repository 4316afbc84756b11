"""The one way into a folder that someone else can write: a project, or a box's work folder.

Its owner can swap any path in it at any moment. So every step is taken relative to an open
handle, no link is followed, and only regular files are read.
"""

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import format_size
from orchestrator.base.worker import in_worker

MAX_DEPTH = 40

AS_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# Opening a pipe would wait for its writer.
_AS_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


def kind_of(mode: int) -> str:
    kinds = {stat.S_IFLNK: "a link", stat.S_IFDIR: "a folder", stat.S_IFIFO: "a pipe"}
    return kinds.get(stat.S_IFMT(mode), "a socket or device")


@dataclass(frozen=True, slots=True)
class Entry:
    """One step of a walk. `parent` is open only until the next."""

    path: str
    name: str
    parent: "Folder"
    status: os.stat_result


class Folder:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    @classmethod
    def open(cls, path: Path) -> Self:
        """`path` itself is ours, and only what lies below it is not."""
        return cls(os.open(path, os.O_RDONLY | os.O_DIRECTORY))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.descriptor)

    def folder(self, path: str, *, make: bool = False) -> "Folder":
        """The folder at a relative path, where "" is this one."""
        reached = Folder(os.open(".", AS_FOLDER, dir_fd=self.descriptor))
        for name in filter(None, path.split("/")):
            with reached as parent:
                if name == "..":
                    raise OSError(errno.EINVAL, "the path leaves its folder", path)
                if make:
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(name, dir_fd=parent.descriptor)
                reached = Folder(os.open(name, AS_FOLDER, dir_fd=parent.descriptor))
        return reached

    def file(self, path: str) -> BinaryIO:
        """Open a regular file for reading. Anything else is an OSError that says what it is."""
        above, _, name = path.rpartition("/")
        with self.folder(above) as parent:
            try:
                descriptor = os.open(name, _AS_FILE, dir_fd=parent.descriptor)
            except OSError as error:
                if error.errno != errno.ELOOP:
                    raise
                raise OSError(errno.ELOOP, "it is a link, not a file", path) from None
        mode = os.fstat(descriptor).st_mode
        if not stat.S_ISREG(mode):
            os.close(descriptor)
            raise OSError(errno.EINVAL, f"it is {kind_of(mode)}, not a file", path)
        return os.fdopen(descriptor, "rb")

    def read(self, path: str, limit: int) -> bytes:
        with self.file(path) as file:
            return b"".join(chunks(file, path, limit))

    def create(self, name: str, *, replacing: bool = True) -> BinaryIO:
        """Open a new file for writing, in place of any file or link of that name."""
        if replacing:
            self.discard(name)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        return os.fdopen(os.open(name, flags, 0o666, dir_fd=self.descriptor), "wb")

    def replace(self, name: str, content: bytes) -> None:
        """Write `<name>.crswap` and rename it, so that no reader meets a part of `content`."""
        swap = f"{name}.crswap"
        try:
            with self.create(swap) as file:
                file.write(content)
            self.move(swap, self, name)
        except OSError:
            self.discard(swap)
            raise

    def move(self, name: str, to: "Folder", new_name: str) -> None:
        os.rename(name, new_name, src_dir_fd=self.descriptor, dst_dir_fd=to.descriptor)

    def link(self, name: str, to: "Folder", new_name: str) -> None:
        """Unlike `move`, this never replaces a file."""
        os.link(
            name,
            new_name,
            src_dir_fd=self.descriptor,
            dst_dir_fd=to.descriptor,
            follow_symlinks=False,
        )

    def discard(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(name, dir_fd=self.descriptor)

    def status(self, name: str) -> os.stat_result | None:
        try:
            return os.stat(name, dir_fd=self.descriptor, follow_symlinks=False)
        except FileNotFoundError:
            return None

    def walk(
        self, limit: int | None, wanted: Callable[[str], bool] = bool, *, depth: int = MAX_DEPTH
    ) -> Iterator[Entry]:
        """All that is wanted below, each folder before it is listed; at most `limit` entries."""
        with contextlib.closing(self._walk(wanted, "", depth)) as entries:
            for count, entry in enumerate(entries):
                if count == limit:
                    raise too_many_entries(count)
                yield entry

    def _walk(
        self, wanted: Callable[[str], bool], prefix: str, depth: int
    ) -> Generator[Entry, None, None]:
        if prefix.count("/") > depth:
            raise too_deep(prefix, depth)
        with os.scandir(self.descriptor) as listing:
            for found in listing:
                path = prefix + found.name
                if not wanted(path) or not (status := self.status(found.name)):
                    continue
                yield Entry(path, found.name, self, status)
                if stat.S_ISDIR(status.st_mode):
                    try:
                        child = self.folder(found.name)
                    except (FileNotFoundError, NotADirectoryError):
                        continue  # swapped or removed since it was listed
                    with child:
                        yield from child._walk(wanted, f"{path}/", depth)


def too_many_entries(limit: int) -> TentError:
    message = f"There are more than {limit:,} files and folders."
    return TentError(Code.TOO_LARGE, message, "Remove what the app does not need.")


def too_deep(path: str, limit: int) -> TentError:
    message = f"Folders are nested more than {limit} deep, at {path[:200]!r}."
    return TentError(Code.TOO_LARGE, message, "Flatten them.")


def chunks(file: BinaryIO, path: str, limit: int) -> Iterator[bytes]:
    """A file's content. It may grow while it is read, so the limit is on what was read."""
    size, read = os.fstat(file.fileno()).st_size, 0
    while max(size, read) <= limit:
        if not (chunk := file.read(256 * 1024)):
            return
        read += len(chunk)
        if read <= limit:
            yield chunk
    raise TentError(
        Code.TOO_LARGE, f"{path} is over {format_size(limit)}.", "Make it smaller, or remove it."
    )


def remove_tree(path: Path) -> None:
    """Delete a folder of ours with whatever was left in it, however deep or locked."""
    in_worker(_remove_tree, path)


def _remove_tree(path: Path) -> None:
    try:
        parent = Folder.open(path.parent)
    except FileNotFoundError:
        return
    with parent:
        remove_entry(parent, path.name)


def remove_entry(parent: Folder, name: str) -> None:
    status = parent.status(name)
    if not status or not stat.S_ISDIR(status.st_mode):
        parent.discard(name)
        return
    _unlock(parent, name)
    with parent.folder(name) as top:
        # Inner folders are moved up before they are emptied, so depth costs no stack or handles.
        waiting = _empty(top, top)
        while waiting:
            inner = waiting.pop()
            with top.folder(inner) as folder:
                waiting += _empty(folder, top)
            os.rmdir(inner, dir_fd=top.descriptor)
    os.rmdir(name, dir_fd=parent.descriptor)


def _empty(folder: Folder, top: Folder) -> list[str]:
    """Delete the files of `folder`, move its folders to `top`, and return their new names."""
    moved = []
    for name in os.listdir(folder.descriptor):
        try:
            folder.discard(name)
        except IsADirectoryError:
            _unlock(folder, name)
            moved.append(os.urandom(12).hex())
            folder.move(name, top, moved[-1])
    return moved


def _unlock(parent: Folder, name: str) -> None:
    # chmod by name would follow a link that was swapped in.
    handle = os.open(name, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent.descriptor)
    try:
        os.chmod(f"/proc/self/fd/{handle}", 0o700)
    finally:
        os.close(handle)


@contextlib.contextmanager
def disk_errors(doing: str) -> Iterator[None]:
    """Turn the file system's refusals into our error, as in "Could not copy the project"."""
    try:
        yield
    except OSError as error:
        name = f" ({error.filename!r})" if isinstance(error.filename, str) else ""
        raise TentError(
            Code.DISK,
            f"Could not {doing}: {error.strerror or error}{name}.",
            "Check the folder, its permissions and the disk's free space.",
        ) from error


def make_readable(top: Path, folder: Path) -> None:
    """Make `folder`, below a `top` of ours, so that a box's user can enter it under any umask."""
    if folder != top and not folder.is_dir():
        make_readable(top, folder.parent)
        folder.mkdir()
        folder.chmod(0o755)


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """Between folders of ours. A common file can reach the most links that one may have."""
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno not in (errno.EMLINK, errno.EXDEV):
            raise
        shutil.copy(source, target)


def sync_to_disk(path: Path) -> None:
    """A file's content, or a folder's names, so that they outlast a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
