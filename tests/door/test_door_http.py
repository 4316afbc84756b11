"""HTTP/1.1 and 1.0 between a visitor and an honest room."""

import h11
import pytest
import trio
import trio.testing

from orchestrator.door import Response
from tests.door.rig import CHUNKED, HOST, OK, Rig, message, request, response

CHUNKED_HELLO = message("HTTP/1.1 200 OK", CHUNKED, body=b"2\r\nhe\r\n3;a=b\r\nllo\r\n0\r\n\r\n")


async def test_each_request_of_a_connection_is_routed_by_its_own_host(rig: Rig) -> None:
    visitor = await rig.visit()
    assert (await visitor.ask(request(host="APP.Test.:8080"))).body == b"ok"
    unknown = await visitor.ask(request(host="other.test"))
    assert (unknown.status, b"T0017" in unknown.body) == (404, True)
    assert unknown.all("origin-agent-cluster") == ["?1"]
    assert (await visitor.ask(request())).body == b"ok"
    assert [seen.all("host") for seen in rig.seen] == [["APP.Test.:8080"], [HOST]]
    assert len(rig.room_ends) == 1


@pytest.mark.parametrize("target", ["/a/../b//c%2F%zz?x=%20&y=?", "/a?", "//a", "/_tx", "/a/_t/"])
async def test_paths_and_queries_pass_untouched(rig: Rig, target: str) -> None:
    assert (await rig.room_sees(request(to=f"GET {target}"))).line == f"GET {target}"
    assert (rig.identified[0].path, rig.identified[0].query) == target.partition("?")[::2]


async def test_an_absolute_url_reaches_the_room_as_a_path(rig: Rig) -> None:
    assert (await rig.room_sees(request(to=f"GET http://{HOST}?q"))).line == "GET /?q"


async def test_pipelined_requests_are_answered_in_order(rig: Rig) -> None:
    visitor = await rig.visit()
    await visitor.send(
        request(to="POST /1", body=b"one")
        + b"\r\n"
        + request(CHUNKED, to="POST /2", body=b"3\r\ntwo\r\n0\r\n\r\n")
        + request(host="other.test", to="POST /", body=b"unread")
        + request("Connection: close", to="GET /3")
    )
    assert [(await visitor.response()).status for _ in range(4)] == [200, 200, 404, 200]
    assert await visitor.rest() == b""
    assert [(seen.line, seen.body) for seen in rig.seen] == [
        ("POST /1", b"one"),
        ("POST /2", b"two"),
        ("GET /3", b""),
    ]


async def test_a_request_sent_while_the_room_is_slow_is_kept(rig: Rig) -> None:
    visitor = await rig.visit()
    room = await rig.hold_room(visitor, request())
    await room.request()
    await trio.sleep(0.1)  # The door watches the visitor only once the room has been silent.
    await visitor.send(request(to="GET /next"))
    await trio.testing.wait_all_tasks_blocked()
    await room.send(OK)
    assert (await room.request()).line == "GET /next"


async def test_an_http_1_0_visitor_gets_no_chunks(rig: Rig) -> None:
    visitor = await rig.visit()
    old = message("GET / HTTP/1.0", f"Host: {HOST}", "Connection: keep-alive")
    room = await rig.hold_room(visitor, old)
    await room.send(message("HTTP/1.1 103 Early Hints") + CHUNKED_HELLO[:-5])
    head = await visitor.until(b"\r\n\r\n")
    await room.send(CHUNKED_HELLO[-5:])
    assert head.startswith(b"HTTP/1.1 200")
    assert b"Connection: close" in head
    assert await visitor.rest() == b"hello"


async def test_an_http_1_0_connection_stays_open_only_when_asked_to(rig: Rig) -> None:
    visitor = await rig.visit()
    kept = await visitor.ask(message("GET / HTTP/1.0", f"Host: {HOST}", "Connection: Keep-Alive"))
    assert kept.all("connection") == ["keep-alive"]
    assert (await visitor.ask(message("GET / HTTP/1.0"))).status == 404
    assert await visitor.rest() == b""


@pytest.mark.parametrize(
    ("method", "said", "status", "length"),
    [
        ("HEAD", message("HTTP/1.1 200 OK", "Content-Length: 7"), 200, ["7"]),
        ("HEAD", message("HTTP/1.1 200 OK", CHUNKED), 200, []),
        ("HEAD", message("HTTP/1.1 200 OK"), 200, []),
        ("GET", message("HTTP/1.1 204 No Content"), 204, []),
        ("GET", message("HTTP/1.1 304 Not Modified", "Content-Length: 7"), 304, []),
    ],
)
async def test_a_response_without_a_body_leaves_both_connections_usable(
    rig: Rig, method: str, said: bytes, status: int, length: list[str]
) -> None:
    visitor, rig.room_says = await rig.visit(), said
    got = await visitor.ask(request(to=f"{method} /"))
    assert (got.status, got.all("content-length")) == (status, length)
    rig.room_says = CHUNKED_HELLO
    assert (await visitor.ask(request())).body == b"hello"
    assert len(rig.room_ends) == 1


async def test_a_body_that_the_room_ends_by_closing_arrives_whole(rig: Rig) -> None:
    visitor = await rig.visit()
    room = await rig.hold_room(visitor, request())
    await room.request()
    await room.send(message("HTTP/1.0 200 OK", body=b"to the end"))
    await room.stream.aclose()
    got = await visitor.response()
    assert (got.body, got.all("connection")) == (b"to the end", [])


