"""A small file system of the test's own, which can be filled by bytes or by inodes."""

import contextlib
import os
import shutil
import subprocess
import threading

SIZE = "48m"
INODES = 4000


@contextlib.contextmanager
def small_disk(path):
    path.mkdir()
    options = f"size={SIZE},nr_inodes={INODES},mode=0755"
    try:
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tentbox-faults", path], check=True)
        yield Disk(path)
    finally:
        if path.is_mount():
            subprocess.run(["umount", "--lazy", path], check=True)


class Disk:
    def __init__(self, path):
        self.path = path
        self._ballast = path / "ballast"
        self._crumbs = 0
        self._free()

    @contextlib.contextmanager
    def kept_full(self, fill):
        """What is freed meanwhile is soon taken too, as by a log that has run wild."""
        over = threading.Event()

        def top_up():
            while not over.wait(0.05):
                fill(self)

        fill(self)
        topping_up = threading.Thread(target=top_up)
        topping_up.start()
        try:
            yield
        finally:
            over.set()
            topping_up.join()
        self._free()

    def fill_bytes(self):
        with (self._ballast / "lump").open("ab") as lump:
            while room := self._room().f_bavail * self._room().f_frsize:
                with contextlib.suppress(OSError):  # another writer took some of it first
                    os.posix_fallocate(lump.fileno(), os.fstat(lump.fileno()).st_size, room)

    def fill_inodes(self):
        while room := self._room().f_favail:
            names = map(str, range(self._crumbs, self._crumbs + room))
            self._crumbs += room
            # A loop in Python would wait for the load's threads after each file.
            subprocess.run(["touch", *names], cwd=self._ballast, capture_output=True, check=False)

    def _free(self):
        if self._ballast.exists():
            shutil.rmtree(self._ballast)
        self._ballast.mkdir()
        (self._ballast / "lump").touch()

    def _room(self):
        return os.statvfs(self.path)
