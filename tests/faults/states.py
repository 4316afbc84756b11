"""The states that a fault is aimed at: how each is brought about, and how it is seen."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class State:
    look: Callable[[], list | None]
    """None unless something is in this state now, and then the boxes that belong to it."""
    errands: Sequence[tuple[str, Callable]] = ()
    """Operations that lead through it, where the load alone would be slow to."""


def states(tentbox, load):
    idle, guests = load.idle, load.guests

    def boxes(**wanted):
        listed = tentbox.ask("/boxes?all=true")
        return [box for box in listed if wanted.items() <= box.items()]

    def in_use(state):
        return [box for box in boxes(state=state) if box["workspace"]] or None

    def warm():
        return [box for box in boxes(workspace=None) if box["state"] != "stopping"] or None

    def building():
        ids = [one["id"] for one in tentbox.ask("/workspaces") if one["state"] == "building"]
        return [
            box for box in boxes(kind="build", state="running") if box["workspace"] in ids
        ] or None

    def under_way(guest):
        """From when it has a folder, or for as long as it has one."""
        if not guest or not guest.folder.exists():
            return None
        return boxes(workspace=guest.id)

    def being_removed():
        guest = guests.leaving
        unlisted = guest and tentbox.api("GET", f"/workspaces/{guest.id}").status_code == 404
        return under_way(guest) if unlisted else None

    def asleep():
        return [] if idle.is_asleep() else None

    # An errand can outlast its aim, and endless sleeps would never let its visit's room start.
    one_errand = threading.Lock()

    def wake_if_asleep():
        with one_errand:
            if idle.is_asleep():
                idle.get_route()

    def wake_and_sleep():
        with one_errand:
            idle.get_route()
            idle.sleep()

    def sleep():
        with one_errand:
            idle.sleep()

    come_or_go = [("create or rm", guests.come_or_go)]
    return {
        "starting": State(lambda: boxes(state="starting") or None, [("sleep", wake_and_sleep)]),
        "running": State(lambda: in_use("running")),
        "building": State(building),
        "paused": State(lambda: in_use("paused"), [("route", wake_if_asleep)]),
        "stopping": State(lambda: in_use("stopping"), [("sleep", wake_and_sleep)]),
        "warm": State(warm),
        "creating": State(lambda: under_way(guests.arriving), come_or_go),
        "removing": State(being_removed, come_or_go),
        "asleep": State(asleep, [("sleep", sleep)]),
    }
