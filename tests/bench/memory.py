"""The memory of idle boxes, and what sleeping workspaces cost the orchestrator."""

import json
import tempfile
import time
from pathlib import Path

from orchestrator.base.quantities import KB, MB
from tests.bench.measuring import compare, note
from tests.bench.starts import open_product
from tests.support.crowd import multiply, resident_bytes
from tests.support.orchestrator import Orchestrator, containers_of

# So that a container, if there is one, is a workspace's.
NONE_WARM = "boxes.warm = 0"
# Node hands back what a build has left over some ten seconds later.
IDLE_SECONDS = 15


def bench_boxes(product):
    def held(workspace, kind):
        boxes = product.ask("GET", "/boxes/stats")
        (box,) = (one for one in boxes if (one["workspace"], one["kind"]) == (workspace, kind))
        return box["memory"] / MB

    product.settle()
    note("A warm room", held(None, "room"), "MB")
    note("A warm build box", held(None, "build"), "MB")
    pages, server = product.first_page(template="react"), product.create("server")
    product.count(server)
    root = "document.querySelector('#root button') !== null"
    assert json.loads(product.ask("POST", f"/workspaces/{pages}/eval", json={"source": root}))
    time.sleep(IDLE_SECONDS)
    note("An idle room of `server`", held(server, "room"), "MB")
    note("An idle build box of `react`", held(pages, "build"), "MB")
    note("An idle browser box of `react`", held(pages, "browser"), "MB")


def restart(tentbox):
    """The seconds until it listens."""
    tentbox.stop()
    began = time.perf_counter()
    tentbox.start()
    return time.perf_counter() - began


def visit_and_put_to_sleep(product, ids):
    for id in ids:
        product.get(id)
        product.ask("POST", f"/workspaces/{id}/sleep")
    assert containers_of(product.tentbox.home) == []


def bench_sleepers(product, empty):
    tentbox, nothing = product.tentbox, resident_bytes(empty.process)
    note("The orchestrator, with no workspace", nothing / MB, "MB")
    ids = [product.create("react")]
    for count in (100, 1000):
        tentbox.stop()
        ids += multiply(tentbox.home, ids[-1], count - len(ids))
        tentbox.start(tentbox.port)
        visit_and_put_to_sleep(product, ids)
        held = resident_bytes(tentbox.process)
        note(f"The orchestrator, with {count:,} sleeping workspaces", held / MB, "MB")
    note("Each of those, above an empty one", (held - nothing) / len(ids) / KB, "KB")
    what = f"A start with {len(ids):,} workspaces"
    compare(what, lambda: restart(tentbox), "a start with none", lambda: restart(empty), 3)


def main():
    with open_product() as product:
        bench_boxes(product)
    with (
        tempfile.TemporaryDirectory() as top,
        Orchestrator(Path(top, "empty"), config=NONE_WARM) as empty,
        open_product(NONE_WARM) as product,
    ):
        bench_sleepers(product, empty)
