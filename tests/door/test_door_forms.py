"""A head that only fills in a known form is treated as if it had been read."""

import json
import re
from contextlib import suppress
from functools import partialmethod
from random import Random
from unittest import mock

import pytest
import trio

from orchestrator.door import Door, Limits, known_heads, open_access_log
from orchestrator.door.forms import Form
from orchestrator.door.peers import Peer
from tests.door.rig import HOST, UPGRADE, Rig, message, open_rig, request, response

ODD = ("", " a", "a ", "a\t", "%", "%(cookie)b", "\xe9", "\0", "\x7f", "a\nb", "a\rb", "a\r\n b")
INJECTED = ("a\r\nContent-Length: 3", "a\r\nTent-Caller: eve", "a\r\n\r\nb", "a," * 70)
LENGTHS = ("0", "3", "5", "005", "5, 5", "+5", "0" * 20 + "5", "9" * 15, "9" * 20)
EITHER_WAY = {
    "Connection": ("keep-alive", "close", "upgrade", "my-header", "etag, cookie"),
    "Proxy-Connection": ("keep-alive", "close"),
    "Upgrade": ("websocket", "h2c"),
    "Content-Length": LENGTHS,
    "Transfer-Encoding": ("chunked", "gzip", "gzip, chunked"),
    "Keep-Alive": ("timeout=5", "max=1"),
    "My-Header": ("1", "22", "a: b", "100%"),
    "My%sHeader": ("1", "22"),
}
OF_REQUESTS = EITHER_WAY | {
    "Accept": ("text/html", "*/*"),
    "Cookie": ("a=1", "a=2; tent_id=3", "tent_id=4"),
    "Expect": ("100-continue", "other"),
    "Forwarded": ("for=a", "for=b"),
    "If-None-Match": ('"a"', '"b"'),
    "Origin": (f"http://{HOST}", "http://other.test", "null"),
    "Referer": (f"http://{HOST}/", "http://other.test/"),
    "Sec-Fetch-Dest": ("document", "script"),
    "Sec-Fetch-Mode": ("navigate", "cors"),
    "Sec-Fetch-Site": ("same-origin", "cross-site"),
    "Tent-Caller": ("eve", "mal"),
    "X-Forwarded-For": ("192.0.2.1", "192.0.2.2"),
    "X-Forwarded-Proto": ("http", "https"),
    "X_Forwarded_Host": ("a.test", "b.test"),
}
OF_RESPONSES = EITHER_WAY | {
    "Clear-Site-Data": ('"*"', '"cookies"'),
    "Content-Security-Policy": ("frame-ancestors *", "img-src *", "img-src *; frame-ancestors *"),
    "Content-Type": ("text/html", "image/png"),
    "Date": ("today", "tomorrow"),
    "ETag": ('"a"', '"b"'),
    "Set-Cookie": ("a=1", "a=2; Domain=test", "tent_id=3"),
    "X-Frame-Options": ("DENY", "SAMEORIGIN"),
}
WEBSOCKET = {"Connection": "upgrade", "Upgrade": "websocket"}
BODY = b"5\r\nhello\r\n0\r\n\r\n"


def alike(dice, choices, *names, **fixed):
    """The lines of one head twice, and then of some that differ from it in one value."""
    first = [*fixed.items(), *((name, dice.choice(choices[name])) for name in names)]
    lines = [f"{dice.choice([name, name.lower(), name.upper()])}: {value}" for name, value in first]
    yield from (lines, lines)
    for place, (name, _) in enumerate(first):
        spelling = lines[place].partition(":")[0]
        for value in (*choices[name], dice.choice([*ODD, *INJECTED])):
            yield [*lines[:place], f"{spelling}: {value}", *lines[place + 1 :]]


