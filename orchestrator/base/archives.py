"""Reads a tar file that anyone may have made.

`tarfile` decodes each header for us, but does not drive: it parses extension headers of any size,
some in quadratic time, keeps every member in memory, and takes a cut file for a whole one.
"""

import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import KB

# Far above a project's limit, since an archive may also hold what is skipped, such as node_modules.
MAX_HEADERS = 400_000
MAX_EXTENSION = 64 * KB

_BLOCK = tarfile.BLOCKSIZE
# A record is "<length> <key>=<value>\n", where the length is the whole record's.
_PAX_RECORD = re.compile(rb"(?P<length>\d{1,6}) (?P<key>[^=]{1,255})=")
_ABOUT_THE_NEXT = (tarfile.XHDTYPE, tarfile.GNUTYPE_LONGNAME)
_OF_NO_USE = (tarfile.XGLTYPE, tarfile.GNUTYPE_LONGLINK)


@dataclass(frozen=True, slots=True)
class Member:
    """Anything but a folder. Its content can be read until the next member is asked for."""

    path: str
    size: int
    is_file: bool
    _archive: BinaryIO

    def chunks(self) -> Iterator[bytes]:
        for done in range(0, self.size, 256 * KB):
            yield _read(self._archive, min(256 * KB, self.size - done))


def members(archive: BinaryIO) -> Iterator[Member]:
    long_name = None
    for _ in range(MAX_HEADERS):
        block = _read(archive, _BLOCK)
        if block == bytes(_BLOCK):
            return
        header = _header(block)
        following = archive.tell() + header.size + -header.size % _BLOCK
        if header.type in _ABOUT_THE_NEXT:
            long_name = _long_name(header, archive) or long_name
        elif header.type not in _OF_NO_USE:
            path, long_name = (long_name or header.name).removeprefix("./"), None
            if not header.isdir():
                yield Member(path, header.size, header.isfile(), archive)
        archive.seek(following)
    message = f"The archive holds more than {MAX_HEADERS:,} entries."
    raise TentError(Code.TOO_LARGE, message, "Leave out what the app does not need.")


def bad_archive(cause: str) -> TentError:
    fix = "Make it, uncompressed, with: tar -C PROJECT -cf project.tar ."
    return TentError(Code.BAD_INPUT, f"The archive was refused: {cause}.", fix)


def _header(block: bytes) -> tarfile.TarInfo:
    try:
        header = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        raise bad_archive("it is not a tar file, or it is damaged") from None
    if not 0 <= header.size < 1 << 40 or header.type == tarfile.GNUTYPE_SPARSE:
        raise bad_archive(f"{header.name!r} is sparse, or has an impossible size")
    return header


def _long_name(header: tarfile.TarInfo, archive: BinaryIO) -> str:
    if header.size > MAX_EXTENSION:
        raise bad_archive("a name or an attribute in it is too long")
    data = _read(archive, header.size)
    name = data.partition(b"\0")[0] if header.type == tarfile.GNUTYPE_LONGNAME else _pax_path(data)
    return name.decode(errors="surrogateescape")


def _pax_path(records: bytes) -> bytes:
    path, start = b"", 0
    while record := _PAX_RECORD.match(records, start):
        start += max(int(record["length"]), len(record[0]))
        if record["key"].startswith(b"GNU.sparse."):
            raise bad_archive("it holds a sparse file")
        if record["key"] == b"path":
            path = records[record.end() : start - 1]
    return path


def _read(archive: BinaryIO, size: int) -> bytes:
    data = archive.read(size)
    if len(data) < size:
        raise bad_archive("it is not a tar file, or it was cut short")
    return data
