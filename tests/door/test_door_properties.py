"""What holds for every request and response. The examples are the same on each run."""

import itertools
import logging
import string
from contextlib import suppress
from unittest import mock

import trio
import trio.testing
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.door.rig import CHUNKED, OK, UPGRADE, End, Message, message, open_rig, request, response

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

PRINTABLE = "".join(map(chr, [*range(0x21, 0x7F), *range(0x80, 0x100)]))
words = st.text(string.ascii_letters + string.digits + "-_.", min_size=1, max_size=8)
values = st.lists(st.text(PRINTABLE, min_size=1, max_size=8), max_size=3).map(" ".join)
plain_headers = st.lists(st.tuples(words.map("My-{}".format), values), max_size=5)
pieces = st.lists(st.binary(min_size=1, max_size=40), max_size=4)
cuts = st.lists(st.integers(0, 400), max_size=12)
padding = st.text(" \t", max_size=2)


def any_case(text: str) -> st.SearchStrategy[str]:
    return st.tuples(*(st.sampled_from([c.lower(), c.upper()]) for c in text)).map("".join)


def joined(*parts: st.SearchStrategy[str]) -> st.SearchStrategy[str]:
    return st.tuples(*parts).map("".join)


def one_of(*texts: str) -> st.SearchStrategy[str]:
    return st.sampled_from(texts).flatmap(any_case)


dash = st.sampled_from("-_.")
our_headers = st.one_of(
    joined(any_case("tent"), dash, any_case("caller")),
    joined(any_case("x"), dash, one_of("tent", "forwarded"), dash, words),
)
reserved_cookies = joined(
    padding,
    st.sampled_from(["", "=", "= "]),
    one_of("", "__Host-", "__Secure-", "__Host-Http-"),
    one_of("tent_", "tentbox_", "tentbox-", "%74ent%5f"),
    words,
    padding,
    st.just("=SECRET"),
)
other_cookies = joined(one_of("a", "tent=", "my_tent_", "__Host-x"), values).map(
    lambda pair: pair.replace(";", ",")
)


def lines_of(headers: list[tuple[str, str]]) -> list[str]:
    return [f"{name}: {value}" for name, value in headers]


def mine(passed: Message) -> list[tuple[str, str]]:
    return [(n.decode(), v.decode("latin-1")) for n, v in passed.headers if n.startswith(b"My-")]


def framed(body: list[bytes], chunked: bool) -> tuple[str, bytes]:
    if not chunked:
        return f"Content-Length: {sum(map(len, body))}", b"".join(body)
    chunks = b"".join(b"%X;e=1\r\n%b\r\n" % (len(piece), piece) for piece in body)
    return CHUNKED, chunks + b"0\r\nT: 1\r\n\r\n"


async def send_in_packets(end: End, data: bytes, at: list[int]) -> None:
    edges = sorted({0, len(data), *(cut % len(data) for cut in at)})
    for start, stop in itertools.pairwise(edges):
        await end.send(data[start:stop])
        await trio.testing.wait_all_tasks_blocked()


@seeded
@given(plain_headers, pieces, st.booleans(), st.one_of(cuts, st.just(list(range(400)))))
async def test_however_a_request_is_split_the_room_gets_the_same_one_once(
    headers: list[tuple[str, str]], body: list[bytes], chunked: bool, at: list[int]
) -> None:
    framing, on_the_wire = framed(body, chunked)
    sent = request(*lines_of(headers), framing, to="POST /a?b") + on_the_wire
    async with open_rig() as rig:
        visitor = rig.visit_by_unix_socket()
        await visitor.ask(sent)
        await send_in_packets(visitor, sent + request(to="GET /next"), at)
        await visitor.response()
        await visitor.response()
    whole, split, following = rig.seen
    assert split == whole
    assert (mine(split), split.body, following.line) == (headers, b"".join(body), "GET /next")


@seeded
@given(plain_headers, pieces, st.booleans(), cuts)
async def test_however_a_response_is_split_the_visitor_gets_it_unchanged(
    headers: list[tuple[str, str]], body: list[bytes], chunked: bool, at: list[int]
) -> None:
    framing, on_the_wire = framed(body, chunked)
    said = message("HTTP/1.1 201 Made", *lines_of(headers), framing, body=on_the_wire)
    async with open_rig() as rig:
        visitor = rig.visit_by_unix_socket()
        await send_in_packets(await rig.hold_room(visitor, request()), said, at)
        got = await visitor.response()
    assert (got.status, mine(got), got.body) == (201, headers, b"".join(body))


