"""Creating and waking a workspace, each by turns with `docker run`."""

import contextlib
import itertools
import tempfile
import time
from pathlib import Path

import httpx
import psutil

from orchestrator.workspaces.seeds import TEMPLATES
from tests.bench.measuring import LOCKED_DOWN, note, quietly, record
from tests.support.orchestrator import Orchestrator, eventually, run_tentbox, tar_of
from tests.support.outside import files_in

DOCKER_RUN = "`docker run` of `true`"
PAGE = '<div id="root">'
_numbers = itertools.count()


class Product:
    """Uses an orchestrator over kept connections, so that making clients is not what is timed."""

    def __init__(self, tentbox, api, door):
        self.tentbox, self._api, self._door = tentbox, api, door

    def ask(self, method, path, **options):
        return self._api.request(method, path, **options).raise_for_status().json()["value"]

    def get(self, id, path="/"):
        return self._door.get(path, headers={"host": f"{id}.localhost"}).raise_for_status()

    def create(self, template=None, archive=None):
        id = f"w{next(_numbers)}"
        if template:
            self.ask("POST", "/workspaces", json={"id": id, "template": template})
        else:
            self.ask("PUT", f"/workspaces/{id}", content=archive)
        return id

    def first_page(self, **source):
        id = self.create(**source)
        assert PAGE in self.get(id).text
        return id

    def count(self, id):
        assert self.get(id, "/api/count").json() == {"count": 0}

    def save(self, id):
        source = (TEMPLATES / "react/src/App.tsx").read_text()
        edited = f"{source}\ndocument.title = 'Saved.'"
        self.ask("POST", f"/workspaces/{id}/files", json={"files": {"src/App.tsx": edited}})
        assert "Saved." in self.get(id, "/src/App.tsx").text

    def rm(self, id):
        self.ask("DELETE", f"/workspaces/{id}")

    def settle(self):
        """Wait until the warm boxes are up and the CPU is free, so that neither side shares it."""

        def warm():
            return [
                one["state"] for one in self.ask("GET", "/boxes?all=true") if not one["workspace"]
            ]

        eventually(lambda: warm() == ["running"] * 2)
        any(psutil.cpu_percent(0.2) < 15 for _ in range(10))


@contextlib.contextmanager
def open_product(config=None):
    with (
        tempfile.TemporaryDirectory() as top,
        Orchestrator(Path(top, "home"), config=config) as tentbox,
        httpx.Client(
            transport=httpx.HTTPTransport(uds=str(tentbox.home / "tentbox.sock")),
            base_url="http://tentbox/v1",
            timeout=120,
        ) as api,
        httpx.Client(
            base_url=f"http://127.0.0.1:{tentbox.port}", timeout=120, trust_env=False
        ) as door,
    ):
        yield Product(tentbox, api, door)


def tent_image():
    return run_tentbox("images", "build", "--json").json["value"]["tent"]


def docker_run(image):
    quietly("docker", "run", *LOCKED_DOWN, image, "true")


def milliseconds(act, *arguments, **options):
    """How long it took, and what it gave."""
    began = time.perf_counter()
    value = act(*arguments, **options)
    return (time.perf_counter() - began) * 1000, value


def by_turns(product, image, rounds, ours):
    """The peer's samples, and those of all that `ours` times. The first round is not kept."""

    def one_round():
        product.settle()
        return milliseconds(docker_run, image)[0], *ours()

    return zip(*[one_round() for _ in range(rounds + 1)][1:], strict=True)


def bench_creates(product, image):
    archive = tar_of(files_in(TEMPLATES / "react"))

    def create_and_save(pause):
        created, id = milliseconds(product.first_page, template="react")
        time.sleep(pause)
        saved, _ = milliseconds(product.save, id)
        product.rm(id)
        return created, saved

    def from_files():
        created, id = milliseconds(product.first_page, archive=archive)
        product.rm(id)
        return (created,)

    product.settle()
    first, id = milliseconds(product.first_page, template="react")
    note("The first create from `react` after a start, to its first page", first, "ms")
    product.rm(id)

    peer, created, saved = by_turns(product, image, 9, lambda: create_and_save(0))
    what = "Create from a template, to its first page"
    record(what, created, DOCKER_RUN, peer, "ms", must=0.5, aim=0.1)
    record("The first save, at once after that", saved, DOCKER_RUN, peer, "ms")
    peer, _, saved = by_turns(product, image, 3, lambda: create_and_save(2))
    record("The first save, 2 s after that", saved, DOCKER_RUN, peer, "ms")
    peer, created = by_turns(product, image, 5, from_files)
    record("Create from the user's files, to its first page", created, DOCKER_RUN, peer, "ms")


def bench_waking(product, image):
    id = product.create("server")

    def is_paused():
        boxes = product.ask("GET", f"/boxes?workspace={id}")
        return [box["state"] for box in boxes] == ["paused"]

    def wake_twice():
        removed, _ = milliseconds(product.count, id)
        product.settle()
        eventually(is_paused)
        paused, _ = milliseconds(product.count, id)
        product.ask("POST", f"/workspaces/{id}/sleep")
        return removed, paused

    product.ask("POST", f"/workspaces/{id}/sleep")
    peer, removed, paused = by_turns(product, image, 10, wake_twice)
    record("First answer from a paused room", paused, DOCKER_RUN, peer, "ms", must=0.15, aim=0.05)
    record("First answer from a removed room", removed, DOCKER_RUN, peer, "ms", must=0.6, aim=0.2)


def main():
    image = tent_image()
    with open_product() as product:
        bench_creates(product, image)
    with open_product('pause_after = "500ms"') as product:
        bench_waking(product, image)
