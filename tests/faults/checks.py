"""What must be so once the faults are mended."""

import contextlib
import sqlite3
from collections import Counter
from multiprocessing.pool import ThreadPool

from tests.faults.client import SetbackError
from tests.support.orchestrator import eventually

WARM_KINDS = ["browser", "build", "room"]


def comes_true(check):
    """Wait until `check` passes, or fail as it last did."""
    failure = None

    def passes():
        nonlocal failure
        try:
            check()
        except (AssertionError, SetbackError) as error:
            failure = error
            return False
        return True

    try:
        eventually(passes, pause=0.1)
    except AssertionError:
        raise AssertionError(f"It did not mend by itself: {failure}") from None


def check_all_goes_on(rig, load):
    """Nothing is edited meanwhile, and no build that the orchestrator knows of is asked again."""
    listed = {one["id"] for one in rig.tentbox.ask("/workspaces")}
    load.guests.settle_doubts(listed)
    expected = {one.id for one in load.workspaces}
    assert listed >= expected, f"Workspaces were lost: {expected - listed}"
    assert listed <= expected, f"Workspaces that were refused or removed exist: {listed - expected}"

    def check(one):
        one.check_its_project()
        with contextlib.suppress(SetbackError):
            one.repeat_a_lost_build()
        comes_true(one.check_it_is_up_to_date)
        if one.shared:  # only now, as an eval would ask for a build
            comes_true(one.eval)

    with ThreadPool(len(load.workspaces)) as threads:  # unlike an executor, it lets Ctrl-C through
        threads.map(check, load.workspaces)
    rig.strangers.check()


def check_all_sleep_and_no_box_is_left(rig):
    def check():
        boxes = rig.tentbox.ask("/boxes?all=true")
        warm = [b for b in boxes if not b["workspace"] and b["state"] in ("running", "paused")]
        assert boxes == warm, f"Some boxes do not sleep: {boxes}"
        assert sorted(box["kind"] for box in warm) == WARM_KINDS, f"The warm boxes are {warm}"
        containers = rig.containers()
        strays = [row["Names"] for row in containers if row["Id"] not in {b["id"] for b in warm}]
        assert not strays, f"Containers have leaked: {strays}"
        alive = [row for row in containers if row["State"] in ("running", "paused")]
        assert len(alive) == len(warm), f"A warm box is dead: {containers}"
        folders = {path.name for path in (rig.tentbox.home / "_boxes").iterdir()}
        folders -= {row["Labels"]["tentbox.box"] for row in containers}
        assert not folders, f"Folders of boxes have leaked: {folders}"

    comes_true(check)


def descriptors_at_rest(rig):
    """A level that is too high would hide a leak."""
    # The API keeps a connection for some seconds after its client has left.
    eventually(lambda: rig.tentbox.descriptors().count("tentbox.sock") == 1, pause=0.1)
    # The fewest of several looks, as the orchestrator's rounds open some for a moment.
    looks = []
    eventually(lambda: looks.append(rig.tentbox.descriptors()) or len(looks) == 10, pause=0.05)
    return min(looks, key=len)


def check_no_descriptor_has_leaked(rig, before):
    def check():
        now = rig.tentbox.descriptors()
        new = list(Counter(now) - Counter(before))
        assert len(now) <= len(before), f"{len(before)} descriptors became {len(now)}. New: {new}"

    comes_true(check)


def check_the_home_is_whole(home, ids):
    # No id has a dot or an underscore, and every name of the orchestrator's own has one.
    folders = {path.name for path in home.iterdir() if not {".", "_"} & set(path.name)}
    assert folders == set(ids), f"The home has folders for {folders}, not for {ids}"
    address = f"file:{home}/tentbox.db?mode=ro"
    with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
        verdict = database.execute("PRAGMA integrity_check").fetchall()
        assert verdict == [("ok",)], f"The database is damaged: {verdict}"
        rows = {id for (id,) in database.execute("SELECT id FROM workspaces")}
        assert rows == set(ids), f"The database has rows for {rows}, not for {ids}"


def check_the_log_is_clean(tentbox):
    _, found, rest = tentbox.output.partition("Traceback")
    assert not found, f"The orchestrator's log has a traceback{rest}"


def check_a_stop_leaves_nothing(rig):
    rig.tentbox.stop()
    assert not rig.containers(), f"The stop left {rig.containers()}"
    rig.strangers.check()
