"""Measures by turns with a peer, and keeps each result for the report."""

import contextlib
import statistics
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tests.support.orchestrator import eventually
from tests.support.outside import LABEL

LOCKED_DOWN = ("--rm", "--label", LABEL, "--network", "none", "--read-only", "--cap-drop", "ALL")
RATE = "/s"


@dataclass(frozen=True)
class Spread:
    median: float
    p95: float
    """The slow end: of a rate, the 5th percentile."""

    @classmethod
    def of(cls, samples, unit):
        cuts = statistics.quantiles(samples, n=20, method="inclusive")
        return cls(statistics.median(samples), cuts[0 if unit == RATE else -1])


@dataclass(frozen=True)
class Row:
    """`must` and `aim` bound the ratio: from below for a rate, and otherwise from above."""

    what: str
    ours: Spread
    peer_name: str
    peer: Spread
    unit: str
    rounds: int
    must: float | None = None
    aim: float | None = None

    @property
    def ratio(self):
        return self.ours.median / self.peer.median

    def meets(self, bound):
        return bound is None or (self.ratio >= bound if self.unit == RATE else self.ratio <= bound)


@dataclass(frozen=True)
class Figure:
    """What has no peer, such as an amount of memory."""

    what: str
    value: float
    unit: str


results = []


def record(what, ours, peer_name, peer, unit, **bounds):
    """Of samples that were taken by turns."""
    row = Row(
        what, Spread.of(ours, unit), peer_name, Spread.of(peer, unit), unit, len(ours), **bounds
    )
    results.append(row)
    print(
        f"{what}: {row.ours.median:,.1f} and {row.peer.median:,.1f} {unit}, {row.ratio:.3f}",
        flush=True,
    )


def note(what, value, unit):
    results.append(Figure(what, value, unit))
    print(f"{what}: {value:,.2f} {unit}", flush=True)


def compare(what, ours, peer_name, peer, rounds, **bounds):
    """Each of `ours` and `peer` returns the seconds that it took. The first round is not kept."""
    pairs = [(ours() * 1000, peer() * 1000) for _ in range(rounds + 1)][1:]
    mine, theirs = zip(*pairs, strict=True)
    record(what, mine, peer_name, theirs, "ms", **bounds)


def timed(act):
    def measure():
        began = time.perf_counter()
        act()
        return time.perf_counter() - began

    return measure


@contextlib.contextmanager
def repeating(*measures):
    """Each goes on in a thread until the block ends. Gives a list of seconds for each."""
    seconds, enough = [[] for _ in measures], threading.Event()

    def repeat(measure, taken):
        while not enough.is_set():
            taken.append(measure())

    with ThreadPoolExecutor(len(measures)) as threads:
        running = threads.map(repeat, measures, seconds)
        try:
            yield seconds
        finally:
            enough.set()
    list(running)


def quietly(*command):
    return subprocess.run(command, check=True, capture_output=True).stdout


def until_warm(tentbox):
    """Wait until the warm boxes are up and have settled, so that neither side shares the CPU."""

    def states():
        boxes = tentbox.api("GET", "/boxes?all=true").json()["value"]
        return [box["state"] for box in boxes if not box["workspace"]]

    eventually(lambda: states() == ["running"] * 2)
    time.sleep(1.5)
