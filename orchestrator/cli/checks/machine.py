"""The disks, and the kernel's limits on watching folders."""

import contextlib
import os
from pathlib import Path

from orchestrator.base.errors import Code, TentError
from orchestrator.base.home import Home
from orchestrator.base.project import MAX_ENTRIES
from orchestrator.base.quantities import GB, format_size

LOW_DISK = GB
# Enough for one project of the largest size, and the kernel's own default.
_INOTIFY = {"max_user_watches": MAX_ENTRIES, "max_user_instances": 128}


def check_home(home: Home) -> str:
    home.make()
    if not os.access(home.path, os.R_OK | os.W_OK | os.X_OK):
        raise TentError(
            Code.DISK,
            f"This user may not write in the home folder, {home.path}.",
            "Run Tentbox as the folder's owner, or pass another --home.",
        )
    return _check_disk(home.path, "the home folder", "Free some space, or pass another --home.")


def check_dockers_data(folder: Path) -> str:
    fix = "Free some space: `docker system df` shows what takes it, old tentbox/ images among it."
    try:
        return _check_disk(folder, "Docker's data", fix)
    except OSError:
        return f"{folder}, whose disk cannot be seen from here"


def low_inotify_limits() -> list[str]:
    """Mere notes, since small projects get by."""
    notes = []
    for name, enough in _INOTIFY.items():
        with contextlib.suppress(OSError):
            if (limit := int(Path("/proc/sys/fs/inotify", name).read_text())) < enough:
                notes.append(
                    f"fs.inotify.{name} is only {limit}, so a share may fail to watch its folder."
                    f" Raise it with sysctl to {enough} or more."
                )
    return notes


def _check_disk(folder: Path, holding: str, fix: str) -> str:
    disk = os.statvfs(folder)
    free = disk.f_bavail * disk.f_frsize
    if free < LOW_DISK:
        message = f"Only {format_size(free)} is free for {holding}, at {folder}."
        raise TentError(Code.DISK, message, fix)
    return f"{folder}, with {format_size(free)} free"
