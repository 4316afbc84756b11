"""The quota on a box's writable folder. Bind mounts have none, so it is kept by watching."""

import errno
import math
import stat
from dataclasses import dataclass
from pathlib import Path

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import MAX_DEPTH, Folder
from orchestrator.base.quantities import format_size
from orchestrator.base.worker import in_worker
from orchestrator.boxes.failures import HostFullError
from orchestrator.boxes.host import Host, Space
from orchestrator.boxes.runtime import BoxSpec, Kind

# The deepest project, with room for the builder's own folders above it and for packages below.
MAX_WORK_DEPTH = MAX_DEPTH + 60
# A folder is measured no more than a twentieth of the time, unless the disk fills fast.
REST_FACTOR = 20
# A folder with more would add too much to every save, and is left to the next measuring.
MOST_FILES_MEASURED_AFRESH = 2000


@dataclass(frozen=True, slots=True)
class Measured:
    bytes: int
    files: int


class Quota:
    def __init__(self, spec: BoxSpec, host: Host, threads: trio.CapacityLimiter) -> None:
        self.measured = Measured(0, 0)
        self._spec = spec
        self._name = spec.kind.noun
        self._host = host
        self._threads = threads
        self._space_then: Space | None = None
        self._due = 0.0

    async def check(self, *, afresh: bool = False) -> None:
        """Raises the error with which the box must be stopped.

        `afresh` does not go by the disk's free space, which a sparse file leaves as it is.
        """
        space, limits = await self._space(), self._spec.limits
        afresh = afresh and self.measured.files <= MOST_FILES_MEASURED_AFRESH
        if afresh or trio.current_time() >= self._due or self._may_be_over(space):
            await self._measure(space)
        if self.measured.bytes > limits.disk:
            raise self._over(f"wrote more than its {format_size(limits.disk)}", "disk")
        if self.measured.files > limits.files:
            raise self._over(f"made more than {limits.files:,} files and folders", "files")
        if space.shortage:
            raise HostFullError(
                Code.OVER_LIMIT,
                f"The {self._name} was stopped, as the host's disk is nearly full:"
                f" {space.shortage}.",
                "Have the build write less, free some space, or lower boxes.min_free_disk.",
            )

    async def _space(self) -> Space:
        if self._host.is_remote:
            return await trio.to_thread.run_sync(self._host.space, limiter=self._threads)
        return self._host.space()

    def _may_be_over(self, space: Space) -> bool:
        """Whether the disk has lost enough since the last measuring, were it all this box's."""
        then, limits = self._space_then or space, self._spec.limits
        return (
            self.measured.bytes + then.free - space.free > limits.disk
            or self.measured.files + then.free_files - space.free_files > limits.files
        )

    async def _measure(self, space: Space) -> None:
        async with self._threads:
            began = trio.current_time()
            try:
                self.measured = await trio.to_thread.run_sync(
                    in_worker, measure, self._spec.work, self._spec.limits.files
                )
            except OSError as error:
                if error.errno in (errno.EMFILE, errno.ENFILE):
                    return  # our own want of descriptors; the floor holds meanwhile
                # What cannot be measured could hide any amount.
                raise TentError(
                    Code.OVER_LIMIT,
                    f"The {self._name} was stopped. Its folder cannot be measured:"
                    f" {error.strerror}.",
                    "Have the build leave its folders readable, and nest them less deeply.",
                ) from None
        now = trio.current_time()
        self._space_then, self._due = space, now + REST_FACTOR * (now - began)

    def _over(self, what: str, setting: str) -> TentError:
        less = (
            "Have the build write less" if self._spec.kind is Kind.BUILD else "Use fewer packages"
        )
        return TentError(
            Code.OVER_LIMIT,
            f"The {self._name} {what}, and was stopped.",
            f"{less}, or raise boxes.{setting}.",
        )


def measure(folder: Path, most_files: float = math.inf) -> Measured:
    """Blocks. It gives up one past `most_files`."""
    size, files, linked = 0, 0, set()
    with Folder.open(folder) as top:
        try:
            for entry in top.walk(None, depth=MAX_WORK_DEPTH):
                status = entry.status
                files += 1
                if status.st_ino not in linked:
                    # A sparse file takes its whole length once it is sealed.
                    size += max(status.st_blocks * 512, status.st_size)
                if status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode):
                    linked.add(status.st_ino)
                if files > most_files:
                    break
        except TentError:
            raise OSError(errno.ELOOP, f"it is over {MAX_WORK_DEPTH} folders deep") from None
    return Measured(size, files)
