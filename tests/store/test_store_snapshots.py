import contextlib
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading

import pytest
import trio
import trio.testing

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import KB
from tests.store.shelf import Shelf, ask, number, project, refused, table, text

NOTES = table(body=text())


@pytest.fixture
def snap(shelf, tmp_path):
    """Takes a snapshot, like the one before it, and gives its path."""
    taken = [None]

    async def snap():
        path = tmp_path / "snapshots" / f"{len(taken)}.db"
        assert await shelf.store.snapshot(path, taken[-1]) == await shelf.store.count_of_changes()
        taken.append(path)
        return path

    return snap


async def fill(shelf, rows):
    async with shelf.transaction() as transaction:
        for _ in range(rows):
            await transaction.run(ask("add", values={"body": "x" * 500 * KB}), None)


async def test_a_restore_brings_back_tables_and_rows_and_keeps_the_count(shelf, snap):
    first = await shelf.apply(notes=NOTES)
    row = await shelf.add(body="old")
    path = await snap()
    content = path.read_bytes()
    await shelf.apply(notes=NOTES, tags=NOTES)
    await shelf.do("remove", id=row["id"])
    await shelf.add("tags", body="new")
    for _ in range(2):
        await shelf.store.restore(path)
        assert await shelf.do("list", view=first) == [row]
        assert await shelf.store.count_of_changes() == 3
    assert shelf.changes[-1] == {"notes"}
    assert shelf.changes[-2] == {"notes", "tags"}
    assert not await shelf.store.would_change(project(notes=NOTES))
    await shelf.add(view=first, body="later")
    await shelf.restart()
    assert await shelf.column("body", view=first, order="createdAt") == ["old", "later"]
    assert await shelf.store.count_of_changes() == 4
    assert (path.read_bytes(), os.listdir(path.parent)) == (content, [path.name])
    assert [one.stat().st_mode & 0o777 for one in (path, shelf.path)] == [0o600] * 2
    assert shelf.sql("PRAGMA journal_mode") + shelf.sql("PRAGMA auto_vacuum") == [("wal",), (1,)]


async def test_a_store_goes_back_to_no_tables_and_its_count_does_not(shelf, snap):
    path = await snap()
    await shelf.store.restore(path)
    assert (path.read_bytes(), shelf.path.exists()) == (b"", False)
    await shelf.apply(notes=NOTES)
    await shelf.add(body="a")
    await shelf.store.restore(path)
    await shelf.restart()
    assert not await shelf.store.would_change(None)
    await shelf.apply(notes=NOTES)
    assert (await shelf.do("list"), await shelf.store.count_of_changes()) == ([], 1)
    assert shelf.sql("PRAGMA auto_vacuum") == [(1,)]


@pytest.mark.parametrize("before", [{}, {"notes": NOTES}])
async def test_a_view_from_before_a_restore_never_meets_another_tables_rows(shelf, snap, before):
    await shelf.apply(**before)
    path = await snap()
    outdated = await shelf.apply(notes=table(body=text(), more=text()), tags=NOTES)
    await shelf.add("tags", body="so that the writer knows these tables")
    await shelf.store.restore(path)
    with refused("T0025"):
        await shelf.add(view=outdated, body="a", more="b")
    await shelf.apply(notes=table(body=text(), secret=text()), secrets=NOTES)
    for name in ("notes", "tags"):
        with refused("T0025"):
            await shelf.do("list", name, view=outdated)


async def test_snapshots_share_a_file_only_while_nothing_at_all_has_changed(shelf, snap):
    with_size, without = table(body=text(), size=number(default=1)), {"removed": ["notes.size"]}

    async def there_and_back():
        """It fills in a default, and ends with the same definitions and the same count."""
        await shelf.apply(notes=with_size)
        await shelf.apply(notes=NOTES, **without)

    paths = [await snap()]
    for change in (
        there_and_back,
        lambda: shelf.add(body="a"),
        there_and_back,
        lambda: shelf.store.restore(paths[1]),
        lambda: shelf.store.restore(paths[2]),
        lambda: trio.Path(paths[-1]).unlink(),
    ):
        assert (await snap()).samefile(paths[-1])
        await shelf.restart()
        paths[-1] = await snap()
        assert paths[-1].stat().st_nlink == 3
        await change()
        await shelf.restart()
        paths.append(await snap())
        assert paths[-1].stat().st_nlink == 1


async def test_each_snapshot_among_writes_is_one_moment_and_a_copy_is_a_store(shelf, tmp_path):
    await shelf.apply(notes=NOTES, tags=NOTES)
    await fill(shelf, 10)  # more than one step of the copy
    counts = []

    async def write():
        while True:
            async with shelf.transaction() as transaction:
                for name in ("notes", "tags"):
                    await transaction.run(ask("add", name, values={"body": "a"}), None)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(write)
        while len(set(counts)) < 4:
            counts.append(await shelf.store.snapshot(tmp_path / "snapshot"))
            fork = Shelf(tmp_path / f"fork{len(counts)}")
            fork.path.parent.mkdir(parents=True)
            shutil.copy(tmp_path / "snapshot", fork.path)
            await fork.apply(notes=NOTES, tags=NOTES)
            notes, tags = [await fork.do("count", name) for name in ("notes", "tags")]
            assert (notes - tags, notes + tags) == (10, counts[-1])
            await fork.add(body="its own")
            await fork.store.close()
        nursery.cancel_scope.cancel()


