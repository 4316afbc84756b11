"""A workspace's sealed bundles: checked, copied out of the box's reach, and stored by content."""

import hashlib
import os
import stat
from collections.abc import Callable, Collection
from pathlib import Path

from pydantic import ValidationError

from orchestrator.base.bundle import MAX_FILES, Bundle, Description
from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import (
    Folder,
    chunks,
    disk_errors,
    kind_of,
    link_or_copy,
    sync_to_disk,
)
from orchestrator.base.project import MAX_FILE
from orchestrator.base.quantities import GB, KB, MB, format_size
from orchestrator.base.text import clipped, printable
from orchestrator.base.worker import in_worker

MAX_DESCRIPTION = 16 * MB
MAX_TOTAL = GB
TAKEN_BETWEEN_CHECKS = 4 * MB
SMALLEST_ON_DISK = 4 * KB


class Bundles:
    """Its methods block. Only one at a time may seal or prune."""

    def __init__(self, folder: Path, check_space: Callable[[], None] = lambda: None) -> None:
        self._check_space = check_space
        self._folder = folder
        self._files = folder / "files"

    def seal(self, work: Path, out: str, packages: Path | None = None) -> Bundle:
        """Take in the bundle that a box wrote at `out`, below its work folder.

        `packages` is the cache's record of those that it was built with.
        """
        with disk_errors("store the bundle"):
            self._files.mkdir(parents=True, exist_ok=True)
        try:
            text = in_worker(_read_description, work, out)
            description = parse_description(text)
            sizes = self._take_files(work, out, description.hashes())
        except OSError as error:
            raise _refused(f"{error.filename} cannot be read: {error.strerror}") from error
        version = _version(text)
        with disk_errors("store the bundle"):
            if packages and description.server:
                self._packages_of(version).unlink(missing_ok=True)
                link_or_copy(packages, self._packages_of(version))
            _incoming(self._folder).write_bytes(text)
            (self._folder / "incoming").rename(self._folder / f"{version}.json")
        return self._bundle(version, description, sizes)

    def adopt(self, bundle: Bundle, *, flush: bool = True) -> Bundle:
        """Take in one that was sealed elsewhere in the home. Flushed, it outlasts a power cut.

        A version that is here already keeps the packages that it has.
        """
        version, settle = bundle.version, sync_to_disk if flush else lambda path: None
        description = self._folder / f"{version}.json"
        with disk_errors("store the bundle"):
            self._files.mkdir(parents=True, exist_ok=True)
            for name in bundle.sizes.keys() - os.listdir(self._files):
                _link_whole(bundle.files / name, self._files / name, settle)
            settle(self._files)
            if not description.exists():
                self._packages_of(version).unlink(missing_ok=True)
                if bundle.packages:
                    _link_whole(bundle.packages, self._packages_of(version), settle)
                _link_whole(bundle.files.with_name(description.name), description, settle)
            for folder in (self._folder, *self._folder.parents[:2]):
                settle(folder)
        return self._bundle(version, bundle.description, dict(bundle.sizes))

    def check_stored(self, version: str) -> None:
        """A glance, for a start with thousands of workspaces. `load` looks at every file."""
        with disk_errors("read the stored bundle"):
            os.stat(f"{self._folder}/{version}.json")

    def load(self, version: str) -> Bundle:
        with disk_errors("read the stored bundle"):
            description = parse_description((self._folder / f"{version}.json").read_bytes())
            sizes = {name: (self._files / name).stat().st_size for name in description.hashes()}
        return self._bundle(version, description, sizes)

    def prune(self, keep: Collection[Bundle]) -> None:
        records = {f"{one.version}.{ending}" for one in keep for ending in ("json", "packages")}
        contents = {name for bundle in keep for name in bundle.sizes}
        with disk_errors("delete old bundles"):
            in_worker(_keep_only, self._folder, {"files", *records})
            in_worker(_keep_only, self._files, contents)

    def _bundle(self, version: str, description: Description, sizes: dict[str, int]) -> Bundle:
        packages = self._packages_of(version)
        needs_them = description.server and packages.exists()
        return Bundle(version, description, self._files, sizes, packages if needs_them else None)

    def _packages_of(self, version: str) -> Path:
        return self._folder / f"{version}.packages"

    def _take_files(self, work: Path, out: str, hashes: set[str]) -> dict[str, int]:
        # A false claim to a content that we hold gets a box only its own workspace's older file.
        sizes = in_worker(_sizes_of_those_held, self._files, hashes)
        while sum(sizes.values()) <= MAX_TOTAL:
            if not (missing := hashes - sizes.keys()):
                return sizes
            self._check_space()
            sizes |= in_worker(_take_some, work, out, missing, self._files)
        message = f"The bundle is over {format_size(MAX_TOTAL)}."
        raise TentError(Code.TOO_LARGE, message, "Keep large files out of the project.")


