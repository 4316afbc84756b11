"""What the host has left of its memory and its disk."""

import os
from dataclasses import dataclass
from pathlib import Path

from orchestrator.base.config import BoxesConfig
from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.quantities import GB, KB, format_size


@dataclass(frozen=True, slots=True)
class Space:
    free: int
    free_files: int
    floor: int

    @property
    def is_low(self) -> bool:
        return self.free < self.floor


@dataclass(frozen=True, slots=True)
class Host:
    home: Path
    config: BoxesConfig

    def spare_memory(self) -> int:
        """What is available above `min_free_memory`. It is negative when the host is short."""
        fields = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
        floor = self.config.min_free_memory or min(GB, int(fields["MemTotal:"]) * KB // 10)
        return int(fields["MemAvailable:"]) * KB - floor

    def space(self) -> Space:
        with disk_errors("read the disk's free space"):
            disk = os.statvfs(self.home)
        floor = self.config.min_free_disk or min(GB, disk.f_blocks * disk.f_frsize // 20)
        return Space(disk.f_bavail * disk.f_frsize, disk.f_favail, floor)

    def check_space(self) -> None:
        if (space := self.space()).is_low:
            raise TentError(
                Code.DISK,
                f"The disk is nearly full: {format_size(space.free)} is free, and"
                f" {format_size(space.floor)} must stay so.",
                "Free some space, as with `tentbox rm`, or lower boxes.min_free_disk.",
            )
