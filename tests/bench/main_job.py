"""The waits of the main job, each measured by turns with its peer."""

import itertools
import json
import sys
import tempfile
import time
from pathlib import Path

import httpx

from tests.bench.measuring import LOCKED_DOWN, compare, quietly, timed, until_warm
from tests.support.orchestrator import Orchestrator, eventually, run_tentbox
from tests.support.outside import visitors_browser

# Times only Vite, on the CPU that a build box has.
VITE_BUILD = """
cp -r /project /tmp/app && cd /tmp/app && mkdir node_modules
ln -s /opt/tent/node_modules/* node_modules/
began=$(date +%s%N)
node node_modules/vite/bin/vite.js build >&2
echo $(($(date +%s%N) - began))
"""


def docker_run(tentbox, images):
    def measure():
        until_warm(tentbox)
        return timed(lambda: quietly("docker", "run", *LOCKED_DOWN, images["tent"], "true"))()

    return "`docker run` of `true`", measure


def bench_create(tentbox, images):
    def create():
        until_warm(tentbox)
        began = time.perf_counter()
        app = tentbox.create(template="react")
        app.get().raise_for_status()
        took = time.perf_counter() - began
        app.rm()
        return took

    compare("Create from `react`, to its first page", create, *docker_run(tentbox, images), 10)


def bench_waking(top, images):
    with Orchestrator(top / "drowsy", config='pause_after = "500ms"') as tentbox:
        app = tentbox.create(template="server")
        ask = timed(lambda: app.get("/api/count").raise_for_status())

        def after_a_sleep():
            app.sleep()
            until_warm(tentbox)
            return ask()

        def after_a_pause():
            eventually(lambda: app.states() == {"room": "paused"})
            return ask()

        peer = docker_run(tentbox, images)
        compare("The first answer of a removed room", after_a_sleep, *peer, 10)
        compare("The first answer of a paused room", after_a_pause, *peer, 10)


def bench_saves(app, images, door):
    source, numbers = (app.project / "src/App.tsx").read_text(), itertools.count()

    def save():
        mark = f"edit {next(numbers)}."
        app.save({"src/App.tsx": f"{source}\ndocument.title = '{mark}'"})
        return mark

    def until_served():
        mark = save()
        eventually(lambda: mark in door.get("/src/App.tsx").text, pause=0.002)

    def until_seen():
        mark = save()
        assert json.loads(app.eval_file("document.title")) == mark

    def vite_build():
        mounts = ("--tmpfs", "/tmp", "--volume", f"{app.project}:/project:ro", "--cpus", "1")
        command = ("docker", "run", *LOCKED_DOWN, *mounts, images["tent"], "sh", "-ec", VITE_BUILD)
        return int(quietly(*command)) / 1e9

    compare("Save, to the new version served", timed(until_served), "`vite build`", vite_build, 15)
    compare("Save, to an eval that sees it", timed(until_seen), "`vite build`", vite_build, 15)


def bench_eval(app, images):
    with visitors_browser(images) as browser:
        page = browser.new_page()
        page.goto(app.url)
        through_files = timed(lambda: app.eval_file("6 * 7"))
        evaluate = timed(lambda: page.evaluate("6 * 7"))
        compare("An eval through the files", through_files, "`page.evaluate`", evaluate, 300)


def bench_command(app):
    info = timed(lambda: app.orchestrator.run("info", app.id, check=True))
    bare = timed(lambda: quietly(sys.executable, "-c", "import httpx"))
    compare("`tentbox info`", info, "`import httpx`", bare, 15)


def main():
    images = run_tentbox("images", "build", "--json").json["value"]
    with tempfile.TemporaryDirectory() as top, Orchestrator(Path(top, "home")) as tentbox:
        bench_create(tentbox, images)
        bench_waking(Path(top), images)
        app = tentbox.create(template="react")
        app.share()
        app.eval_file("'The browser box is up.'")
        host = {"host": f"{app.id}.localhost"}
        with httpx.Client(base_url=f"http://127.0.0.1:{tentbox.port}", headers=host) as door:
            bench_saves(app, images, door)
        bench_eval(app, images)
        bench_command(app)
