"""The door's 99th percentile while two builds and a publish run, beside the same when idle."""

import contextlib
import itertools
import multiprocessing
import os
import select
import socket
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.bench.door import BODIES, visited_app
from tests.bench.measuring import note, record, repeating, timed, until_warm
from tests.projects.many_files import many_files
from tests.support.forks import TENTBOX
from tests.support.orchestrator import Orchestrator

ROUNDS, SECONDS, A_SECOND = 5, 3, 250
CONFIG = 'door.front_proxies = ["127.0.0.1"]'
PATHS = {"file": "/small.png", "room": "/api"}
PROJECT = many_files(400)


def never_wait_for_a_core():
    """A visitor has a machine of their own, so its waits for this one's are not the door's."""
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    except PermissionError:
        print("This is not root, so the times include the visitor's own waits for a core.")


def waits(port, path, headers, seconds):
    """In milliseconds from when each request was due. None waits for the answer to another."""
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    request, address = f"GET {path} HTTP/1.1\r\n{lines}\r\n".encode(), ("127.0.0.1", port)
    began, free, asked, taken = time.perf_counter(), [], {}, []
    to_come = [began + number / A_SECOND for number in reversed(range(seconds * A_SECOND))]
    with contextlib.ExitStack() as stack:
        while to_come or asked:
            while to_come and to_come[-1] <= time.perf_counter():
                door = (
                    free.pop() if free else stack.enter_context(socket.create_connection(address))
                )
                door.sendall(request)
                asked[door] = to_come.pop(), bytearray()
            patience = max(to_come[-1] - time.perf_counter(), 0) if to_come else 30
            readable, _, _ = select.select(asked, (), (), patience)
            assert readable or to_come, "The door has stopped answering."
            for door in readable:
                due, answer = asked[door]
                answer += (more := door.recv(65536))
                assert more, answer
                assert answer.startswith(b"HTTP/1.1 200 "), answer
                if answer.endswith(BODIES[path]):
                    taken.append((time.perf_counter() - due) * 1000)
                    del asked[door]
                    free.append(door)
    return taken


def editing_and(app, operation, **options):
    """Changes a quarter of the files, and waits for a new version of them."""
    numbers, versions = itertools.count(), set()
    edited = [path for path in PROJECT if path.endswith("weigh.ts")]

    def act():
        change = f"globalThis.edit = {next(numbers)}\n"
        app.save({path: PROJECT[path] + change for path in edited})
        answer = app.call("POST", operation, **options)
        assert answer["ok"], answer
        assert answer["value"]["version"] not in versions
        versions.add(answer["value"]["version"])

    return timed(act)


def as_a_service(home):
    """In a session of its own. Linux weighs a session as one, and ours writes all the edits."""
    return Orchestrator(home, config=CONFIG, program="setsid", command=(TENTBOX, "serve"))


def main():
    afresh = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as top,
        as_a_service(Path(top, "home")) as tentbox,
        ProcessPoolExecutor(len(PATHS), afresh, never_wait_for_a_core) as visitors,
    ):
        _, headers = visited_app(tentbox)
        builds = [editing_and(tentbox.create(PROJECT), "/build") for _ in range(2)]
        publish = editing_and(tentbox.create(PROJECT), "/publish", json={})

        def percentiles():
            asked = [
                visitors.submit(waits, tentbox.port, one, headers, SECONDS)
                for one in PATHS.values()
            ]
            return [statistics.quantiles(one.result(), n=100)[-1] for one in asked]

        percentiles()
        idle, busy, built, published = [], [], [], []
        for _ in range(ROUNDS):
            until_warm(tentbox)
            idle.append(percentiles())
            with repeating(*builds, publish) as seconds:
                busy.append(percentiles())
            built += seconds[0] + seconds[1]
            published += seconds[2]

    for index, what in enumerate(PATHS):
        ours, theirs = ([one[index] for one in each] for each in (busy, idle))
        row = f"Busy door's 99th percentile, {what}"
        record(row, ours, "The same when idle", theirs, "ms", must=5, aim=2)
    note("Each of those builds", statistics.median(built), "s")
    note("Each of those publishes", statistics.median(published), "s")
