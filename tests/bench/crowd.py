"""What many workspaces cost, each figure beside that of an empty home."""

import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from orchestrator.base.quantities import KB, MB
from tests.support.crowd import multiply, resident_bytes
from tests.support.orchestrator import Orchestrator, containers_of, eventually

SLEEPERS, ROOMS, STARTS = 1000, 100, 7
# So that a container, if there is one, is a workspace's.
NONE_WARM = "boxes.warm = 0"


def restart(tentbox):
    """The seconds until it listens."""
    tentbox.stop()
    began = time.perf_counter()
    tentbox.start()
    return time.perf_counter() - began


def crowded(tentbox, template, count, **options):
    tentbox.create(template=template, id="app")
    tentbox.stop()
    ids = multiply(tentbox.home, "app", count - 1, **options)
    tentbox.start()
    return ["app", *ids]


def visit(tentbox, id, path):
    return tentbox.visit(f"http://{id}.localhost{path}").status_code


def bench_sleepers(top, empty, *, shared):
    with Orchestrator(top / f"shared-{shared}", config=NONE_WARM) as tentbox:
        ids = crowded(tentbox, "react", SLEEPERS, shared=shared)
        pairs = [(restart(tentbox), restart(empty)) for _ in range(STARTS)]
        with_them, without = map(statistics.median, zip(*pairs, strict=True))
        for id in ids:
            assert visit(tentbox, id, "/") == 200
            tentbox.api("POST", f"/workspaces/{id}/sleep").raise_for_status()
        each = (resident_bytes(tentbox.process) - resident_bytes(empty.process)) / SLEEPERS
        print(
            f"| {SLEEPERS:,}{', all shared' if shared else ''} | {len(containers_of(tentbox.home))}"
            f" | {each / KB:.0f} KB | {with_them:.2f} s | {without:.2f} s"
            f" | {with_them / without:.2f} |"
        )


def bench_rooms(top):
    with Orchestrator(top / "rooms") as tentbox, ThreadPoolExecutor(ROOMS) as visitors:
        ids = crowded(tentbox, "server", ROOMS)

        def visit_all():
            began = time.perf_counter()
            assert set(visitors.map(lambda id: visit(tentbox, id, "/api/count"), ids)) == {200}
            return time.perf_counter() - began

        def rooms():
            boxes = tentbox.api("GET", "/boxes").json()["value"]
            return [box["state"] for box in boxes]

        asleep = visit_all()
        eventually(lambda: rooms() == ["paused"] * ROOMS, pause=0.5)
        paused = visit_all()
        assert rooms() == ["running"] * ROOMS
        stats = tentbox.api("GET", "/boxes/stats").json()["value"]
        memory = statistics.median(box["memory"] for box in stats if box["workspace"])
        print(
            f"\n{ROOMS} rooms, asked at once, all answer in {asleep:.1f} s from sleep and in"
            f" {paused:.1f} s from a pause. Each holds {memory / MB:.0f} MB."
        )


def main():
    print(f"\nSleeping workspaces, on {os.cpu_count()} cores.\n")
    print("| Workspaces | Containers | Memory for each | A start | With none | Ratio |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        with Orchestrator(top / "empty", config=NONE_WARM) as empty:
            bench_sleepers(top, empty, shared=False)
            bench_sleepers(top, empty, shared=True)
        bench_rooms(top)
