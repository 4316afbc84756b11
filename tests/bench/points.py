"""Points of a 5,000-file project, each made by turns with a git commit."""

import itertools
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from orchestrator.history.scan import SETTLES_IN_NS
from tests.bench.measuring import compare, timed
from tests.projects.many_files import many_files
from tests.support.orchestrator import Orchestrator, write_files

FILES = many_files(5000)
EDITED = "src/7/weigh.ts"
COMMIT = "`git add -A && git commit`"
# No settings of the machine's, and no packing in the background.
GIT = "git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0"
GIT_ENV = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def shell(command, folder):
    subprocess.run(["sh", "-c", command], cwd=folder, env=GIT_ENV, check=True, capture_output=True)


class Bench:
    """Git works on a copy, so that neither side sees the other's files."""

    def __init__(self, tentbox, copy):
        self.tentbox, self.copy, self.app = tentbox, copy, None
        self.numbers = itertools.count()
        self.point = timed(self.save)
        self.commit = timed(lambda: shell(f"{GIT} add -A && {GIT} commit -qm edit", copy))
        write_files(copy, FILES)

    def save(self):
        self.tentbox.api("POST", f"/workspaces/{self.app.id}/save", json={}).raise_for_status()

    def edit(self):
        return {EDITED: f"{FILES[EDITED]}// edit {next(self.numbers)}\n"}

    def first_point(self):
        if self.app:
            self.app.rm()
        self.app = self.tentbox.create({"index.html": ""})
        self.app.save(FILES)  # A point needs no build of them, and that would take long.
        time.sleep(SETTLES_IN_NS / 1e9)
        return self.point()

    def first_commit(self):
        shutil.rmtree(self.copy / ".git", ignore_errors=True)
        shell("git init", self.copy)
        return self.commit()

    def next_point(self):
        self.app.save(self.edit())
        return self.point()

    def next_commit(self):
        write_files(self.copy, self.edit())
        return self.commit()

    def point_after_a_sleep(self):
        self.app.sleep()
        return self.next_point()


def main():
    with (
        tempfile.TemporaryDirectory() as top,
        Orchestrator(Path(top, "home")) as tentbox,
    ):
        bench = Bench(tentbox, Path(top, "copy"))
        compare("The first point", bench.first_point, COMMIT, bench.first_commit, 3)
        compare(
            "A point after a one-file edit", bench.next_point, COMMIT, bench.next_commit, 30, must=1
        )
        compare("The same after a sleep", bench.point_after_a_sleep, COMMIT, bench.next_commit, 5)
        *_, before, after = bench.app.call("GET", "/history")["value"]
        diff = bench.app.call("GET", "/diff", params={"a": before["id"], "b": after["id"]})
        assert [one["path"] for one in diff["value"]] == [EDITED]
