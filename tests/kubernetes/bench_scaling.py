"""Pods beside Docker's containers, and what each pod costs the orchestrator.

It needs the cluster's namespaces, so `make bench-kubernetes` has pytest run it.
"""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from orchestrator.base.quantities import KB
from tests.bench import measuring, report
from tests.bench.door import EVERY_CHECK_ON, by_turns, visited_app
from tests.bench.measuring import RATE, compare, note, record, timed
from tests.bench.saves import reworded
from tests.support.on_kubernetes import serving_on
from tests.support.orchestrator import Orchestrator, eventually
from tests.support.registry import open_registry, server_using

ROOMS, PACKAGE_FILES = 100, 12_000
DOCKER = "On Docker"


def bench_waking(what, apps, before=lambda app: None):
    def wake(app):
        def measure():
            app.sleep()
            before(app)
            time.sleep(1.5)  # for the last box's removal
            return timed(lambda: app.get().raise_for_status())()

        return measure

    compare(what, wake(apps[0]), DOCKER, wake(apps[1]), 5)


def until_a_room_is_warm(app):
    def warm():
        boxes = app.orchestrator.api("GET", "/boxes?all=true").json()["value"]
        return [box["kind"] for box in boxes if not box["workspace"] and box["state"] == "running"]

    eventually(lambda: "room" in warm())


def bench_saves_and_evals(apps):
    source, numbers = (apps[0].project / "src/App.tsx").read_text(), itertools.count()

    def save(app):
        def act():
            app.save(reworded(source, number := next(numbers)))
            assert app.build()["ok"]
            assert f"Edition {number}" in app.get("/src/App.tsx").text

        return timed(act)

    def evaluate(app):
        def act():
            assert app.eval("6 * 7") == "42"

        return timed(act)

    compare("Save in `react`, to served", save(apps[0]), DOCKER, save(apps[1]), 15)
    compare("An eval through the API", evaluate(apps[0]), DOCKER, evaluate(apps[1]), 100)


def bench_door(both):
    visited = [visited_app(tentbox) for tentbox in both]
    turns = [
        [
            next(by_turns([app.orchestrator.port], "/api", headers, rounds=1))[0]
            for app, headers in visited
        ]
        for _ in range(6)
    ]
    ours, theirs = zip(*turns[1:], strict=True)
    record("1 KB from the room", ours, DOCKER, theirs, RATE)


def bench_crowd(tentbox):
    process = psutil.Process(tentbox.process.pid)

    def held():
        return process.memory_info().rss, process.num_fds(), sum(process.cpu_times()[:2])

    apps = [tentbox.create(template="server") for _ in range(ROOMS)]
    for app in apps:
        app.sleep()
    before, began = held(), time.perf_counter()
    with ThreadPoolExecutor(ROOMS) as visitors:
        counts = list(visitors.map(lambda app: app.get("/api/count").json(), apps))
    assert counts == [{"count": 0}] * ROOMS
    note(f"{ROOMS} sleeping rooms, until all answer", time.perf_counter() - began, "s")
    memory, descriptors, cpu = (now - then for now, then in zip(held(), before, strict=True))
    note("The orchestrator's CPU, for each of those starts", cpu / ROOMS * 1000, "ms")
    note("Its memory, for each pod", memory / ROOMS / KB, "KB")
    note("Its descriptors, for each pod", descriptors / ROOMS, "")
    time.sleep(5)
    process.cpu_percent()
    time.sleep(10)
    note(f"Its CPU, with {ROOMS} idle pods", process.cpu_percent(), "% of a core")


@pytest.mark.timeout(1200)
def test_measure(cluster, tmp_path, capsys):
    with capsys.disabled(), cluster.enforcing(), open_registry() as registry:
        registry.publish(
            "big", files={f"{n}.js": f"//{n:4000}" for n in range(PACKAGE_FILES)} | {"index.js": ""}
        )
        cold = f'packages.registry = "{registry.url}"\nboxes.parallel_starts = 16\nboxes.warm = 0'
        with (
            serving_on(cluster, cold) as pods,
            Orchestrator(tmp_path / "cold", config=cold) as docker,
        ):
            both = (pods, docker)
            for what, files in {
                "A sleeping room's first answer": server_using(),
                f"The same, with {PACKAGE_FILES:,} files of packages": server_using(
                    "big", dependencies={"big": "1"}
                ),
            }.items():
                bench_waking(what, [one.create(files) for one in both])
        with serving_on(cluster, "") as pods, Orchestrator(tmp_path / "warm") as docker:
            both = (pods, docker)
            apps = [one.create(server_using()) for one in both]
            bench_waking(
                "A sleeping room's first answer, from a warm box", apps, until_a_room_is_warm
            )
            bench_saves_and_evals([one.create(template="react") for one in both])
        with (
            serving_on(cluster, EVERY_CHECK_ON) as pods,
            Orchestrator(tmp_path / "door", config=EVERY_CHECK_ON) as docker,
        ):
            bench_door((pods, docker))
        with serving_on(cluster, f'pause_after = "10m"\n{cold}') as pods:
            bench_crowd(pods)
        print(f"\n{report.as_tables(measuring.results)}")
