"""The link, with the test playing the box on a real socket."""

import contextlib
import json

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.base.tasks import open_nursery
from orchestrator.boxes.link import BrokenLinkError, Link
from orchestrator.boxes.runtime import Kind


class PlayedBox:
    def __init__(self, stack):
        self._stack = stack
        self._dialled, self._accepted = trio.open_memory_channel(100)

    async def accept(self):
        return await self._accepted.receive()

    async def dial(self, first):
        ours, theirs = (self._stack.enter_context(end) for end in trio.socket.socketpair())
        self._dialled.send_nowait(trio.SocketStream(ours))
        stream = trio.SocketStream(theirs)
        await stream.send_all(first)
        return stream


@contextlib.asynccontextmanager
async def linked(kind=Kind.ROOM):
    with trio.fail_after(10), contextlib.ExitStack() as stack:
        async with open_nursery() as nursery:
            link, box = Link(kind, lambda: None, None), PlayedBox(stack)
            nursery.start_soon(link.run, box)
            yield link, box, await box.dial(b"control\n"), nursery


@given(text=st.text(), piece=st.integers(1, 40))
def test_an_answer_arrives_whole_however_it_is_split(text, piece):
    async def answer(control):
        question = json.loads(await control.receive_some())
        line = json.dumps({"id": question["id"], "value": {}, "text": len(text.encode())})
        data = f"{line}\n{text}".encode()
        for start in range(0, len(data), piece):
            await control.send_all(data[start : start + piece])

    async def ask():
        async with linked(Kind.BROWSER) as (link, _, control, nursery):
            nursery.start_soon(answer, control)
            return await link.ask("eval")

    assert trio.run(ask) == {"text": text}


@pytest.mark.parametrize(
    "nonsense",
    [
        *(b"hello\n", b"\xff\xfe\n", b"[]\n", b'{"id": 7, "value": null}\n', b'{"id": 1}\n'),
        *(b"[" * 500 + b"\n", b"x" * 2000),
    ],
    ids=lambda data: repr(data[:12]),
)
async def test_nonsense_on_control_breaks_the_link(nonsense):
    with pytest.raises(BrokenLinkError):  # noqa: PT012
        async with linked() as (_, _, control, _):
            await control.send_all(nonsense)
            await trio.sleep_forever()


@pytest.mark.parametrize(
    "first", [b"control\n", b"serve\n", b"visit\n", b"GET / HTTP/1.1\r\n", b"reach a.test:80\n"]
)
async def test_a_connection_that_nobody_asked_for_breaks_the_link(first):
    with pytest.raises(BrokenLinkError):  # noqa: PT012
        async with linked() as (_, box, _, _):
            await box.dial(first)
            await trio.sleep_forever()


async def test_a_dialled_connection_keeps_what_follows_its_first_line():
    async with linked() as (link, box, control, nursery):

        async def obey():
            assert json.loads(await control.receive_some()) == {"op": "dial"}
            await box.dial(b"serve\nearly")

        nursery.start_soon(obey)
        assert await (await link.dial()).receive_some() == b"early"


@pytest.mark.parametrize(
    "answer", [b'{"id": 1, "value": null}\n' * 2, b'{"id": 1, "value": {}, "text": 99999999}\n']
)
async def test_a_second_answer_or_one_past_the_limit_breaks_the_link(answer):
    with pytest.raises(BrokenLinkError):  # noqa: PT012
        async with linked(Kind.BROWSER) as (link, _, control, nursery):
            nursery.start_soon(link.ask, "eval")
            await control.receive_some()
            await control.send_all(answer)
            await trio.sleep_forever()
