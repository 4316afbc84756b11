"""The figures behind `/metrics`."""

from collections import Counter as Tally
from collections.abc import Iterator

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from orchestrator.base.shapes.watching import Event
from orchestrator.boxes.lifecycle import State
from orchestrator.boxes.runtime import Kind
from orchestrator.workspaces.grounds import Grounds
from orchestrator.workspaces.registry import Registry

BUILD_BUCKETS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
USAGE = {
    "requests": "Requests that the door let in.",
    "calls": "Those of them that were calls.",
    "bytes_in": "Bytes of those requests.",
    "bytes_out": "Bytes of their responses.",
    "build_seconds": "Time spent in builds, checks and `box exec`.",
    "box_seconds": "Time for which boxes ran.",
}


class Metrics(Collector):
    def __init__(self, grounds: Grounds, workspaces: Registry) -> None:
        self._grounds = grounds
        self._workspaces = workspaces
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        self._builds = Histogram(
            "tentbox_build_seconds",
            "Builds of the test side, with their time in queues.",
            ["outcome"],
            buckets=BUILD_BUCKETS,
            registry=registry,
        )
        self._ends = Counter(
            "tentbox_boxes_ended",
            "Boxes that are gone, by the error's code, or `stopped` for a sleep or the like.",
            ["kind", "cause"],
            registry=registry,
        )
        self._publishes = Counter(
            "tentbox_publishes",
            "Publishes and returns to an earlier release, by the error's code, or `succeeded`.",
            ["outcome"],
            registry=registry,
        )

    def count(self, event: Event) -> None:
        match event.type, event.state:
            case "build", "succeeded" | "failed":
                self._builds.labels(event.state).observe(event.data["seconds"])
            case "publish", "succeeded":
                self._publishes.labels("succeeded").inc()
            case "publish", "failed":
                self._publishes.labels(event.data["error"]["code"]).inc()
            case "box", "gone":
                cause = event.data["error"]["code"] if "error" in event.data else "stopped"
                self._ends.labels(event.data["kind"], cause).inc()

    def render(self) -> str:
        return generate_latest(self._registry).decode()

    def collect(self) -> Iterator[Metric]:
        yield from self._of_the_host()
        yield from self._of_the_door()
        yield from self._of_each_side()

    def _of_the_door(self) -> Iterator[Metric]:
        door = self._grounds.door
        yield GaugeMetricFamily("tentbox_door_connections", "Open connections.", door.connections)
        responses = CounterMetricFamily(
            "tentbox_door_responses", "Responses, refusals too.", labels=["status"]
        )
        for status, count in sorted(door.responses.items()):
            responses.add_metric([str(status)], count)
        yield responses

    def _of_each_side(self) -> Iterator[Metric]:
        """Only those in use since the start, so that thousands of sleepers make no series."""
        used = [(one, one.total()) for one in self._grounds.counting.all() if any(one.read())]
        for name, meaning in USAGE.items():
            family = CounterMetricFamily(
                f"tentbox_usage_{name}", meaning, labels=["workspace", "side"]
            )
            for meter, total in used:
                family.add_metric([meter.workspace, meter.side], getattr(total, name))
            yield family

    def _of_the_host(self) -> Iterator[Metric]:
        pool = self._grounds.pool
        states = Tally(workspace.state for workspace in self._workspaces.all())
        workspaces = GaugeMetricFamily("tentbox_workspaces", "Workspaces.", labels=["state"])
        for state in ("building", "awake", "asleep"):
            workspaces.add_metric([state], states[state])
        yield workspaces
        published = sum(bool(workspace.live_version) for workspace in self._workspaces.all())
        yield GaugeMetricFamily("tentbox_published", "Workspaces that are live.", published)

        tally = Tally((box.spec.kind, box.state if box.tenant else "warm") for box in pool.all())
        boxes = GaugeMetricFamily("tentbox_boxes", "Boxes.", labels=["kind", "state"])
        for kind in Kind:
            for shown in ("warm", *(one for one in State if one is not State.GONE)):
                boxes.add_metric([kind, shown], tally[kind, shown])
        yield boxes

        waiting = GaugeMetricFamily("tentbox_waiting", "Work in a queue.", labels=["queue"])
        waiting.add_metric(["admission"], pool.admission.queue.waiting)
        waiting.add_metric(["starts"], pool.starts.waiting)
        waiting.add_metric(["builds"], pool.builds.waiting)
        yield waiting

        space = pool.host.space()
        yield GaugeMetricFamily(
            "tentbox_spare_disk_bytes", "Free above boxes.min_free_disk.", space.free - space.floor
        )
        yield GaugeMetricFamily(
            "tentbox_spare_memory_bytes",
            "Available above boxes.min_free_memory.",
            pool.host.spare_memory(),
        )
