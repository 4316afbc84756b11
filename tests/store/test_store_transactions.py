import contextlib
import os
import sqlite3
import stat
import subprocess
import threading

import psutil
import pytest
import trio
import trio.testing

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import KB, MB
from orchestrator.engine.store import Transaction, conditions, file, search
from orchestrator.engine.store.store import READERS
from tests.store.shelf import Shelf, ask, number, project, refused, table, text

NOTES = table(body=text(unique=True))
ENDLESS = "WITH RECURSIVE r(n) AS (VALUES (1) UNION ALL SELECT n FROM r) SELECT count(*) FROM r"


def add(body):
    return ask("add", values={"body": body})


def open_files(shelf):
    return [one.path for one in psutil.Process().open_files() if str(shelf.path) in one.path]


class EndlessCounts:
    """Makes each `count` a statement that only an interrupt ends. It waits for `may_begin`."""

    def __init__(self, monkeypatch):
        self.may_begin = threading.Event()
        self.may_begin.set()
        self._reached = threading.Semaphore(0)
        monkeypatch.setattr(search.Search, "count", self._statement)

    def _statement(self):
        self._reached.release()
        self.may_begin.wait()
        return conditions.Sql(ENDLESS)

    async def reached(self):
        await trio.to_thread.run_sync(self._reached.acquire)


@pytest.fixture
def endless(monkeypatch):
    return EndlessCounts(monkeypatch)


async def test_a_refused_write_leaves_no_trace_and_the_transaction_goes_on(shelf):
    await shelf.apply(notes=NOTES)
    async with shelf.transaction() as transaction:
        await transaction.run(add("a"), None)
        with refused("T0005", "body"):
            await transaction.run(add("a"), None)
        with refused("T0002", "body"):
            await transaction.run(add(1), None)
        await transaction.run(add("b"), None)
        assert await transaction.run(ask("count"), None) == b"2"
        assert (await shelf.do("count"), shelf.changes) == (0, [])
    assert await shelf.column("body") == ["a", "b"]
    assert (await shelf.store.count_of_changes(), shelf.changes) == (2, [{"notes"}])
    with refused("T0002", "over"):
        await transaction.run(add("c"), None)


async def test_writers_take_turns_in_the_order_of_coming(shelf):
    await shelf.apply(notes=NOTES)
    async with trio.open_nursery() as nursery, shelf.transaction():
        for body in "abcde":
            nursery.start_soon(lambda body=body: shelf.add(body=body))
            await trio.testing.wait_all_tasks_blocked()
    assert await shelf.column("body") == list("abcde")


async def test_several_tasks_share_one_transaction(shelf):
    await shelf.apply(notes=NOTES)
    async with shelf.transaction() as transaction, trio.open_nursery() as nursery:
        for body in "abcde":
            nursery.start_soon(transaction.run, add(body), None)
    assert await shelf.column("body", order="body") == list("abcde")


async def test_a_cancelled_read_stops_even_if_its_statement_had_not_begun(shelf, endless):
    await shelf.apply(notes=NOTES)
    endless.may_begin.clear()
    async with trio.open_nursery() as nursery:
        for _ in range(READERS):
            nursery.start_soon(shelf.do, "count")
            await endless.reached()
        await shelf.add(body="a")
        assert trio.to_thread.current_default_thread_limiter().borrowed_tokens == 0
        nursery.cancel_scope.cancel()
        with trio.CancelScope(shield=True):
            await trio.testing.wait_all_tasks_blocked()
        endless.may_begin.set()
    assert await shelf.column("body") == ["a"]


async def test_a_transaction_with_a_cancelled_step_commits_nothing(shelf, endless):
    await shelf.apply(notes=NOTES)
    with refused("T0008", "undone"):
        async with shelf.transaction() as transaction:
            await transaction.run(add("a"), None)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(transaction.run, ask("count"), None)
                await endless.reached()
                nursery.cancel_scope.cancel()
            with refused("T0008"):
                await transaction.run(add("b"), None)
    await shelf.add(body="c")
    assert await shelf.column("body") == ["c"]


async def test_a_cancelled_holder_stops_another_tasks_step_and_frees_the_lock(shelf, endless):
    await shelf.apply(notes=NOTES)

    async def step(transaction):
        with refused("T0008"):
            await transaction.run(ask("count"), None)

    async with trio.open_nursery() as nursery:
        with trio.CancelScope() as deadline:
            async with shelf.transaction() as transaction:
                await transaction.run(add("a"), None)
                nursery.start_soon(step, transaction)
                await endless.reached()
                deadline.cancel()
        await shelf.add(body="b")
    assert deadline.cancelled_caught
    assert await shelf.column("body") == ["b"]


async def test_a_commit_that_has_begun_ends_and_its_caller_knows(shelf, monkeypatch):
    await shelf.apply(notes=NOTES)
    commit, token = Transaction._commit, trio.lowlevel.current_trio_token()

    def cancelled_commit(*arguments):
        trio.from_thread.run_sync(deadline.cancel, trio_token=token)
        commit(*arguments)

    monkeypatch.setattr(Transaction, "_commit", cancelled_commit)
    with trio.CancelScope() as deadline:
        await shelf.add(body="a")
    assert (deadline.cancel_called, deadline.cancelled_caught) == (True, False)
    assert (await shelf.column("body"), shelf.changes) == (["a"], [{"notes"}])


