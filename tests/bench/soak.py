"""Mixed work for a long time. It fails unless what the orchestrator holds stays flat."""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from orchestrator.base.quantities import MB
from tests.bench.measuring import quietly
from tests.support.crowd import resident_bytes, worker_of
from tests.support.model_server import ModelServer
from tests.support.orchestrator import Orchestrator, containers_of
from tests.turns.scripted import PROJECT, Script, add, by_hand, program, turn, undo, write

FORMAT = 1
LEAST_ROUNDS = 9
# What is kept of the past is kept short, so that it is full by the end of the first third.
CONFIG = """
pause_after = "5s"
turns_kept = 3
points_kept = 10
releases_kept = 2
"""
SERVER = "export default { fetch: () => new Response('from the room') }"
# How far the median of the last third of the rounds may lie above that of the middle third.
SLACK = {"memory": 3 * MB, "descriptors": 3, "threads": 3, "containers": 0.5, "disk": MB}


class Soak:
    """One workspace lasts throughout, and each round has another that comes and goes."""

    def __init__(self, tentbox):
        self.tentbox, self.round = tentbox, 0
        self.app = tentbox.create(PROJECT | {"server.js": SERVER}, id="lasting")
        assert self.app.share()["ok"]

    def steps(self):
        return (self.come_and_go, self.edit, self.visit, self.take_a_turn, self.publish, self.rest)

    def come_and_go(self):
        passing = self.tentbox.create(template="server")
        assert passing.get("/api/count", method="POST").json() == {"count": 1}
        assert passing.call("POST", "/save", json={})["ok"]
        assert passing.rm()["ok"]

    def edit(self):
        for number in range(3):
            title = f"Edit {number} of round {self.round}"
            self.app.save({"index.html": f"<title>{title}</title>"})
            assert title in self.app.eval_file("document.title")

    def visit(self):
        for number in range(20):
            visitor = self.app.session(f"visitor-{number}")
            assert "<title>" in self.app.get(navigate=True, headers=visitor).text
            assert self.app.get(f"/api/{self.round}/{number}").text == "from the room"
            assert self.app.get("/_t/call/none", method="POST", json={}).status_code == 404
            by_hand(self.app, f"Note {number}")
        with self.app.stream("/_t/builds") as lines:
            next(lines)

    def take_a_turn(self):
        steps = [write("index.html", f"<title>Turn {self.round}</title>"), add("By the agent")]
        taken = turn(self.app, program(steps), thread=f"round-{self.round}")
        assert taken["state"] == "done", taken
        assert undo(self.app, taken)["data"] == "back"

    def publish(self):
        published = self.app.call("POST", "/publish", json={})
        assert published["ok"], published
        live = published["value"]["url"].rstrip("/")
        assert self.tentbox.visit(f"{live}/api").text == "from the room"

    def rest(self):
        if self.round % 3 == 0:
            assert self.tentbox.api("GET", "/backup").raise_for_status().content
            assert self.app.sleep()["ok"]
        # The same boxes are then up at each sample.
        assert self.app.eval("6 * 7") == "42"
        assert self.app.get("/api").text == "from the room"


def sample(tentbox):
    both = psutil.Process(tentbox.process.pid), worker_of(tentbox.process)
    # The access log grows until it is rotated at 50 MB, which no soak reaches.
    used = quietly("du", "--summarize", "--bytes", "--exclude=access.log", tentbox.home)
    return {
        "memory": resident_bytes(tentbox.process),
        "descriptors": sum(one.num_fds() for one in both),
        "threads": sum(one.num_threads() for one in both),
        "containers": len(containers_of(tentbox.home)),
        "disk": int(used.split()[0]),
    }


def thirds(samples, what):
    """The medians of the middle and of the last third. In the first, caches fill."""
    values, third = [one[what] for one in samples], len(samples) // 3
    return statistics.median(values[-2 * third : -third]), statistics.median(values[-third:])


def soak(tentbox, seconds, pause, out):
    work, samples, began = Soak(tentbox), [], time.monotonic()
    while time.monotonic() - began < seconds or len(samples) < LEAST_ROUNDS:
        work.round += 1
        for step in work.steps():
            step()
            time.sleep(pause)
        samples.append({"seconds": round(time.monotonic() - began), **sample(tentbox)})
        print(*(f"{what} {value:,}" for what, value in samples[-1].items()), sep=", ", flush=True)
        out.write_text(json.dumps({"format": FORMAT, "samples": samples}, indent=1))
    return samples


def main():
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--pause", type=float, default=3, help="the seconds after each step")
    parser.add_argument("--out", type=Path, default=Path(".bench/soak.json"))
    asked = parser.parse_args()
    asked.out.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as top,
        ModelServer(Script()) as model,
        Orchestrator(Path(top, "home"), config=CONFIG + model.toml()) as tentbox,
    ):
        samples = soak(tentbox, asked.minutes * 60, asked.pause, asked.out)
    growing = []
    for what, slack in SLACK.items():
        middle, last = thirds(samples, what)
        print(f"{what}: {middle:,.0f} in the middle third, and {last:,.0f} in the last")
        if last - middle > slack:
            growing.append(what)
    if growing:
        sys.exit(f"Not flat: {', '.join(growing)}. The samples are in {asked.out}.")


if __name__ == "__main__":
    main()