def _read_description(work: Path, out: str) -> bytes:
    with Folder.open(work) as top, top.folder(out) as built:
        _check_only_files(built)
        return built.read("description.json", MAX_DESCRIPTION)


def _sizes_of_those_held(files: Path, hashes: set[str]) -> dict[str, int]:
    return {name: os.stat(f"{files}/{name}").st_size for name in hashes & set(os.listdir(files))}


def _take_some(work: Path, out: str, hashes: set[str], files: Path) -> dict[str, int]:
    sizes, taken = {}, 0
    with Folder.open(work) as top, top.folder(out) as built:
        for name in hashes:
            sizes[name] = _take_file(built, name, files)
            taken += max(sizes[name], SMALLEST_ON_DISK)
            if taken >= TAKEN_BETWEEN_CHECKS:
                break
    return sizes


def _take_file(built: Folder, name: str, files: Path) -> int:
    digest = hashlib.sha256()
    with built.file(f"files/{name}") as source, disk_errors("store the bundle"):
        incoming = _incoming(files)
        with incoming.open("wb") as file:
            os.fchmod(file.fileno(), 0o644)  # a room reads it through a hard link
            for chunk in chunks(source, "A built file", MAX_FILE):
                digest.update(chunk)
                file.write(chunk)
        if digest.hexdigest() != name:
            raise _refused(f"files/{name} does not have that hash")
        incoming.rename(files / name)
        return source.tell()


def _keep_only(folder: Path, names: set[str]) -> None:
    for name in set(os.listdir(folder) if folder.exists() else ()) - names:
        (folder / name).unlink()


def _incoming(folder: Path) -> Path:
    """A free name. What a crash left under it may be a hard link to another workspace's file."""
    (path := folder / "incoming").unlink(missing_ok=True)
    return path


def _link_whole(source: Path, target: Path, settle: Callable[[Path], None]) -> None:
    incoming = _incoming(target.parent)
    link_or_copy(source, incoming)
    settle(incoming)
    incoming.rename(target)


def _version(description: bytes) -> str:
    return hashlib.sha256(description).hexdigest()[:16]


def _check_only_files(built: Folder) -> None:
    for entry in built.walk(2 * MAX_FILES + 2):
        mode = entry.status.st_mode
        if not stat.S_ISREG(mode) and not (entry.path == "files" and stat.S_ISDIR(mode)):
            raise _refused(f"{entry.path} is {kind_of(mode)}")


def parse_description(text: bytes) -> Description:
    # Counted first, because megabytes of tiny values take gigabytes to parse.
    if text.count(b",") > 4 * MAX_FILES:
        raise _refused(f"description.json names more than {MAX_FILES:,} files")
    try:
        return Description.model_validate_json(text)
    except ValidationError as invalid:
        first = invalid.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"]))
        raise _refused(
            f"description.json is wrong at {place or 'its top'}: {first['msg']}"
        ) from None


def _refused(cause: str) -> TentError:
    return TentError(
        Code.BAD_BUNDLE,
        f"The bundle was refused: {clipped(printable(cause), 400)}.",
        "The project's build must leave the bundle's folder alone.",
    )
