"""Who waits for whom, on a virtual clock."""

import pytest
import trio
import trio.testing
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import Code, TentError
from orchestrator.base.backoff import Backoff
from orchestrator.boxes.queue import MAX_WAITING_PER_OWNER, slots


async def work(queue, owner, seconds, entered):
    async with queue.entered(owner, object()):
        entered.append((owner, trio.current_time()))
        await trio.sleep(seconds)


async def arrive(nursery, *arguments):
    nursery.start_soon(work, *arguments)
    await trio.testing.wait_all_tasks_blocked()


async def test_owners_take_turns_however_many_one_has_sent():
    queue, entered = slots(1, 1000, "build", "it"), []
    async with trio.open_nursery() as nursery, queue.entered("first", object()):
        for owner in "aaaabbc":
            await arrive(nursery, queue, owner, 0, entered)
    assert "".join(owner for owner, _ in entered) == "abcabaa"


async def test_one_owner_cannot_take_the_last_slot(autojump_clock):
    queue, entered = slots(3, 1000, "build", "it"), []
    async with trio.open_nursery() as nursery:
        for _ in range(5):
            nursery.start_soon(work, queue, "greedy", 100, entered)
        await trio.sleep(1)
        await work(queue, "modest", 1, entered)
    assert entered[:3] == [("greedy", 0), ("greedy", 0), ("modest", 1)]


async def test_work_is_refused_after_its_wait_and_at_once_past_the_limit(autojump_clock):
    queue, refused = slots(1, 60, "build", "it"), []

    async def wait_in_vain():
        with pytest.raises(TentError) as caught:
            await work(queue, "a", 0, [])
        refused.append((caught.value.code, trio.current_time()))

    async with queue.entered("b", object()), trio.open_nursery() as nursery:
        for _ in range(MAX_WAITING_PER_OWNER + 1):
            nursery.start_soon(wait_in_vain)
    assert refused == [(Code.OVER_LIMIT, 0)] + [(Code.OVER_LIMIT, 60)] * MAX_WAITING_PER_OWNER


_SECONDS = st.integers(0, 6)


@given(
    st.integers(1, 4),
    st.lists(st.tuples(st.sampled_from("abc"), _SECONDS, _SECONDS, _SECONDS), max_size=25),
)
def test_no_mix_of_arrivals_and_cancels_overfills_it_or_loses_a_slot(count, jobs):
    async def one(queue, owner, arrival, length, patience):
        await trio.sleep(arrival)
        with trio.move_on_after(patience):
            async with queue.entered(owner, object()):
                assert len(queue.inside) <= count
                await trio.sleep(length)
        assert not queue.waiting or len(queue.inside) >= max(1, count - 1)

    async def main():
        queue = slots(count, 1000, "build", "it")
        async with trio.open_nursery() as nursery:
            for job in jobs:
                nursery.start_soon(one, queue, *job)
        assert (queue.inside, queue.held, queue.waiting) == ({}, {}, 0)

    trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))


async def test_a_back_off_doubles_up_to_its_longest_and_can_be_reset(mock_clock):
    backoff, pauses = Backoff(1, 5), []
    for _ in range(6):
        backoff.note_failure()
        pauses.append(backoff.seconds_left)
    backoff.reset()
    assert (pauses, backoff.seconds_left) == ([0, 1, 2, 4, 5, 5], 0)
