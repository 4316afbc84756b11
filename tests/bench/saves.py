"""From a save to the new version served, beside a fresh `vite build` of the same edit."""

import itertools
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx

from tests.bench.measuring import compare, timed
from tests.bench.on_the_host import Vite
from tests.projects.builder_app import PATIENT, builder_app, create_patiently, restyled
from tests.support.orchestrator import Orchestrator, eventually, run_tentbox, write_files
from tests.support.outside import run_npm

# A paused box would add its waking to each save, since a `vite build` lies between two.
CONFIG = f'{PATIENT}pause_after = "10m"'
APPS = {"vite5": ("Vite 5, Tailwind 3", 5), "vite8": ("Vite 8, Tailwind 4", 11)}


def reworded(source, number):
    """An edit of the `react` template."""
    return {"src/App.tsx": source.replace("A React app", f"Edition {number}")}


def compare_saves(what, app, vite, edit, rounds, **bounds):
    """`edit(number)` changes one file, so that it says "Edition" and the number."""
    numbers = itertools.count(101)
    app.share()
    app.eval("'The browser box is up, and loads each version.'")

    def until_served():
        number = next(numbers)
        app.save(edited := edit(number))
        (file,) = edited
        eventually(lambda: f"Edition {number}" in door.get(f"/{file}").text, pause=0.003)

    def ours():
        seconds = timed(until_served)()
        app.eval("await o.shot()", "io")  # Or the browser box would work in the peer's time.
        return seconds

    def vite_build():
        number = next(numbers)
        write_files(vite.project, edit(number))
        seconds = timed(vite.build)()
        assert vite.has_built(f"Edition {number}")
        return seconds

    host = {"host": f"{app.id}.localhost"}
    with httpx.Client(base_url=f"http://127.0.0.1:{app.orchestrator.port}", headers=host) as door:
        compare(what, ours, "`vite build`", vite_build, rounds, **bounds)
    app.rm()


def bench_template(tentbox, images, top):
    app = tentbox.create(template="react")
    edit = partial(reworded, (app.project / "src/App.tsx").read_text())
    vite = Vite.of_a_copy(images, app, top)
    compare_saves("Save in `react`, to served", app, vite, edit, 15, must=0.25, aim=0.1)


def bench_app(tentbox, images, top, stack):
    files, (name, rounds) = builder_app(stack), APPS[stack]
    with ThreadPoolExecutor() as meanwhile:
        peer = meanwhile.submit(run_npm, images, "npm install", write_files(top / stack, files))
        app = create_patiently(tentbox, files)
    vite, what = Vite.of(images, peer.result()), f"Save in the 80-file app ({name}), to served"
    compare_saves(what, app, vite, partial(restyled, files), rounds, must=0.1, aim=0.02)


def main():
    images = run_tentbox("images", "build", "--json").json["value"]
    with tempfile.TemporaryDirectory() as top, Orchestrator(Path(top, "home"), config=CONFIG) as on:
        bench_template(on, images, Path(top))
        for stack in APPS:
            bench_app(on, images, Path(top), stack)
