"""The port that pods dial. Each loopback address stands for a pod's."""

import contextlib

import pytest
import trio
import trio.testing

from orchestrator.base.config_types import Listen
from orchestrator.base.tasks import open_nursery
from orchestrator.boxes.kubernetes.switchboard import open_switchboard


@contextlib.asynccontextmanager
async def running_switchboard():
    async with (
        open_switchboard(Listen("127.0.0.1", 0)) as board,
        contextlib.AsyncExitStack() as streams,
        open_nursery() as nursery,
    ):

        async def dial(source, opening):
            stream = await trio.open_tcp_stream("127.0.0.1", board.port, local_address=source)
            await stream.send_all(opening.encode())
            return await streams.enter_async_context(stream)

        nursery.start_soon(board.run)
        yield board, dial


async def is_closed(stream):
    with contextlib.suppress(trio.BrokenResourceError):
        return await stream.receive_some() == b""
    return True


async def heard_on(line, purpose=b""):
    async with await line.accept(purpose) as stream:
        return await stream.receive_some()


async def test_a_token_leads_to_its_own_box_and_only_from_where_it_first_came():
    async with running_switchboard() as (board, dial):
        one, other = board.open_line(), board.open_line()
        await dial("127.0.0.2", f"{one.token} stderr\noops")
        await dial("127.0.0.3", f"{other.token}\nother")
        assert await heard_on(one, b"stderr") == b"oops"
        assert await heard_on(other) == b"other"
        assert await is_closed(await dial("127.0.0.3", f"{one.token}\nstolen"))
        await dial("127.0.0.2", f"{one.token}\nmine")
        assert await heard_on(one) == b"mine"


@pytest.mark.parametrize(
    "opening", ["\n", "{0:.63}\n", "{0}0\n", "{0} stdin\n", "{0}\r\n", "{0}" + "x" * 2000]
)
async def test_any_other_opening_is_hung_up_on(opening):
    async with running_switchboard() as (board, dial):
        line = board.open_line()
        assert await is_closed(await dial("127.0.0.2", opening.format(line.token)))
        assert line.peer is None


async def test_a_closed_line_ends_its_connections_and_takes_no_more():
    async with running_switchboard() as (board, dial):
        line = board.open_line()
        taken = await dial("127.0.0.2", f"{line.token}\n")
        async with await line.accept() as ours:
            waiting = await dial("127.0.0.2", f"{line.token}\n")
            await trio.testing.wait_all_tasks_blocked(0.05)
            board.close_line(line)
            late = await dial("127.0.0.2", f"{line.token}\n")
            assert [await is_closed(one) for one in (ours, taken, waiting, late)] == [True] * 4


async def test_a_box_that_floods_the_port_holds_up_no_other(monkeypatch):
    monkeypatch.setattr("orchestrator.boxes.kubernetes.switchboard.MAX_WAITING", 20)
    async with running_switchboard() as (board, dial):
        line = board.open_line()
        silent = [await dial("127.0.0.2", "") for _ in range(21)]
        with trio.fail_after(10):  # sooner than a silent one is given up
            assert await is_closed(silent[-1])
        await dial("127.0.0.3", f"{line.token}\nheard")
        assert await heard_on(line) == b"heard"
