"""An agent's waits for its evals, beside Playwright on the host, and for a command."""

import contextlib
import itertools
import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from inotify_simple import INotify, flags
from playwright.sync_api import sync_playwright

from tests.bench.measuring import compare, quietly, record, timed
from tests.bench.on_the_host import Vite, launch_chromium
from tests.bench.saves import reworded
from tests.support.orchestrator import PATIENCE, Orchestrator, eventually, run_tentbox, write_files

FIRST_EVALS = 7
# React renders a moment after the page has loaded.
HEADING = """new Promise((resolve) => {
  const look = () => document.querySelector('h1') && resolve(document.querySelector('h1').innerText)
  new MutationObserver(look).observe(document, { childList: true, subtree: true })
  look()
})"""


@contextlib.contextmanager
def file_client(project):
    """Follows the protocol, and is woken by the kernel, so that no pause of its own is measured."""
    draft, request, result, swap = (
        project / f"o.eval.{ending}" for ending in ("js.tmp", "js", "json", "json.crswap")
    )

    def ask(source):
        draft.write_text(source)
        draft.rename(request)
        while request.exists() or not result.exists() or swap.exists():
            assert renames.read(timeout=PATIENCE * 1000)
        return json.loads(result.read_bytes())

    with INotify() as renames:
        renames.add_watch(project, flags.MOVED_TO)
        yield ask


def until_quiet(tentbox):
    """Until a warm box of each kind is up, and Chromium has started in its own."""

    def states():
        boxes = tentbox.api("GET", "/boxes?all=true").json()["value"]
        return [box["state"] for box in boxes if not box["workspace"]]

    eventually(lambda: states() == ["running"] * 3)
    time.sleep(1)
    until_the_cpu_is_free()


def until_the_cpu_is_free():
    any(psutil.cpu_percent(0.3) < 15 for _ in range(20))


def bench_first_eval(tentbox, running):
    app = tentbox.create(template="react")
    app.eval("'Browser boxes are kept warm from the first eval on.'")
    fresh = tentbox.create(template="react")
    until_quiet(tentbox)

    def first_eval():
        nonlocal app, fresh
        until_the_cpu_is_free()
        began = time.perf_counter()
        assert fresh.eval(HEADING) == '"A React app"'
        seconds = time.perf_counter() - began
        app.rm()
        fresh.sleep()
        app, fresh = fresh, tentbox.create(template="react")
        until_quiet(tentbox)
        return seconds

    def launch(playwright):
        began = time.perf_counter()
        with contextlib.closing(launch_chromium(playwright)) as browser:
            page = browser.new_page()
            page.goto(app.url)
            assert page.evaluate(HEADING) == "A React app"
            return time.perf_counter() - began

    def start_and_launch():
        began = time.perf_counter()
        with sync_playwright() as started:
            return time.perf_counter() - began + launch(started)

    def one_round():
        ours = first_eval()
        launch(running)  # so that the peers find the door's files compressed already
        until_the_cpu_is_free()
        return ours, launch(running), apart.submit(start_and_launch).result()

    with ThreadPoolExecutor() as apart:  # A thread can have only one Playwright.
        rounds = [one_round() for _ in range(FIRST_EVALS + 1)]
    ours, launches, starts = ([s * 1000 for s in each] for each in zip(*rounds[1:], strict=True))
    what, peer = "The first eval of a workspace", "Launching Chromium, and opening the page"
    record(what, ours, peer, launches, "ms", must=0.7, aim=0.3)
    record("The same first eval", ours, "That, with Playwright's own start", starts, "ms")
    fresh.rm()
    return app


def bench_save(app, ask, vite, page):
    source, numbers = (app.project / "src/App.tsx").read_text(), itertools.count()

    def until_seen(project, look):
        def measure():
            time.sleep(0.7)  # for the share's picture, and whatever else the other has left to do
            number, began = next(numbers), time.perf_counter()
            write_files(project, reworded(source, number))
            look(f"Edition {number}")
            return time.perf_counter() - began

        return measure

    def by_an_eval(heading):
        assert ask(HEADING) == heading

    def by_reloading(heading):
        eventually(lambda: page.reload() and page.evaluate(HEADING) == heading, pause=0)

    ours, peer = until_seen(app.project, by_an_eval), until_seen(vite.project, by_reloading)
    what = "Save, to an eval that sees it"
    compare(what, ours, "Vite's dev server, and a reload", peer, 21, must=2, aim=1)


def bench_round_trip(ask, page):
    def through(evaluate):
        def multiply():
            assert evaluate("6 * 7") == 42

        return timed(multiply)

    what = "An eval through the files"
    compare(what, through(ask), "`page.evaluate`", through(page.evaluate), 500, must=3, aim=1.5)


def bench_command(app):
    info = timed(lambda: app.orchestrator.run("info", app.id, check=True))
    bare = timed(lambda: quietly(sys.executable, "-c", "import httpx"))
    compare("`tentbox info`", info, "`import httpx`", bare, 9)


def main():
    images = run_tentbox("images", "build", "--json").json["value"]
    with (
        tempfile.TemporaryDirectory() as top,
        Orchestrator(Path(top, "home")) as tentbox,
        sync_playwright() as playwright,
    ):
        app = bench_first_eval(tentbox, playwright)
        vite = Vite.of_a_copy(images, app, Path(top))
        app.share()
        with vite.serving() as url, file_client(app.project) as ask:
            page = launch_chromium(playwright).new_page()
            page.goto(url)
            app.build()
            until_quiet(tentbox)
            bench_save(app, ask, vite, page)
            bench_round_trip(ask, page)
        bench_command(app)
