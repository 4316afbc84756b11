"""Short reads that come together share a trip to a thread, and answer as they would alone."""

import json
import threading

import trio
import trio.testing

from orchestrator.base.names import Caller
from orchestrator.base.quantities import KB
from orchestrator.engine.store import batches, reading, store
from orchestrator.engine.store.worker import Worker
from tests.store.many_rows import QUERIES, fill
from tests.store.shelf import ADA, BOB, ask, refused, table, text


async def together(shelf, *asked):
    """Each is an ask and a caller."""
    answers = [None] * len(asked)

    async def glance(place):
        answers[place] = await shelf.store.glance(shelf.view, *asked[place])

    async with trio.open_nursery() as nursery:
        for place in range(len(asked)):
            nursery.start_soon(glance, place)
    return answers


async def test_callers_who_share_a_trip_each_get_their_own_rows(shelf, monkeypatch):
    await shelf.apply(notes=table(body=text(), owned={}))
    for caller in (ADA, BOB):
        await shelf.add(body=caller.id, by=caller)
    trips, run = [], Worker.run
    monkeypatch.setattr(Worker, "run", lambda *given: trips.append(1) or run(*given))
    answers = await together(shelf, *[(ask("list"), caller) for caller in (ADA, BOB, None) * 5])
    bodies = [[row["body"] for row in json.loads(answer)] for answer in answers]
    assert (bodies, len(trips)) == ([["ada"], ["bob"], []] * 5, 1)


async def test_a_glance_answers_as_a_read_does_however_often_it_is_asked(shelf):
    middle = await fill(shelf, 3000, owned=False)
    left_to_read = set()
    for name, query in QUERIES.items():
        alone = await shelf.store.read(shelf.view, query(middle), None)
        answers = set(await together(shelf, *[(query(middle), None)] * 20))
        assert answers <= {alone, None}, name
        left_to_read |= {name} if None in answers else set()
    assert left_to_read.isdisjoint({"get", "newest", "unique", "rare value", "after, by score"})


async def test_what_is_long_or_fails_is_left_to_a_read_which_nothing_then_stops(shelf):
    await fill(shelf, 10_000, owned=False)
    scan, bad = ask("list", where={"slug": {"contains": "x"}}), ask("list", order="nothing")
    for one in (scan, bad, ask("count")):
        assert await together(shelf, (one, None)) == [None]
    assert await shelf.store.read(shelf.view, scan, None) == b"[]"
    with refused("T3101", "only reads"):
        await shelf.store.glance(shelf.view, ask("remove", id="a"), None)


async def test_no_failure_of_a_read_reaches_another_caller_of_its_trip(shelf):
    await shelf.apply(notes=table(body=text(), owned={}))
    unfit_for_sqlite = Caller("\ud800")
    answers = await together(shelf, *[(ask("list"), one) for one in (ADA, unfit_for_sqlite) * 5])
    assert set(answers[::2]) <= {b"[]", None}
    assert set(answers[1::2]) == {None}


async def test_one_trip_takes_only_so_many_reads_and_bytes(shelf):
    await shelf.apply(notes=table(body=text()))
    many = await together(shelf, *[(ask("list"), None)] * (batches.MOST_READS + 3))
    await shelf.add(body="a" * 400 * KB)
    large = await together(shelf, *[(ask("list"), None)] * 10)
    assert (many.count(None), large.count(None)) == (3, 7)


class HeldReads:
    """Each read stays in its thread, with its answer, until `may_end`."""

    def __init__(self, monkeypatch):
        self.began, self.may_end = threading.Event(), threading.Event()
        monkeypatch.setattr(store, "read", self._read)

    def _read(self, *given):
        answer = reading.read(*given)
        self.began.set()
        self.may_end.wait()
        return answer


async def test_a_glance_sees_what_was_committed_while_an_earlier_one_ran(shelf, monkeypatch):
    await shelf.apply(notes=table(body=text()))
    held = HeldReads(monkeypatch)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(together, shelf, (ask("list"), None))
        await trio.to_thread.run_sync(held.began.wait)
        await shelf.add(body="a")
        held.may_end.set()
        assert len(json.loads(await shelf.store.glance(shelf.view, ask("list"), None))) == 1


async def test_nobody_waits_for_a_trip_whose_first_caller_has_given_up(shelf, monkeypatch):
    await shelf.apply(notes=table(body=text()))
    held, first, answers = HeldReads(monkeypatch), trio.CancelScope(), []

    async def glance(scope):
        with scope:
            answers.append(await shelf.store.glance(shelf.view, ask("list"), None))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(glance, trio.CancelScope())
        await trio.to_thread.run_sync(held.began.wait)
        for scope in (first, trio.CancelScope()):
            nursery.start_soon(glance, scope)
            await trio.testing.wait_all_tasks_blocked()
        first.cancel()
        await trio.testing.wait_all_tasks_blocked()
        held.may_end.set()
    await glance(trio.CancelScope())
    assert answers == [None, b"[]", b"[]"]