@seeded
@given(st.lists(our_headers, min_size=1, max_size=4), plain_headers, st.booleans())
async def test_no_spelling_of_our_headers_reaches_the_room(
    names: list[str], headers: list[tuple[str, str]], websocket: bool
) -> None:
    forged = [f"{name}: SECRET" for name in names]
    async with open_rig() as rig:
        seen = await rig.room_sees(request(*forged, *lines_of(headers), *UPGRADE * websocket))
    assert [name for name, value in seen.headers if value == b"SECRET"] == []
    assert mine(seen) == headers


@seeded
@given(st.lists(st.tuples(other_cookies, reserved_cookies), min_size=1, max_size=3), st.booleans())
async def test_no_spelling_of_a_reserved_cookie_passes_either_way_and_all_others_do(
    cookies: list[tuple[str, str]], reserved_first: bool
) -> None:
    others = [other for other, _ in cookies]
    mixed = [pair[::-1] if reserved_first else pair for pair in cookies]
    async with open_rig() as rig:
        rig.room_says = response(*(f"Set-Cookie: {each}" for pair in mixed for each in pair))
        got = await rig.ask(request(*(f"Cookie: {';'.join(pair)}" for pair in mixed)))
    assert rig.seen[0].all("cookie") == others
    assert got.all("set-cookie") == others


def damaged(data: bytes) -> st.SearchStrategy[bytes]:
    def damage(edits: list[tuple[int, int, bytes]]) -> bytes:
        result = bytearray(data)
        for at, length, insert in edits:
            result[at : at + length] = insert
        return bytes(result)

    inserts = st.binary(max_size=3) | st.sampled_from([b"\r", b"\n", b"\r\n", b" ", b":", b";"])
    edit = st.tuples(st.integers(0, len(data)), st.integers(0, 3), inserts)
    return st.lists(edit, max_size=3).map(damage)


@seeded
@given(
    damaged(request("Cookie: a=1", CHUNKED, to="POST /a?b", body=b"1\r\nx\r\n0\r\n\r\n")),
    damaged(message("HTTP/1.1 200 OK", "Set-Cookie: a=1", CHUNKED, body=b"1\r\nx\r\n0\r\n\r\n")),
)
async def test_no_damage_to_a_request_or_a_response_is_a_fault_of_ours(
    sent: bytes, said: bytes
) -> None:
    async def say_it_and_close(room: End) -> None:
        with suppress(trio.BrokenResourceError):
            await room.send(said)
            await room.stream.send_eof()

    with mock.patch.object(logging.Logger, "error") as logged:
        async with open_rig() as rig:
            rig.room, visitor = say_it_and_close, rig.visit_by_unix_socket()
            await visitor.send(sent)
            await visitor.stream.send_eof()
            got = await visitor.rest()
    assert got == b"" or got.startswith(b"HTTP/1.1 ")
    logged.assert_not_called()


TARGET_BYTES = "".join(map(chr, range(0x100))).replace("\n", "")


@seeded
@given(st.text(TARGET_BYTES, max_size=4), st.sampled_from(["GET", "POST", "HEAD"]), plain_headers)
async def test_a_head_that_has_come_before_is_treated_as_a_new_one_would_be(
    ending: str, method: str, headers: list[tuple[str, str]]
) -> None:
    lines = (*lines_of(headers), "Cookie: a=1; tent_id=2")
    outcomes = []
    for earlier in ([], ["GET /first", "HEAD /first", "POST /first"] * 2):
        async with open_rig() as rig:
            rig.user = "bob"
            for to in earlier:
                rig.room_says = OK.removesuffix(b"ok") if to.startswith("HEAD") else OK
                await rig.ask(request(*lines, to=to))
            rig.user = "ada"
            rig.seen.clear()
            rig.room_says = OK.removesuffix(b"ok") if method == "HEAD" else OK
            got = await rig.ask(request(*lines, to=f"{method} /{ending}"))
            outcomes.append((got.status, got.body, rig.seen))
    assert outcomes[0] == outcomes[1]