def requests_alike(dice):
    choices = OF_REQUESTS | {"Host": (f"{HOST}:81", "other.test")}
    for name in OF_REQUESTS:
        method = dice.choice(["GET", "GET", "POST", "HEAD"])
        for lines in alike(dice, choices, name, dice.choice([*OF_REQUESTS]), Host=HOST):
            start = f"{method} /{dice.randrange(9)}%s HTTP/1.1"
            body = BODY if re.search("length|encoding", "".join(lines), re.IGNORECASE) else b""
            yield message(start, *lines, body=body), response()
    for fixed in (WEBSOCKET, *({name: values[0]} for name, values in OF_REQUESTS.items())):
        for lines in alike(dice, choices, Host=HOST, **fixed):
            body = BODY if "Transfer-Encoding" in fixed else b""
            yield message("GET / HTTP/1.1", *lines, body=body), response()


def responses_alike(dice):
    for name in [*OF_RESPONSES] * 2:
        start = dice.choice(["1.1 200 OK"] * 4 + ["1.0 200 OK", "1.1 304 X", "1.1 103 X"])
        others = dice.choices([*OF_RESPONSES, *["Content-Length"] * 5], k=2)
        method = dice.choice(["GET", "GET", "GET", "HEAD"])
        for lines in alike(dice, OF_RESPONSES, name, *others):
            yield request(to=f"{method} /"), message(f"HTTP/{start}", *lines, body=BODY)
    for lines in alike(dice, OF_RESPONSES, **WEBSOCKET):
        yield request(*UPGRADE), message("HTTP/1.1 101 X", *lines)


async def all_that_happens(exchanges, log_path):
    happened = []

    async def room(end):
        await trio.sleep(0.001)
        happened.append(await end.stream.receive_some())
        with suppress(trio.BrokenResourceError):
            await end.send(rig.room_says)
        await end.stream.aclose()

    async with (
        open_access_log(log_path) as log,
        open_rig(access_log=log, limits=Limits(head_items=60)) as rig,
    ):
        rig.room, rig.user = room, "ada"
        for number, (sent, rig.room_says) in enumerate(exchanges):
            rig.page_tail = b"<tail>" * (number % 3 == 0)
            visitor = rig.visit_by_unix_socket()
            await visitor.send(sent)
            await trio.sleep(0.002)
            await visitor.stream.send_eof()
            happened.append(re.sub(rb"Date: .*GMT", b"", await visitor.rest()))
            await visitor.stream.aclose()
    logged = [json.loads(line) | {"time": 0} for line in log_path.read_text().splitlines()]
    happened += [(one.headers, one.index, one.is_navigation) for one in rig.identified]
    return happened + [entry | {"microseconds": 0} for entry in logged]


@pytest.mark.parametrize("exchanges_of", [requests_alike, responses_alike])
async def test_nothing_shows_whether_a_head_was_read_or_filled_in(
    exchanges_of, tmp_path, autojump_clock
):
    exchanges = list(exchanges_of(Random(0)))
    proxy = Peer(b"127.0.0.1", is_front_proxy=True)
    with mock.patch.object(Door, "attend", partialmethod(Door.attend, peer=proxy)):
        filled_in = await all_that_happens(exchanges, tmp_path / "filled")
        with mock.patch.object(Form, "leave_blank", return_value=False):
            read = await all_that_happens(exchanges, tmp_path / "read")
    for one, other in zip(filled_in, read, strict=True):
        assert one == other


async def test_heads_that_differ_only_in_their_blanks_are_read_only_twice(rig: Rig) -> None:
    def counting(name):
        return mock.patch.object(known_heads, name, wraps=getattr(known_heads, name))

    with counting("read_request_head") as requests, counting("read_response_head") as responses:
        for number in range(6):
            rig.room_says = response(f"ETag: {number}", body=b"a" * number)
            got = await rig.ask(request(f"If-None-Match: {number}", to=f"GET /{number}"))
            assert rig.seen[-1].all("if-none-match") == got.all("etag") == [str(number)]
            assert got.body == b"a" * number
    assert (requests.call_count, responses.call_count) == (2, 2)
