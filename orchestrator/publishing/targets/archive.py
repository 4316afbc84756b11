"""What one Tentbox sends another: a tar file. `docs/targets.md` describes it. All here blocks."""

import contextlib
import hashlib
import json
import re
import tarfile
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

from pydantic import Field, ValidationError

from orchestrator.base.archives import Member, members
from orchestrator.base.bundle import MAX_FILES, Bundle, Description
from orchestrator.base.definitions import Part
from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors, remove_tree
from orchestrator.base.names import MAX_NAME
from orchestrator.base.project import MAX_FILE
from orchestrator.base.quantities import KB, MB, format_size
from orchestrator.base.text import clipped, printable
from orchestrator.builds.bundles import MAX_DESCRIPTION, Bundles, parse_description
from orchestrator.builds.packages.cache import read_ask, write_ask
from orchestrator.builds.packages.manifest import (
    LOCK,
    MANIFEST,
    MAX_LOCK,
    MAX_MANIFEST,
    Ask,
    Manifest,
)

FORMAT = 1
MAX_SIZE = 600 * MB
HEAD, DESCRIPTION = "release.json", "description.json"

_LIMITS = {HEAD: 16 * KB, DESCRIPTION: MAX_DESCRIPTION, MANIFEST: MAX_MANIFEST, LOCK: MAX_LOCK}
_CONTENT = re.compile(r"files/[0-9a-f]{64}")
_BLOCK = tarfile.BLOCKSIZE
_PIECE = 256 * KB
_FIX = "Send it with `tentbox publish --target`, from a Tentbox that is no newer than the target."

Version = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]


class Back(Part):
    leaving: Version | None
    """Nothing is done unless this is live, so asking twice goes back once."""


class Head(Part):
    format: Literal[1]
    owner: Annotated[str, Field(min_length=1, max_length=MAX_NAME)] | None
    """Of the workspace that sends it."""
    back: Back | None = None
    """In place of a bundle."""


@dataclass(frozen=True, slots=True)
class Outgoing:
    """It can be read any number of times, for as long as its bundle is kept."""

    texts: Mapping[str, bytes]
    bundle: Bundle | None = None

    @property
    def size(self) -> int:
        sizes = [
            *map(len, self.texts.values()),
            *(self.bundle.sizes.values() if self.bundle else ()),
        ]
        return sum(_BLOCK + size + -size % _BLOCK for size in sizes) + 2 * _BLOCK

    def pieces(self) -> Generator[bytes, None, None]:
        """Small files are joined, since each piece costs its reader a thread's round trip."""
        held = bytearray()
        with disk_errors("read the stored bundle"):
            for part in self._parts():
                held += part
                if len(held) >= _PIECE:
                    yield bytes(held)
                    held.clear()
        yield bytes(held + bytes(2 * _BLOCK))

    def _parts(self) -> Iterator[bytes]:
        for name, text in self.texts.items():
            yield from (_header(name, len(text)), text, bytes(-len(text) % _BLOCK))
        if bundle := self.bundle:
            for name, size in sorted(bundle.sizes.items()):
                yield _header(f"files/{name}", size)
                with (bundle.files / name).open("rb") as file:
                    while piece := file.read(_PIECE):
                        yield piece
                yield bytes(-size % _BLOCK)


def of_bundle(bundle: Bundle, owner: str | None) -> Outgoing:
    with disk_errors("read the stored bundle"):
        description = bundle.files.with_name(f"{bundle.version}.json").read_bytes()
    texts = {HEAD: _head(owner), DESCRIPTION: description}
    if bundle.packages:
        _, ask = read_ask(bundle.packages)
        texts[MANIFEST] = ask.manifest.encode()
        if ask.lock is not None:
            texts[LOCK] = ask.lock.encode(errors="replace")
    outgoing = Outgoing(texts, bundle)
    if outgoing.size > MAX_SIZE:
        raise _too_large("The bundle", MAX_SIZE)
    return outgoing


def of_going_back(leaving: str | None, owner: str | None) -> Outgoing:
    return Outgoing({HEAD: _head(owner, back={"leaving": leaving})})


@dataclass(frozen=True, slots=True)
class Incoming:
    """An archive that has been checked from end to end, with nothing written anywhere."""

    head: Head
    ask: Ask | None
    _archive: BinaryIO
    _start: int

    def seal(self, bundles: Bundles, scratch: Path, key_of: Callable[[Ask], str]) -> Bundle:
        """Through the same gate as a box's output. `scratch` is made, and removed again.

        The key of its packages is worked out here: a sender that chose it could name any set.
        """
        self._archive.seek(self._start)
        try:
            with disk_errors("receive the bundle"):
                remove_tree(scratch)
                (scratch / "bundle/files").mkdir(parents=True)
                for member in _members(self._archive):
                    if member.path not in (HEAD, MANIFEST, LOCK):
                        with (scratch / "bundle" / member.path).open("xb") as file:
                            file.writelines(member.chunks())
                if self.ask:
                    write_ask(scratch / "packages", key_of(self.ask), self.ask)
            return bundles.seal(scratch, "bundle", scratch / "packages" if self.ask else None)
        finally:
            with contextlib.suppress(OSError):
                remove_tree(scratch)


