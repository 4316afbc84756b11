"""One inotify instance for all shares, since a user may have only 128."""

import contextlib
import errno
import stat
import threading
from collections import defaultdict
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NoReturn, Protocol

import trio
from inotify_simple import INotify, flags

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import Folder, disk_errors
from orchestrator.base.project import MAX_ENTRIES, is_source
from orchestrator.base.tasks import open_nursery

_EVENTS = (
    *(flags.CREATE, flags.MODIFY, flags.CLOSE_WRITE, flags.ATTRIB, flags.DELETE),
    *(flags.MOVED_FROM, flags.MOVED_TO, flags.DELETE_SELF, flags.MOVE_SELF, flags.EXCL_UNLINK),
)
# Under a flood of events, the rest of the orchestrator gets its turn.
EVENTS_BEFORE_A_PAUSE = 1000
PAUSE = 0.02


class Listener(Protocol):
    def on_event(self, path: str, mask: int) -> None:
        """`path` is relative to the watched tree, "" for its top and "../…" beside it."""

    def on_overflow(self) -> None:
        """Events were lost, so anything may have changed."""


class Watcher:
    def __init__(self, inotify: INotify) -> None:
        self._inotify = inotify
        # Watches are added from threads.
        self._lock = threading.Lock()
        self._folders: defaultdict[int, dict[Listener, str]] = defaultdict(dict)
        self._watches: dict[Listener, set[int]] = {}

    def watch(self, project: Path, listener: Listener) -> None:
        """Watch the project's folders as they are now, and no others. Blocks."""
        seen = set()
        # The kernel tells of a folder's own removal only once no process stands in it.
        with contextlib.suppress(OSError), Folder.open(project.parent) as parent:
            seen.add(self._add(parent, "../", listener))
        with disk_errors("watch the project"), Folder.open(project) as top:
            seen.add(self._add(top, "", listener))
            for entry in top.walk(MAX_ENTRIES, is_source):
                if stat.S_ISDIR(entry.status.st_mode):
                    with (
                        contextlib.suppress(FileNotFoundError, NotADirectoryError),
                        entry.parent.folder(entry.name) as folder,
                    ):
                        seen.add(self._add(folder, f"{entry.path}/", listener))
        self.forget(listener, keep=seen)

    def forget(self, listener: Listener, keep: frozenset[int] | set[int] = frozenset()) -> None:
        with self._lock:
            for watch in self._watches.pop(listener, set()) - keep:
                del self._folders[watch][listener]
                if not self._folders[watch]:
                    del self._folders[watch]
                    with contextlib.suppress(OSError):  # it went with its folder
                        self._inotify.rm_watch(watch)
            if keep:
                self._watches[listener] = set(keep)

    def drain(self) -> int:
        """Deliver every event that has happened by now, and count them."""
        events = self._inotify.read(timeout=0)
        with self._lock:
            for event in events:
                if event.mask & flags.Q_OVERFLOW:
                    for listener in self._watches:
                        listener.on_overflow()
                for listener, prefix in self._folders.get(event.wd, {}).items():
                    listener.on_event((prefix + event.name).rstrip("/"), event.mask)
        return len(events)

    async def serve(self) -> NoReturn:
        while True:
            await trio.lowlevel.wait_readable(self._inotify.fileno())
            if self.drain() > EVENTS_BEFORE_A_PAUSE:
                await trio.sleep(PAUSE)

    def _add(self, folder: Folder, prefix: str, listener: Listener) -> int:
        with self._lock:
            try:
                # By its handle, because its path could lead anywhere by now.
                path = f"/proc/self/fd/{folder.descriptor}"
                watch: int = self._inotify.add_watch(path, sum(_EVENTS))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                raise _kernel_limit("max_user_watches") from None
            self._folders[watch][listener] = prefix
            self._watches.setdefault(listener, set()).add(watch)
            return watch


@contextlib.asynccontextmanager
async def open_watcher() -> AsyncIterator[Watcher]:
    try:
        inotify = INotify()
    except OSError:
        raise _kernel_limit("max_user_instances") from None
    with inotify:
        async with open_nursery() as nursery:
            watcher = Watcher(inotify)
            nursery.start_soon(watcher.serve)
            yield watcher


def _kernel_limit(name: str) -> TentError:
    return TentError(
        Code.OVER_LIMIT,
        "The kernel lets this user watch no more folders.",
        f"Raise fs.inotify.{name} with sysctl.",
    )
