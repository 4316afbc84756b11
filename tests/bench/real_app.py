"""A save in an AI builder's app beside its `vite build`, and how builds grow with a project."""

import itertools
import os
import re
import tempfile
from pathlib import Path

import httpx

from tests.bench.measuring import LOCKED_DOWN, compare, quietly, timed
from tests.projects.builder_app import PATIENT, STACKS, builder_app, create_patiently, restyled
from tests.projects.many_files import many_files
from tests.support.orchestrator import Orchestrator, eventually, run_tentbox, write_files
from tests.support.outside import run_npm

ROUNDS = 7
# Times only Vite, on the CPU that a build box has.
VITE_BUILD = """
began=$(date +%s%N)
node node_modules/vite/bin/vite.js build >&2
echo $(($(date +%s%N) - began))
"""
WORKERS_PEAK = (
    "grep -h VmHWM $(grep -l '/worker[.]js' /proc/[0-9]*/cmdline | sed s/cmdline/status/)"
)


def bench_saves(tentbox, images, top, stack):
    files, numbers = builder_app(stack), itertools.count(1)
    app = create_patiently(tentbox, files)
    app.share()
    peer = run_npm(images, "npm install", write_files(top / stack, files))

    def until_served():
        number = next(numbers)
        app.save(restyled(files, number))
        eventually(
            lambda: f"Edition {number}" in door.get("/src/pages/Index.tsx").text, pause=0.005
        )

    def vite_build():
        place = ("--volume", f"{peer}:/app", "--workdir", "/app", "--tmpfs", "/tmp:exec")
        limits = ("--cpus", "1", "--user", f"{os.getuid()}:{os.getgid()}", "--env", "HOME=/tmp")
        run = ("docker", "run", *LOCKED_DOWN, *place, *limits, images["tent"])
        return int(quietly(*run, "sh", "-ec", VITE_BUILD)) / 1e9

    host = {"host": f"{app.id}.localhost"}
    with httpx.Client(base_url=f"http://127.0.0.1:{tentbox.port}", headers=host) as door:
        what = f"Save with a new class, to served ({stack})"
        compare(what, timed(until_served), "`vite build`", vite_build, ROUNDS)
    app.rm()


def bench_size(tentbox, number):
    app = tentbox.create({"index.html": "<p>"})

    def build(files):
        app.save(files)
        seconds = timed(app.build)()
        assert app.findings == [], app.findings
        return seconds

    first = build(many_files(number))
    save = min(build({"src/0/p0.css": f"p {{ order: {n} }}"}) for n in range(3))
    peak = int(re.search(r"\d+", app.exec("sh", "-c", WORKERS_PEAK).stdout)[0]) / 1024

    def release():
        assert app.exec("tent", "build", "--out", "/box/work/release").exit == 0

    print(f"| {number:,} | {first:.1f} | {save:.2f} | {peak:.0f} | {timed(release)():.1f} |")
    app.rm()


def main():
    images = run_tentbox("images", "build", "--json").json["value"]
    # A paused box would add its waking to each save, since a `vite build` lies between two.
    config = f'{PATIENT}pause_after = "10m"'
    with tempfile.TemporaryDirectory() as top, Orchestrator(Path(top, "home"), config=config) as on:
        for stack in STACKS:
            bench_saves(on, images, Path(top), stack)
        print("\n| Files | First build, s | A save, s | Worker's peak, MB | Release, s |")
        print("|---|---|---|---|---|")
        for number in (1250, 2500, 5000):
            bench_size(on, number)
