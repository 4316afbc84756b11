"""Unpacks the format into an empty folder, and refuses all that `writer` would not have written."""

import contextlib
import json
import lzma
import os
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from orchestrator.backup.format import END, FORMAT, START, Digest
from orchestrator.backup.writer import PIECE
from orchestrator.base.backup_end import MAX_END
from orchestrator.base.errors import Code, Finding, TentError, later_format
from orchestrator.base.quantities import KB

MAX_PATH = 2 * KB
MAX_EXTENSION = 16 * KB

_KINDS = (tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.LNKTYPE)
_OTHER_BACKUP = "Use another backup, or copy this one again from where it was made."


class _Header(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        """`tarfile`'s hook for subclasses. It would read an extension of any size into memory."""
        is_extension = self.type == tarfile.XHDTYPE and 0 <= self.size <= MAX_EXTENSION
        if not is_extension and (self.type not in _KINDS or self.size < 0):
            raise tarfile.ReadError(f"{self.name!r:.200} is of a kind that no backup holds")
        return super()._proc_member(archive)  # type: ignore[misc, no-any-return]


def unpack(source: BinaryIO, folder: Path) -> tuple[str, tuple[Finding, ...]]:
    """Gives the time at which the backup began, and what it left out."""
    digest = Digest()
    with _opened(source) as archive:
        began = _start(archive, digest)
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            if member.name == END:
                end = json.loads(_small(archive, member))
                if end["sha256"] != digest.finish(end["value"]):
                    raise damaged("its content does not match its checksum")
                return began, tuple(map(Finding.from_json, end["value"]))
            digest.begin(member)
            _take_out(archive, member, folder, digest)
    raise damaged("it stops before its end")


def damaged(cause: str) -> TentError:
    message = f"The backup is damaged or cut short: {cause}."
    return TentError(Code.BAD_INPUT, message, _OTHER_BACKUP)


@contextlib.contextmanager
def _opened(source: BinaryIO) -> Iterator[tarfile.TarFile]:
    with contextlib.ExitStack() as stack:
        try:
            archive = stack.enter_context(
                tarfile.open(fileobj=source, mode="r|*", tarinfo=_Header, encoding="utf-8")
            )
        except (tarfile.TarError, RecursionError, ValueError, TypeError):
            raise _not_a_backup() from None
        try:
            yield archive
        except (tarfile.TarError, zlib.error, lzma.LZMAError, EOFError) as error:
            raise damaged(str(error)) from None
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            raise damaged("a header or a record in it cannot be read") from None


def _start(archive: tarfile.TarFile, digest: Digest) -> str:
    member = archive.next()
    if not member or member.name != START:
        raise _not_a_backup()
    start: dict[str, Any] = json.loads(content := _small(archive, member))
    if start["format"] != FORMAT:
        raise later_format("The backup", f"{start['format']!r:.20}", FORMAT)
    digest.begin(member)
    digest.update(content)
    return str(start["time"])


def _small(archive: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    if member.size > MAX_END:
        raise damaged(f"its {member.name} is too large")
    return b"".join(_content(archive, member))


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> Iterator[bytes]:
    if member.type != tarfile.REGTYPE or member.sparse is not None:
        raise damaged(f"{member.name!r:.200} is not a plain file")
    file = archive.extractfile(member)
    assert file
    return iter(lambda: file.read(PIECE), b"")


def _take_out(
    archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path, digest: Digest
) -> None:
    """No symbolic link is ever made, so a path that does not climb stays inside."""
    path = folder / _inside(member.name)
    try:
        if member.isdir():
            path.mkdir()
            path.chmod(member.mode & 0o777 | 0o700)
        elif member.islnk():
            if not (first := folder / _inside(member.linkname)).is_file():
                raise FileNotFoundError
            os.link(first, path)
        else:
            with path.open("xb") as file:
                os.fchmod(file.fileno(), member.mode & 0o777 | 0o400)
                for piece in _content(archive, member):
                    digest.update(piece)
                    file.write(piece)
            os.utime(path, (member.mtime, member.mtime))
    except (FileExistsError, FileNotFoundError, NotADirectoryError):
        raise damaged(f"{member.name!r:.200} is out of place") from None


def _inside(path: str) -> str:
    if len(path) > MAX_PATH or "\0" in path or {"", ".", ".."} & set(path.split("/")):
        raise damaged(f"the path {path!r:.200} does not lie inside a home")
    return path


def _not_a_backup() -> TentError:
    return TentError(
        Code.BAD_INPUT,
        "The file is not a backup of Tentbox's.",
        "Name a file that `tentbox backup` wrote. Decrypt or uncompress it first, unless it is"
        " gzip, bzip2 or xz.",
    )
