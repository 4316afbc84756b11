"""The installed packages of all workspaces, out of every box's reach.

files/<hash>, files/<hash>x   each content once; with the x, as a program
sets/<key>/node_modules/      hard links to those
sets/<key>/set.json           what the installation found
sets/<key>/ask.json           what gives the same packages again
scrap/                        sets that are being written or deleted
"""

import contextlib
import json
import os
import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import trio

from orchestrator.base.errors import Finding
from orchestrator.base.folders import Folder, disk_errors, remove_tree
from orchestrator.builds.packages.manifest import LOCK, MAX_LOCK, Ask, as_text
from orchestrator.builds.packages.trees import Contents, copy_tree, link_tree

FORMAT = 1
# Deleting is followed by a look at every file, so sets go several at a time.
SHARE_PRUNED_AT_ONCE = 0.1


@dataclass(frozen=True, slots=True)
class PackageSet:
    key: str
    folder: Path
    findings: tuple[Finding, ...]

    @property
    def ask(self) -> Path:
        """A bundle whose server needs the set keeps a hard link to this."""
        return self.folder / "ask.json"

    def lay_out(self, project: Path, *, as_copy: bool) -> None:
        """Blocks. Hard links are for a box whose mount keeps it from writing to them."""
        with disk_errors("hand the packages to a box"):
            lay = copy_tree if as_copy else link_tree
            lay(self.folder / "node_modules", project / "node_modules")


def incomplete_key(key: str, workspace: str) -> str:
    """For a set that lacks something optional, and so is given to no other workspace."""
    return f"{key}-{workspace}"


def _whole_key(key: str) -> str:
    return key.partition("-")[0]


def read_ask(path: Path) -> tuple[str, Ask]:
    """The key of the set that it came with, and what would give its packages again. Blocks."""
    with disk_errors("read which packages the server needs"):
        stored = json.loads(path.read_bytes())
    return stored["key"], Ask(stored["manifest"], stored["lock"])


def write_ask(path: Path, key: str, ask: Ask) -> int:
    """Blocks, and returns the size of the file."""
    return _write(path, key=key, **asdict(ask))


class Cache:
    def __init__(self, folder: Path, limit: int, check_space: Callable[[], None]) -> None:
        self._folder = folder
        self._sets = folder / "sets"
        self._scrap = folder / "scrap"
        self._contents = Contents(folder / "files", check_space)
        self._limit = limit
        self._size: int | None = None
        self._held = Counter[str]()
        self._pruning = trio.Lock()

    @contextlib.contextmanager
    def holding(self, key: str) -> Iterator[None]:
        """Keeps this set and its incomplete forms from being pruned, be they there yet or not."""
        key = _whole_key(key)
        self._held[key] += 1
        try:
            yield
        finally:
            self._held -= Counter([key])

    def find(self, key: str) -> PackageSet | None:
        """Blocks, and counts as use."""
        folder = self._sets / key
        try:
            stored = json.loads((folder / "set.json").read_bytes())
            os.utime(folder)
        except (OSError, ValueError):
            return None
        return PackageSet(key, folder, tuple(map(Finding.from_json, stored["findings"])))

    def seal(self, key: str, ask: Ask, findings: tuple[Finding, ...], work: Path) -> PackageSet:
        """Take in what a package box has installed. Blocks."""
        draft = self._scrap / secrets.token_hex(8)
        try:
            with disk_errors("store the packages"), Folder.open(work) as top:
                self._folder.mkdir(0o700, exist_ok=True)
                self._sets.mkdir(exist_ok=True)
                draft.mkdir(parents=True)
                with top.folder("tree") as tree:
                    again = Ask(ask.manifest, as_text(tree.read(LOCK, MAX_LOCK)))
                    new, own = self._contents.take(tree, draft)
                own += write_ask(draft / "ask.json", key, again)
                _write(draft / "set.json", findings=[one.to_json() for one in findings], size=own)
                remove_tree(self._sets / key)  # one that `find` could not read
                draft.rename(self._sets / key)
        except BaseException:
            self._size = None
            with contextlib.suppress(OSError):
                remove_tree(draft)
            raise
        if self._size is not None:
            self._size += new + own
        return PackageSet(key, self._sets / key, findings)

    def clear_scrap(self) -> None:
        """Blocks. Only for a start, when nothing is being written."""
        with disk_errors("delete unfinished packages"):
            remove_tree(self._scrap)

    async def prune(self) -> None:
        """Delete sets until the rest fit the limit, or all that is left is held."""
        async with self._pruning:
            with disk_errors("prune the packages"):
                if self._size is None:
                    self._size = await trio.to_thread.run_sync(self._sweep, [])
                while (self._size or 0) > self._limit:
                    keys = await trio.to_thread.run_sync(self._least_needed_first)
                    if not (free := [key for key in keys if _whole_key(key) not in self._held]):
                        return
                    # With no wait since the look at `_held`, so nobody is reading one.
                    going = free[: 1 + int(len(free) * SHARE_PRUNED_AT_ONCE)]
                    scrapped = list(map(self._move_to_scrap, going))
                    self._size = await trio.to_thread.run_sync(self._sweep, scrapped)

    def _least_needed_first(self) -> list[str]:
        def need(key: str) -> tuple[bool, float]:
            ask = self._sets / key / "ask.json"
            serves_a_room = ask.exists() and ask.stat().st_nlink > 1
            return serves_a_room, ask.parent.stat().st_mtime

        return sorted((folder.name for folder in self._sets.glob("*")), key=need)

    def _move_to_scrap(self, key: str) -> Path:
        self._scrap.mkdir(exist_ok=True)
        return (self._sets / key).rename(self._scrap / secrets.token_hex(8))

    def _sweep(self, scrapped: list[Path]) -> int:
        """Delete these, and every content that nothing links to. Returns the size of the rest."""
        for folder in scrapped:
            remove_tree(folder)
        size = self._contents.sweep()
        for record in self._sets.glob("*/set.json"):
            with contextlib.suppress(OSError, ValueError):
                size += json.loads(record.read_bytes())["size"]
        return size


def _write(path: Path, **fields: object) -> int:
    return path.write_text(json.dumps({"format": FORMAT, **fields}))