async def test_reads_writes_and_rests_go_on_around_restores(shelf, snap):
    await shelf.apply(notes=NOTES)
    await shelf.add(body="kept")
    path, written = await snap(), []

    async def read():
        while True:
            assert await shelf.do("count", where={"body": "kept"}) == 1
            await shelf.store.rest()

    async with trio.open_nursery() as readers:
        for _ in range(6):
            readers.start_soon(read)
        for _ in range(8):
            async with trio.open_nursery() as both:
                both.start_soon(shelf.store.restore, path)
                written.append(await shelf.add(body="lost"))
        readers.cancel_scope.cancel()
    assert await shelf.store.count_of_changes() == 1 + len(written)
    assert shelf.sql("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("operation", ["snapshot", "restore"])
async def test_a_copy_that_is_cancelled_or_fills_the_disk_leaves_no_trace(shelf, snap, operation):
    await shelf.apply(notes=NOTES)
    await fill(shelf, 10)
    old = await snap()
    await shelf.add(body="last")
    content, copy = old.read_bytes(), getattr(shelf.store, operation)

    shelf.disk_error = TentError(Code.DISK, "The disk is nearly full.", "Free some space.")
    with refused("T0022"):
        await copy(old)
    shelf.disk_error = None

    token, cancelled = trio.lowlevel.current_trio_token(), threading.Event()

    async def cancel():
        scope.cancel()
        await trio.testing.wait_all_tasks_blocked()
        cancelled.set()

    def cancel_midway():
        token.run_sync_soon(trio.lowlevel.spawn_system_task, cancel)
        cancelled.wait()

    shelf.on_check_space = cancel_midway
    with trio.CancelScope() as scope:
        await copy(old)
    assert scope.cancelled_caught
    assert (await shelf.do("count"), old.read_bytes()) == (11, content)
    assert not list(shelf.path.parent.parent.rglob("*.part*"))


async def test_a_snapshot_over_a_lowered_quota_comes_back_and_can_be_emptied(shelf, snap):
    await shelf.apply(notes=NOTES)
    await fill(shelf, 1)
    path, [row] = await snap(), await shelf.do("list")
    await shelf.do("remove", id=row["id"])
    await shelf.restart(size=100 * KB)
    await shelf.store.restore(path)
    with refused("T7102"):
        await fill(shelf, 1)
    assert await shelf.do("remove", id=row["id"])


async def test_a_restore_that_cannot_be_done_says_why_and_changes_nothing(shelf, snap, tmp_path):
    await shelf.apply(notes=NOTES)
    path = await snap()
    await shelf.add(body="a")
    before = shelf.dump()
    with refused("T0001", "no longer kept"):
        await shelf.store.restore(tmp_path / "missing")
    (tmp_path / "cut").write_bytes(path.read_bytes()[:5000])
    with refused("T0022"):
        await shelf.store.restore(tmp_path / "cut")
    with contextlib.closing(sqlite3.connect(shelf.path)) as other:
        other.execute("SELECT * FROM changes").fetchall()
        with refused(Code.IN_USE, "Another program"):
            await shelf.store.restore(path)
    assert shelf.dump() == before


RESTORES_FOR_EVER = """
import pathlib, sys, trio
from tests.store.shelf import Shelf, table, text
async def main(top, *snapshots):
    shelf = Shelf(top)
    await shelf.apply(notes=table(body=text()))
    while True:
        for path in snapshots:
            await shelf.add(body="a hand")
            print(await shelf.store.count_of_changes(), flush=True)
            await shelf.store.restore(path)
trio.run(main, *map(pathlib.Path, sys.argv[1:]))
"""


@pytest.mark.slow
async def test_a_kill_in_a_restore_leaves_all_of_it_done_or_none(shelf, snap, tmp_path):
    await shelf.apply(notes=NOTES)
    paths, chance = [], random.Random(8)
    for _ in range(2):
        await fill(shelf, 10)
        paths.append(await snap())
    cut_short = 0
    for _ in range(25):
        await shelf.restart()
        command = [sys.executable, "-c", RESTORES_FOR_EVER, tmp_path, *paths]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:  # noqa: ASYNC220
            said = [child.stdout.readline() for _ in range(2)]
            await trio.sleep(chance.random() / 5)
            child.kill()
            count = json.loads([*said, *child.stdout][-1])
        cut_short += shelf.path.with_name("store.db.part").exists()
        hands = await shelf.do("count", where={"body": "a hand"})
        assert (await shelf.do("count") - hands, hands) in [(10, 0), (10, 1), (20, 0), (20, 1)]
        assert await shelf.store.count_of_changes() in (count, count + 1)
        assert shelf.sql("PRAGMA integrity_check") == [("ok",)]
    assert cut_short
