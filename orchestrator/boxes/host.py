"""What the host has left of its memory and its disk."""

import os
from dataclasses import dataclass
from pathlib import Path

from orchestrator.base.config import BoxesConfig
from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.quantities import GB, KB, format_size

MOST_FILES_KEPT_FREE = 10_000


@dataclass(frozen=True, slots=True)
class Space:
    free: int
    floor: int
    free_files: int
    files_floor: int

    @property
    def shortage(self) -> str | None:
        """What is wrong, if anything is."""
        if self.free < self.floor:
            return f"{format_size(self.free)} is free, and {format_size(self.floor)} must stay so"
        if self.free_files < self.files_floor:
            return f"it has inodes for only {self.free_files:,} more files"
        return None


@dataclass(frozen=True, slots=True)
class Host:
    folder: Path
    """On the disk in question."""
    config: BoxesConfig
    is_remote: bool = False
    """Whether the disk may be across a network, so that each look at it can block."""

    def spare_memory(self) -> int:
        """What is available above `min_free_memory`. It is negative when the host is short."""
        try:
            lines = Path("/proc/meminfo").read_text().splitlines()
        except OSError:  # out of descriptors, which is no time for another box
            return 0
        fields = dict(line.split()[:2] for line in lines)
        floor = self.config.min_free_memory or min(GB, int(fields["MemTotal:"]) * KB // 10)
        return int(fields["MemAvailable:"]) * KB - floor

    def space(self) -> Space:
        with disk_errors("read the disk's free space"):
            disk = os.statvfs(self.folder)
        floor = self.config.min_free_disk or min(GB, disk.f_blocks * disk.f_frsize // 20)
        # A file system that makes inodes as it needs them reports none at all.
        files_floor = min(MOST_FILES_KEPT_FREE, disk.f_files // 20)
        return Space(disk.f_bavail * disk.f_frsize, floor, disk.f_favail, files_floor)

    def check_space(self) -> None:
        if shortage := self.space().shortage:
            raise TentError(
                Code.DISK,
                f"The disk is nearly full: {shortage}.",
                "Free some space, as with `tentbox rm`, or lower boxes.min_free_disk.",
            )
