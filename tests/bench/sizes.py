"""How builds grow with a project."""

import re
import statistics
import tempfile
from pathlib import Path

from tests.bench.measuring import note, timed
from tests.projects.many_files import many_files
from tests.support.orchestrator import Orchestrator

WORKERS_PEAK = (
    "grep -h VmHWM $(grep -l '/worker[.]js' /proc/[0-9]*/cmdline | sed s/cmdline/status/)"
)


def bench_size(tentbox, number):
    app, size = tentbox.create({"index.html": "<p>"}), f"{number:,} files"

    def build(files):
        before = app.version
        app.save(files)
        seconds = timed(app.build)()
        assert app.findings == [], app.findings
        assert app.version != before
        return seconds

    def release():
        assert app.exec("tent", "build", "--out", "/box/work/release").exit == 0

    note(f"{size}: the first build", build(many_files(number)), "s")
    saves = [build({"src/0/p0.css": f"p {{ order: {n} }}"}) for n in range(5)]
    note(f"{size}: a save", statistics.median(saves), "s")
    peak = int(re.search(r"\d+", app.exec("sh", "-c", WORKERS_PEAK).stdout)[0]) / 1024
    note(f"{size}: the builder's peak memory", peak, "MB")
    note(f"{size}: a release", timed(release)(), "s")
    app.rm()


def main():
    with (
        tempfile.TemporaryDirectory() as top,
        Orchestrator(Path(top, "home"), config="boxes.warm = 0") as tentbox,
    ):
        for number in (1250, 2500, 5000):
            bench_size(tentbox, number)
