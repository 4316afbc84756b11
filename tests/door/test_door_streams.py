"""Exchanges that last: WebSockets, events, uploads and downloads."""

import pytest
import trio
import trio.testing

from orchestrator.door import Exchange
from tests.door.rig import CHUNKED, UPGRADE, End, Rig, message, open_descriptors, request

SWITCHED = message("HTTP/1.1 101 Switching Protocols", *UPGRADE, "Sec-WebSocket-Accept: proof")
EVENTS = message("HTTP/1.1 200 OK", CHUNKED, body=b"5\r\nfirst\r\n")


async def send_until_blocked(end: End) -> int:
    """Needs a clock that jumps once every task is blocked."""
    sent = 0
    with trio.move_on_after(1):
        while sent < 50_000_000:
            sent += await end.stream.socket.send(bytes(65536))
    return sent


@pytest.mark.parametrize("leaver", ["visitor", "room"])
async def test_a_websocket_carries_bytes_both_ways_until_one_end_goes(
    rig: Rig, leaver: str
) -> None:
    visitor = await rig.visit()
    room = await rig.hold_room(visitor, request(*UPGRADE, "Sec-WebSocket-Key: k") + b"early")
    seen = await room.request()
    assert seen.all("upgrade") + seen.all("sec-websocket-key") == ["websocket", "k"]
    await room.send(SWITCHED + b"hello")
    got = await visitor.response()
    assert (got.status, got.all("sec-websocket-accept")) == (101, ["proof"])
    assert (await visitor.until(b"hello"), await room.until(b"early")) == (b"hello", b"early")

    leaving, staying = (visitor, room) if leaver == "visitor" else (room, visitor)
    await leaving.send(b"bye")
    await leaving.stream.aclose()
    assert await staying.rest() == b"bye"


async def test_a_websocket_that_the_room_declines_opens_no_way_past_the_door(rig: Rig) -> None:
    visitor = await rig.visit()
    await visitor.send(request(*UPGRADE) + request("Tent-Caller: admin"))
    assert [(await visitor.response()).status for _ in range(2)] == [200, 200]
    assert rig.seen[1].all("tent-caller") == []


@pytest.mark.parametrize(("lines", "said"), [((), EVENTS), (UPGRADE, SWITCHED + b"first")])
async def test_a_silent_stream_outlasts_every_timeout(
    autojump_clock: trio.testing.MockClock, rig: Rig, lines: tuple[str, ...], said: bytes
) -> None:
    visitor = rig.visit_by_unix_socket()
    room = await rig.hold_room(visitor, request(*lines))
    await room.send(said)
    await visitor.until(b"first")
    await trio.sleep(86_400)
    await room.send(b"6\r\nsecond\r\n")
    assert b"second" in await visitor.until(b"second")


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        (request(), b""),
        (request(), EVENTS),
        (request("Content-Length: 9", to="POST /"), b""),
        (request(to="POST /", body=bytes(100_000)), b""),
        (request() + bytes(1_000_000), EVENTS),
    ],
    ids=["before the head", "in the body", "in an upload", "after an upload", "far ahead"],
)
async def test_a_silent_room_is_hung_up_on_when_the_visitor_goes(
    rig: Rig, sent: bytes, said: bytes
) -> None:
    visitor = rig.visit_by_unix_socket()
    room = await rig.hold_room(visitor, sent[:1000])
    await room.send(said)
    await visitor.send(sent[1000:])
    await visitor.stream.aclose()
    with trio.fail_after(5):
        assert (await room.rest()).startswith(sent[:6])


async def test_200_aborted_streams_leave_no_descriptor_open(rig: Rig) -> None:
    await trio.testing.wait_all_tasks_blocked()
    before = open_descriptors()
    for _ in range(200):
        visitor = await rig.visit()
        await (await rig.hold_room(visitor, request())).send(EVENTS)
        await visitor.until(b"first")
        await visitor.stream.aclose()
    for room in rig.room_ends:
        await room.rest()
        await room.stream.aclose()
    await trio.testing.wait_all_tasks_blocked(0.01)
    assert open_descriptors() == before


async def test_a_slow_reader_holds_back_the_writer_in_both_directions(
    autojump_clock: trio.testing.MockClock, rig: Rig
) -> None:
    visitor = rig.visit_by_unix_socket()
    room = await rig.hold_room(visitor, request("Content-Length: 90000000", to="POST /"))
    assert await send_until_blocked(visitor) < 2_000_000
    await room.send(message("HTTP/1.1 200 OK"))
    assert await send_until_blocked(room) < 2_000_000


async def test_a_room_may_answer_an_upload_while_it_arrives(rig: Rig) -> None:
    visitor = await rig.visit()
    room = await rig.hold_room(visitor, request(CHUNKED, to="POST /", body=b"4\r\nping\r\n"))
    await room.until(b"ping")
    await room.send(EVENTS)
    await visitor.until(b"first")
    await visitor.send(b"5\r\nagain\r\n0\r\n\r\n")
    assert await room.until(b"0\r\n\r\n") == b"\r\n5\r\nagain\r\n0\r\n\r\n"


async def test_our_own_stream_ends_cleanly_and_keeps_the_connection(rig: Rig) -> None:
    async def answer(exchange: Exchange) -> None:
        async with exchange.stream([(b"Content-Type", b"text/event-stream")]) as send:
            for chunk in (b"one", b"", b"two"):
                await send(chunk)

    rig.site, visitor = answer, await rig.visit()
    for method, body in (("GET", b"onetwo"), ("HEAD", b""), ("GET", b"onetwo")):
        assert (await visitor.ask(request(to=f"{method} /"))).body == body


@pytest.mark.parametrize("pause", [0, 1000], ids=["busy", "silent"])
async def test_our_own_stream_is_cancelled_quietly_when_the_visitor_goes(
    rig: Rig, pause: int, caplog: pytest.LogCaptureFixture
) -> None:
    left_the_block = trio.Event()

    async def answer(exchange: Exchange) -> None:
        async with exchange.stream([]) as send:
            while True:
                await send(b"tick")
                await trio.sleep(pause)
        left_the_block.set()

    rig.site, visitor = answer, await rig.visit()
    await visitor.send(request())
    await visitor.until(b"tick")
    await visitor.stream.aclose()
    with trio.fail_after(5):
        await left_the_block.wait()
    assert caplog.records == []