def read(archive: BinaryIO) -> Incoming:
    texts, contents = dict[str, bytes](), set[str]()
    with disk_errors("read the archive"), _as_a_refusal():
        start, found = archive.tell(), _members(archive)
        # Before all else, since another format may hold anything.
        head = _read_head(next(found, None))
        for member in found:
            if member.path in _LIMITS:
                texts[member.path] = b"".join(member.chunks())
            else:
                contents.add(_checked_hash(member))
        if head.back:
            if texts or contents:
                raise _refused("it asks to go back, and holds a bundle too")
            return Incoming(head, None, archive, start)
        if DESCRIPTION not in texts:
            raise _refused(f"it has no {DESCRIPTION}")
        description = parse_description(texts[DESCRIPTION])
    _check_bundle(description, contents)
    return Incoming(head, _read_ask(texts, description), archive, start)


def _members(archive: BinaryIO) -> Iterator[Member]:
    """Each has one of our own names, so none can lead anywhere."""
    start, seen = archive.tell(), set[str]()
    for member in members(archive):
        path = member.path
        if path not in _LIMITS and not _CONTENT.fullmatch(path):
            raise _refused(f"{path!r:.200} is no part of a release")
        if not member.is_file:
            raise _refused(f"{path} is a link or a special file")
        if path in seen:
            raise _refused(f"it holds {path} twice")
        if member.size > (limit := _LIMITS.get(path, MAX_FILE)):
            raise _too_large(f"The archive's {path}", limit)
        if archive.tell() - start + member.size > MAX_SIZE:
            raise _too_large("The archive", MAX_SIZE)
        if len(seen) >= 2 * MAX_FILES + len(_LIMITS):
            raise _refused(f"it holds more than {2 * MAX_FILES:,} files")
        seen.add(path)
        yield member


def _read_head(member: Member | None) -> Head:
    if not member or member.path != HEAD:
        raise _refused(f"it does not begin with {HEAD}")
    try:
        return Head.model_validate_json(b"".join(member.chunks()))
    except ValidationError as invalid:
        faults = invalid.errors(include_input=False)
    if any(fault["loc"] == ("format",) for fault in faults):
        raise _refused(f"its format is not {FORMAT}, the only one that this Tentbox reads")
    place = ".".join(map(str, faults[0]["loc"])) or "its top"
    raise _refused(f"{HEAD} is wrong at {place}: {faults[0]['msg']}")


def _checked_hash(member: Member) -> str:
    digest = hashlib.sha256()
    for chunk in member.chunks():
        digest.update(chunk)
    if member.path != f"files/{digest.hexdigest()}":
        raise _refused(f"{member.path} does not have that hash")
    return digest.hexdigest()


def _check_bundle(description: Description, contents: set[str]) -> None:
    if description.mode != "release":
        raise _refused("its bundle is a --dev build, and not a release")
    named = description.hashes()
    if missing := named - contents:
        raise _refused(f"files/{min(missing)} is missing")
    if spare := contents - named:
        raise _refused(f"{DESCRIPTION} does not name files/{min(spare)}")


def _read_ask(texts: Mapping[str, bytes], description: Description) -> Ask | None:
    """Just as a project's own manifests are read."""
    if MANIFEST not in texts and LOCK not in texts:
        return None
    if MANIFEST not in texts or not description.server:
        raise _refused(f"it names packages, but lacks a {MANIFEST} or a server")
    try:
        manifest = Manifest(texts[MANIFEST])
    except ValueError:
        raise _refused(f"its {MANIFEST} is not JSON") from None
    if faults := manifest.faults():
        message = f"The archive was refused: its {MANIFEST} asks for what is not installed here."
        raise TentError(Code.BAD_BUNDLE, message, "Mend the errors among the findings.", faults)
    return manifest.ask(texts.get(LOCK))


def _head(owner: str | None, **more: object) -> bytes:
    return json.dumps({"format": FORMAT, "owner": owner, **more}).encode()


def _header(name: str, size: int) -> bytes:
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf(tarfile.USTAR_FORMAT)


@contextlib.contextmanager
def _as_a_refusal() -> Iterator[None]:
    """The fixes of the readers that we share are for those who make a project."""
    try:
        yield
    except TentError as error:
        if error.code not in (Code.BAD_INPUT, Code.BAD_BUNDLE):
            raise
        raise TentError(Code.BAD_BUNDLE, error.message, _FIX) from None


def _refused(cause: str) -> TentError:
    message = f"The archive was refused: {clipped(printable(cause), 400)}."
    return TentError(Code.BAD_BUNDLE, message, _FIX)


def _too_large(what: str, limit: int) -> TentError:
    message = f"{what} is over the {format_size(limit)} that a target takes."
    return TentError(Code.TOO_LARGE, message, "Keep large files out of the project.")
