"""Gets the event loop a core sooner while builds have them all. It needs no privilege."""

import ctypes
import os
import platform
import struct

# `sched_setattr`, which Python lacks, and so does glibc before 2.41.
_SYSTEM_CALLS = {"x86_64": 314, "aarch64": 274}
# Its size, policy, flags, nice value, priority, slice, deadline and period.
_ATTRIBUTES = struct.Struct("IIQiIQQQ")
_NOT_FOR_CHILDREN = 1
_SHORTEST_SLICE_NS = 100_000


def ask_for_short_slices() -> None:
    """Since Linux 6.12, this thread then cuts in when it wakes. Its share stays the same."""
    number = _SYSTEM_CALLS.get(platform.machine())
    if number and os.sched_getscheduler(0) == os.SCHED_OTHER:
        wanted = (os.SCHED_OTHER, _NOT_FOR_CHILDREN, os.nice(0), 0, _SHORTEST_SLICE_NS, 0, 0)
        ctypes.CDLL(None).syscall(number, 0, _ATTRIBUTES.pack(_ATTRIBUTES.size, *wanted), 0)