async def test_early_hints_come_before_the_response(rig: Rig) -> None:
    visitor = await rig.visit()
    rig.room_says = message("HTTP/1.1 103 Early Hints", "Link: </a.css>") + OK
    hints = await visitor.ask(request())
    assert (hints.status, hints.all("link")) == (103, ["</a.css>"])
    assert (await visitor.response()).body == b"ok"


async def test_a_visitor_that_expects_100_is_told_to_go_on(rig: Rig) -> None:
    visitor = await rig.visit()
    head = request("Expect: 100-continue", "Content-Length: 4", to="PUT /")
    assert (await visitor.ask(head)).status == 100
    assert (await visitor.ask(b"data")).status == 200
    assert (rig.seen[0].body, rig.seen[0].all("expect")) == (b"data", [])


async def test_a_refused_visitor_is_not_asked_for_its_body(rig: Rig) -> None:
    got = await rig.ask(request("Expect: 100-continue", "Content-Length: 4", host="other.test"))
    assert (got.status, got.all("connection")) == (404, ["close"])
    assert (await rig.ask(request("Expect: miracles"))).status == 417


async def test_a_post_with_upgrade_h2c_keeps_its_body_and_its_connection(rig: Rig) -> None:
    visitor = await rig.visit()
    h2c = ("Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk")
    for _ in range(2):
        assert (await visitor.ask(request(*h2c, to="POST /", body=b"data"))).status == 200
    assert [(s.body, s.all("upgrade") + s.all("http2-settings")) for s in rig.seen] == [
        (b"data", [])
    ] * 2


async def test_a_length_with_thousands_of_leading_zeros_is_read(rig: Rig) -> None:
    padded = request(f"Content-Length: {'0' * 5000}2", to="POST /") + b"hi"
    assert (await rig.room_sees(padded)).body == b"hi"


async def test_a_404_from_the_room_is_replaced_when_there_is_something_better(rig: Rig) -> None:
    rig.if_not_found = Response(200, [], b"index")
    got = await rig.visitor_gets(response("X-Room: 1", status=404, body=b"no"))
    assert (got.status, got.body, got.all("x-room")) == (200, b"index", [])
    assert (await rig.visitor_gets(response(status=403, body=b"no"))).body == b"no"
    assert len(rig.room_ends) == 1


async def test_a_room_may_refuse_an_upload_without_reading_it(rig: Rig) -> None:
    visitor = await rig.visit()
    room = await rig.hold_room(visitor, request("Content-Length: 9000000", to="POST /"))
    await room.send(response(status=413, body=b"too much"))
    await room.stream.aclose()
    await visitor.send(bytes(9_000_000))
    assert (await visitor.response()).body == b"too much"


@pytest.mark.parametrize(
    "sent",
    [
        request("Content-Length: 1", "Content-Length: 1") + b"x",
        request("Content-Length: 1, 1") + b"x",
        request("Content-Length: +1") + b"x",
        request("Content-Length: 5", CHUNKED) + b"0\r\n\r\n",
        request(*("Connection: upgrade", "Upgrade: h2c"), "Transfer-Encoding: identity"),
        request("Transfer-Encoding: gzip, chunked"),
        request(CHUNKED, CHUNKED),
        request("Transfer-Encoding : chunked"),
        message("POST / HTTP/1.0", f"Host: {HOST}", CHUNKED, body=b"0\r\n\r\n"),
        request(CHUNKED, body=b"1\nx\r\n0\r\n\r\n"),
        request(CHUNKED, body=b"1;a\rb\r\nx\r\n0\r\n\r\n"),
        request(CHUNKED, body=b"0x1\r\nx\r\n0\r\n\r\n"),
        request(CHUNKED, body=b"1\r\nxy\r\n0\r\n\r\n"),
        request(CHUNKED, body=b"0\r\nGET / HTTP/1.1\r\n\r\n"),
        request(CHUNKED, body=b"1;" + b"a" * 9000),
        request("A: 1", " folded"),
        request("A: 1\nB: 2"),
        request(f"Host: {HOST}"),
        request(host=f"user@{HOST}"),
        request(to="GET http://other.test/"),
        request(to="GET *"),
        request(to="GET /a#b"),
        request(to=f"CONNECT {HOST}:80"),
        message("GET / HTTP/1.1"),
        message("GET / HTTP/2.0", f"Host: {HOST}"),
        message("GET / RTSP/1.0", f"Host: {HOST}"),
        message("GET /"),
        message("GET /", "Tent-Caller:ada", "A:b HTTP/1.1", f"Host: {HOST}"),
        f"GET / HTTP/1.1\nHost: {HOST}\n\n".encode(),
        f"GET / HTTP/1.1\r\nHost: {HOST}\r\n\n".encode(),
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
        b"\x16\x03\x01\x02\x00",
    ],
    ids=lambda sent: repr(sent[-50:]),
)
async def test_a_request_that_can_be_read_two_ways_is_refused(rig: Rig, sent: bytes) -> None:
    visitor = await rig.visit()
    got = await visitor.ask(sent)
    assert (got.status, b"T0002" in got.body) == (400, True)
    assert got.all("origin-agent-cluster") == ["?1"]
    assert await visitor.rest() == b""
    assert rig.room_ends == []


async def test_a_body_that_turns_malformed_is_never_completed_for_the_room(rig: Rig) -> None:
    visitor = await rig.visit()
    room = await rig.hold_room(visitor, request(CHUNKED, to="POST /", body=b"1\r\nx\r\n"))
    assert (await visitor.ask(b"nonsense\r\n")).status == 400
    with pytest.raises(h11.RemoteProtocolError):
        await room.request()