async def test_resting_closes_the_files_and_disturbs_nobody(shelf):
    await shelf.apply(notes=NOTES)
    async with shelf.transaction() as transaction:
        await shelf.store.rest()
        await transaction.run(add("a"), None)
        await shelf.store.rest()
    async with trio.open_nursery() as nursery:
        for body in "bcdefgh":
            nursery.start_soon(shelf.store.rest)
            nursery.start_soon(shelf.do, "list")
            nursery.start_soon(lambda body=body: shelf.add(body=body))
    assert await shelf.do("count") == 8
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in shelf.path.parent.iterdir()}
    assert modes == {"store.db": 0o600, "store.db-wal": 0o600, "store.db-shm": 0o600}
    await shelf.store.rest()
    assert (open_files(shelf), os.listdir(shelf.path.parent)) == ([], ["store.db"])


async def test_closing_stops_readers_and_undoes_an_open_transaction(shelf, endless):
    await shelf.apply(notes=NOTES)

    async def read():
        with refused("T0006", "closed"):
            await shelf.do("count")

    with refused("T0006", "closed"):
        async with shelf.transaction() as transaction:
            await transaction.run(add("a"), None)
            async with trio.open_nursery() as nursery:
                for _ in range(READERS + 1):
                    nursery.start_soon(read)
                await endless.reached()
                await shelf.store.close()
                assert open_files(shelf) == []
    with refused("T0006"):
        await shelf.apply(notes=NOTES)
    await shelf.restart()
    assert await shelf.do("list") == []


async def fill_up(shelf, code):
    """Gives how many rows fitted."""
    with refused(code):
        for fitted in range(100):
            await shelf.add(body=f"{fitted}{'x' * 20 * KB}")
    return fitted


async def test_a_full_store_refuses_to_grow_and_lets_rows_go(shelf):
    await shelf.restart(size=MB)
    await shelf.apply(notes=NOTES)
    fitted = await fill_up(shelf, "T7102")
    assert 15 < fitted == await shelf.do("count") == await shelf.store.count_of_changes()
    with refused("T7102", "1 MB", "store.size"):
        async with shelf.transaction() as transaction:
            await transaction.run(add("small"), None)
            for body in ("x" * 100 * KB, "after it"):
                with refused("T7102"):
                    await transaction.run(add(body), None)
    with refused("T7102"):
        await shelf.apply(notes=table(body=text(unique=True), more=text(default="x" * 20 * KB)))
    assert await shelf.do("count") == fitted

    await shelf.restart(size=MB // 4)
    ids = await shelf.column("id")
    for row_id in ids[:5]:
        assert await shelf.do("remove", id=row_id)
    with refused("T7102"):
        await shelf.add(body="x" * 20 * KB)
    for row_id in ids[5:-1]:
        assert await shelf.do("remove", id=row_id)
    await shelf.add(body="x" * 20 * KB)
    await shelf.store.rest()
    assert shelf.path.stat().st_size <= MB // 4


async def test_with_little_disk_left_rows_only_go(shelf):
    await shelf.apply(notes=NOTES)
    row = await shelf.add(body="a")
    shelf.disk_error = TentError(Code.DISK, "The disk is nearly full.", "Free some space.")
    with refused("T0022"):
        await shelf.add(body="b")
    with refused("T0022"):
        await shelf.apply(notes=table(body=text(), score=number(default=1)))
    assert await shelf.do("remove", id=row["id"])


@pytest.mark.needs_root
async def test_a_full_disk_corrupts_nothing(tmp_path):
    await trio.run_process(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", tmp_path])
    shelf = Shelf(tmp_path)
    try:
        await shelf.apply(notes=NOTES)
        fitted = await fill_up(shelf, "T0022")
        assert 0 < fitted == await shelf.do("count")
        await trio.run_process(["mount", "-o", "remount,size=8m", tmp_path])
        await shelf.add(body="a")
        assert await shelf.store.count_of_changes() == fitted + 1
        assert shelf.sql("PRAGMA integrity_check") == [("ok",)]
    finally:
        await shelf.store.close()
        subprocess.run(["umount", tmp_path], check=True)  # noqa: ASYNC221


async def test_a_long_reader_cannot_make_the_log_grow_for_ever(shelf, monkeypatch):
    monkeypatch.setattr(file, "MAX_LOG", 200 * KB)
    await shelf.apply(notes=NOTES)
    log = shelf.path.with_name("store.db-wal")
    with contextlib.closing(sqlite3.connect(shelf.path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM changes").fetchall()
        await shelf.add(body="x" * 300 * KB)
        size = log.stat().st_size
        with trio.move_on_after(0.1) as deadline:
            await shelf.add(body="waits")
        assert (deadline.cancelled_caught, log.stat().st_size) == (True, size)
    await shelf.add(body="fits")
    assert log.stat().st_size < 200 * KB


async def test_a_newer_or_damaged_file_is_refused_and_left_alone(shelf):
    await shelf.apply(notes=NOTES)
    assert shelf.sql("PRAGMA user_version") == [(1,)]
    shelf.sql("PRAGMA user_version = 2")
    await shelf.restart()
    with refused("T0002", "format 2", "Upgrade"):
        await shelf.store.view(project(notes=NOTES))
    await shelf.restart()
    shelf.path.write_bytes(b"not a database" * 100)
    with refused("T0022"):
        await shelf.apply(notes=NOTES)
    assert shelf.path.read_bytes() == b"not a database" * 100
