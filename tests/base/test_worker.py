"""The second process of `tentbox serve`, and how the first is scheduled."""

import os
import platform
import re
import signal
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil

from tests.support.crowd import worker_of
from tests.support.orchestrator import eventually, remove_containers_of

MB = 2**20


def test_the_worker_takes_a_builds_files_and_threads_take_over_when_it_is_killed(start_tentbox):
    tentbox = start_tentbox()
    worker = worker_of(tentbox.process)
    app = tentbox.create({"index.html": "one", "public/large.bin": os.urandom(MB)})
    assert worker.io_counters().write_chars > 2 * MB  # into the box, and out of it

    worker.suspend()
    app.save({"index.html": "two"})
    with ThreadPoolExecutor() as threads:
        building = threads.submit(app.build)
        wait([building], 0.2)
        meanwhile = building.done(), app.get().text
        worker.kill()
    assert (meanwhile[0], "one" in meanwhile[1]) == (False, True)
    assert building.result()["ok"]
    assert "two" in app.get().text
    eventually(lambda: "The worker process has ended" in tentbox.output)


def test_the_worker_outlasts_signals_for_the_orchestrator_but_not_its_death(start_tentbox):
    tentbox = start_tentbox()
    worker = worker_of(tentbox.process)
    for number in (signal.SIGINT, signal.SIGTERM):  # as systemd sends them, to every process
        worker.send_signal(number)
    tentbox.create({"index.html": "one"})
    assert "worker" not in tentbox.output

    tentbox.kill()
    eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    remove_containers_of(tentbox.home)


def test_only_the_event_loop_has_short_slices(tentbox):
    def has_them(task):
        return bool(re.search(r"se\.slice\s+:\s+100000\n", Path(f"/proc/{task}/sched").read_text()))

    release = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    assert has_them(tentbox.process.pid) == (release >= (6, 12))
    assert not has_them(worker_of(tentbox.process).pid)
