"""Service calls, with the test playing the room against real servers on loopback."""

import base64
import gzip
import html
import json
import logging
import posixpath
import traceback
import zlib
from urllib.parse import quote, quote_plus, unquote

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import Code, TentError
from orchestrator.base.definitions import Service
from orchestrator.base.quantities import MB
from orchestrator.engine.outside import services
from orchestrator.engine.outside.answers import MAX_BODY
from orchestrator.engine.outside.blanking import Blanker
from orchestrator.engine.outside.secret import Binding, Secret
from orchestrator.engine.outside.urls import Url
from tests.support.mock_hosts import MockService, http_answer

KEY = "sk_Live_4eC39HqLyjWDarjtT1zdp7dc"
ODD = "p@ss/w+rd= \"<&'>\\~?>~Tail"
DECLARED = {"Authorization": "Bearer {{secret:KEY}}", "X-Api-Version": "7"}


class Room:
    def __init__(self, tenant, url):
        self.secrets = {"KEY": Secret(KEY), "ODD": Secret(ODD)}
        self.services = services.Services(tenant, self._secrets)
        self._tenant = tenant
        self._url = url

    @property
    def log(self):
        return "\n".join(line.text for line in self._tenant.log.lines())

    async def fetch(self, path="/", *, url=None, declared=DECLARED, **ask):
        service = Service(url=url or self._url, headers=declared)
        answer = json.loads(await self.services.call("pay", service, {"path": path, **ask}))
        return answer | {"body": base64.b64decode(answer["body"])}

    async def refusal(self, *arguments, **options):
        with pytest.raises(TentError) as caught:
            await self.fetch(*arguments, **options)
        told = "".join(traceback.format_exception(caught.value)) + caught.value.fix + self.log
        assert KEY.lower() not in told.lower()
        return f"{caught.value} {caught.value.fix}"

    async def _secrets(self):
        return self.secrets


@pytest.fixture(scope="module")
def servers():
    with MockService() as one, MockService() as other:
        yield one, other


@pytest.fixture
def api(servers, allowed):
    for server in servers:
        server.heard, server.answers, server.connections = [], {}, 0
    allowed.append(servers[0].address)
    return servers[0]


@pytest.fixture
def other(servers, api):
    """Not allowed, unless a test says so."""
    return servers[1]


@pytest.fixture
async def room(tenant, api, looked_up):
    room = Room(tenant, f"{api.url}/v1")
    yield room
    await room.services.rest()


async def test_a_call_arrives_with_its_secret_and_the_answer_comes_back(room, api):
    body = bytes(range(256))
    api.answers["/v1/charges"] = http_answer("402 Pay Up", {"X-Id": "7"}, body)
    sent = base64.b64encode(b"{{secret:KEY}}").decode()
    headers = [["X-Mine", "{{secret:KEY}} \xe9"]]
    answer = await room.fetch(
        "/charges?a={{secret:KEY}}", method="post", headers=headers, body=sent
    )
    assert answer == {
        "status": 402,
        "statusText": "Pay Up",
        "headers": [["x-id", "7"], ["content-length", "256"]],
        "body": body,
    }
    (heard,) = api.heard
    assert (heard.method, heard.target) == ("POST", "/v1/charges?a={{secret:KEY}}")
    assert (heard.headers["authorization"], heard.headers["host"]) == (f"Bearer {KEY}", api.address)
    assert (heard.headers["x-mine"], heard.body) == ("{{secret:KEY}} \xe9", b"{{secret:KEY}}")


async def test_a_secret_that_is_missing_or_anothers_stops_the_call(room, api, other, allowed):
    allowed.append(other.address)
    room.secrets["KEY"] = Secret(KEY, Binding.parse(api.address))
    assert "T0030" in await room.refusal(url=other.url)
    assert f"bound to {api.address}" in room.log
    for name in ("NONE", "key", "no name", ""):
        assert "T0030" in await room.refusal(declared={"X-Key": f"{{{{secret:{name}}}}}"})
    assert (api.connections, other.connections) == (0, 0)
    assert (await room.fetch())["body"] == b"fine"


async def test_a_secret_that_looks_like_a_placeholder_brings_in_no_other(room, api):
    room.secrets["KEY"] = Secret("{{secret:ODD}} \\1")
    await room.fetch()
    assert api.heard[0].headers["authorization"] == "Bearer {{secret:ODD}} \\1"


async def test_a_changed_secret_is_sent_and_blanked_from_the_next_call_on(room, api):
    api.answers["/v1/"] = http_answer(body=b"a new one")
    assert (await room.fetch())["body"] == b"a new one"
    room.secrets = {"KEY": Secret("a new one")}
    assert (await room.fetch())["body"] == b"*********"
    assert api.heard[-1].headers["authorization"] == "Bearer a new one"


async def test_only_an_allowed_host_is_called_and_only_while_it_is(
    room, api, other, allowed, looked_up
):
    assert "T0026" in await room.refusal(url=other.url)
    assert "T0026" in await room.refusal(url=f"http://unlisted.test:{other.port}")
    assert (other.connections, looked_up) == (0, [])
    assert f"A call from the room failed. T0026: {other.address} is not an allowed" in room.log
    allowed.append("*.test:*")
    assert "resolves to a private address" in await room.refusal(url=f"http://a.test:{other.port}")
    await room.fetch(url=f"http://a.test:{api.port}")
    allowed.remove(api.address)
    assert "T0026" in await room.refusal(url=f"http://a.test:{api.port}")
    assert (len(api.heard), other.connections) == (1, 0)


async def test_a_path_is_joined_under_the_url(room, api):
    for url, path, target in [
        ("/v1", "", "/v1"),
        ("/v1", "?a=1#part", "/v1?a=1"),
        ("/v1/", "charges", "/v1/charges"),
        ("", "/é ü?q=a b", "/%C3%A9%20%C3%BC?q=a%20b"),
        ("/v1?version=2", "/a%2Fb/..c?next=../x", "/v1/a%2Fb/..c?version=2&next=../x"),
        ("/v1", "@other.test/a:b", "/v1/@other.test/a:b"),
        ("/v1", f"{api.url}/v1/page?n=2", "/v1/page?n=2"),
    ]:
        await room.fetch(path, url=api.url + url)
        assert api.heard[-1].target == target


async def test_what_would_leave_the_url_or_bend_the_request_is_refused(room, api, other, allowed):
    allowed.append(other.address)
    paths = ["..", "/../admin", "/a/%2e%2E/%2e./admin", "/..%2fadmin", "/%252e%252e/a", "/..;/a"]
    paths += ["\\..\\admin", "/.\t./a", "/a HTTP/1.1\r\nX: 1", "/\ud800", "/" + "a" * 20_000, 7]
    paths += [other.url, f"//{other.address}/v1", f"{api.url}/v10", f"{api.url}/v1/../admin"]
    asks = [{"path": path} for path in paths]
    asks += [{"method": one} for one in ("TRACE", "connect", "Track", "GET /", "", ["GET"])]
    asks += [{"body": body} for body in ("not Base64!", "é", 7)]
    asks += [
        {"headers": headers}
        for headers in (
            *([["Range", "bytes=0-3"]], [["X-HTTP-Method-Override", "trace"]], [["A B", "1"]]),
            *([["A", "1\r\nB: 2"]], [["A", "\u2028"]], [["A", 1]], ["AB"], {"A": "1"}, "A"),
        )
    ]
    asks += [{"declared": {name: "1"}} for name in ("Host", "Content-Length", "range", "Upgrade")]
    asks += [{"url": url} for url in (f"http://me:pw@{api.address}", "http://[", "http://a:99999")]
    asks += [{"url": api.url + "/?key={{secret:KEY}}"}]
    for ask in asks:
        assert "T0002" in await room.refusal(**ask), ask
    assert "T0003" in await room.refusal(headers=[["A", "1"]] * 101)
    assert "T0003" in await room.refusal(headers=[["A", "1" * 70_000]])
    assert (api.connections, other.connections) == (0, 0)


@given(st.lists(st.sampled_from([*"/\\.?#a;@: ", "..", "%2e", "%2f", "%5c", "%25"])).map("".join))
def test_no_path_leads_out_however_a_server_reads_it(path):
    base = Url.parse("https://api.test/v1")
    try:
        url = base.below(path)
    except ValueError as error:
        assert str(error).startswith(("leads out", "is not"))  # noqa: PT017
        return
    read = posixpath.normpath(unquote(unquote(url.path)).replace("\\", "/"))
    assert url.origin == base.origin
    assert f"{read}/".startswith("/v1/")


async def test_the_room_sets_no_declared_header_and_none_of_the_connection(room, api):
    names = ["AUTHORIZATION", "x_api_version", "Host", "Content-Length", "Transfer-Encoding"]
    names += ["Connection", "Upgrade", "Accept-Encoding", "X-Forwarded-Host", "User-Agent"]
    await room.fetch(method="PUT", headers=[[name, "mine"] for name in names])
    assert sorted(api.heard[0].headers.items()) == [
        ("Accept", "*/*"),
        ("Accept-Encoding", "gzip"),
        ("Authorization", f"Bearer {KEY}"),
        ("Content-Length", "0"),
        ("Host", api.address),
        ("User-Agent", "mine"),
        ("X-Api-Version", "7"),
    ]


async def test_credentials_follow_a_redirect_only_within_the_origin(room, api, other, allowed):
    api.redirect("/v1/a", "/moved", "307 Temporary Redirect")
    api.redirect("/moved", f"{other.url}/b", "308 Permanent Redirect")
    other.redirect("/b", f"{api.url}/back", "303 See Other")
    ask = {"method": "POST", "body": "aGk=", "headers": [["Cookie", "a=1"], ["X-Mine", "1"]]}
    assert f"T0026: {other.address}" in await room.refusal("/a", **ask)
    assert other.connections == 0
    assert f"T0026: {other.address}" in room.log

    allowed.append(other.address)
    assert (await room.fetch("/a", **ask))["body"] == b"fine"
    names = ("authorization", "x-api-version", "cookie", "x-mine")
    assert [
        (one.method, one.body, *(one.headers[name] for name in names))
        for one in (api.heard[-2], *other.heard, api.heard[-1])
    ] == [
        ("POST", b"hi", f"Bearer {KEY}", "7", "a=1", "1"),
        ("POST", b"hi", None, None, None, "1"),
        ("GET", b"", None, None, None, "1"),
    ]
    await room.fetch("/moved", url=api.url, declared={}, headers=[["Authorization", "Basic a"]])
    assert other.heard[-1].headers["authorization"] is None


async def test_a_redirect_takes_no_secret_along_in_its_address(
    room, api, other, allowed, looked_up
):
    allowed += [other.address, "*.allowed.test:*"]
    for location, code in [
        (f"{other.url}/?key={KEY}", "T0030"),
        (f"{other.url}/{quote(ODD, '')}", "T0030"),
        (f"http://{KEY}.allowed.test:{other.port}/", "T0030"),
        (f"http://{KEY}.unlisted.test:{other.port}/", "T0026"),
        (f"http://{KEY}@{other.address}/", "T0020"),
        (f"http://[{KEY}]/", "T0020"),
        (f"gopher://{other.address}/{KEY}", "T0020"),
        (f"/v1/a?{KEY}", "redirected more than 5 times"),
    ]:
        api.redirect("/v1/a", location)
        assert code in await room.refusal("/a"), location
    assert (other.connections, looked_up) == (0, [])


async def test_no_cookie_carries_over_between_calls_or_hops(room, api):
    api.redirect("/v1/in", "/v1/home", **{"Set-Cookie": "session=1; Path=/"})
    api.answers["/v1/home"] = http_answer(headers={"Set-Cookie": "more=2; Path=/"})
    assert ["set-cookie", "more=2; Path=/"] in (await room.fetch("/in"))["headers"]
    await room.fetch("/home")
    assert [one.headers["cookie"] for one in api.heard] == [None] * 3


async def test_the_environment_gives_no_proxy_and_no_password(
    room, api, other, monkeypatch, tmp_path
):
    (tmp_path / "netrc").write_text("default login me password hunter2")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, other.url)
    await room.fetch(declared={})
    assert (api.heard[0].headers["authorization"], other.connections) == (None, 0)


async def test_an_echoed_secret_reaches_neither_the_room_nor_a_log(room, api, caplog):
    caplog.set_level(logging.DEBUG)
    stars = "*" * len(KEY)
    for coding, pack in [
        ("identity", bytes),
        ("GZIP", gzip.compress),
        ("gzip", lambda data: gzip.compress(data[:20]) + gzip.compress(data[20:])),
        ("deflate", zlib.compress),
        ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ]:
        headers = {"X-Echo": f"Bearer {KEY}", KEY: "1", "Content-Encoding": coding}
        api.answers["/v1/"] = http_answer(f"401 No {KEY}", headers, pack(f"{KEY}, {ODD}".encode()))
        body = f"{stars}, {'*' * len(ODD)}".encode()
        assert await room.fetch() == {
            "status": 401,
            "statusText": f"No {stars}",
            "headers": [
                *(["x-echo", f"Bearer {stars}"], [stars, "1"]),
                ["content-length", str(len(body))],
            ],
            "body": body,
        }
    api.answers["/v1/"] = f"Connection: close {KEY}\r\n\r\n".encode()
    assert "did not answer in HTTP" in await room.refusal()
    assert KEY not in caplog.text


@pytest.mark.parametrize(
    "spelled",
    [
        *(quote(ODD), quote(ODD, ""), quote_plus(ODD), quote(quote(ODD, ""), ""), html.escape(ODD)),
        "p%40ss%2Fw%2Brd%3D%20%22%3C%26'%3E%5C~%3F%3E~Tail",  # encodeURIComponent
        "p%40ss%2fw%2brd%3d+%22%3c%26%27%3e%5c%7e%3f%3e%7eTail",  # a form, in lower-case hex
        json.dumps(ODD)[1:-1],
        r"p@ss\/w+rd= \"<&'>\\~?>~Tail",  # PHP
        r"p@ss/w+rd= \"\u003c\u0026'\u003e\\~?\u003e~Tail",  # Go
    ],
)
def test_the_common_spellings_are_blanked(spelled):
    assert Blanker([ODD, "w+rd"]).blanked_text(f"({spelled})") == f"({'*' * len(spelled)})"


@given(
    st.text(st.characters(min_codepoint=32, max_codepoint=126), min_size=9, max_size=40),
    st.binary(max_size=5),
    st.binary(max_size=5),
    st.sampled_from([base64.b64encode, base64.urlsafe_b64encode]),
)
def test_a_secret_is_blanked_wherever_it_stands_in_base64(value, before, after, encode):
    encoded = encode(before + value.encode() + after)
    blanked = Blanker([value]).blanked(encoded)
    assert len(blanked) == len(encoded)
    assert blanked.count(b"*") >= len(value) * 4 // 3 - 1


async def test_an_answer_that_is_too_large_or_cannot_be_searched_is_refused(room, api):
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    bomb = gzip.compress(bytes(MB)) * 2000
    for answer, told in [
        (http_answer(body=bytes(MAX_BODY + 1)), "T0003"),
        (chunked + (b"100000\r\n" + bytes(MB) + b"\r\n") * 6, "T0003"),
        (http_answer(headers={"Content-Encoding": "gzip"}, body=bomb), "T0003"),
        (http_answer(headers={"Content-Encoding": "gzip"}, body=bomb[:99]), "damaged"),
        (http_answer(headers={"Content-Encoding": "deflate"}, body=b"x"), "damaged"),
        (http_answer(headers={"Content-Encoding": "gzip, gzip"}, body=b"x"), "not asked for"),
        (http_answer(headers={"Connection": "close"}, body=b"cut short")[:-2], "hung up early"),
        (http_answer(headers={"A": "a" * 40_000}), "over 32 KB of headers"),
        (b"HTTP/1.1 103 Early Hints\r\n\r\n" * 2000, "over 32 KB of headers"),
        (chunked + b"1\r\na\r\n" * 70_000, "over 50,000 pieces"),
        (http_answer("999 Odd"), "did not answer in HTTP"),
    ]:
        api.answers["/v1/"] = answer
        assert told in await room.refusal()
    api.answers["/v1/"] = http_answer(body=bytes(MAX_BODY))
    assert (await room.fetch())["body"] == bytes(MAX_BODY)
    halves = [b"%x\r\n%b\r\n" % (len(half), half.encode()) for half in (KEY[:9], KEY[9:], "")]
    api.answers["/v1/"] = chunked + b"".join(halves)
    assert (await room.fetch())["body"] == b"*" * len(KEY)


async def test_a_certificate_must_be_trusted_and_have_the_name(
    room, allowed, certificate, monkeypatch, api
):
    with MockService(certificate) as secure:
        allowed += [secure.address, f"*.test:{secure.port}"]
        assert "not trusted" in await room.refusal(url=f"https://api.test:{secure.port}")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert "mismatch" in await room.refusal(url=f"https://other.test:{secure.port}")
        assert secure.heard == []
        for url in (f"https://API.test.:{secure.port}", secure.url):
            assert (await room.fetch(url=url))["body"] == b"fine"
        assert secure.heard[0].headers["host"] == f"api.test:{secure.port}"
        await room.services.rest()


async def test_a_connection_is_used_again_until_it_rests_or_the_server_hangs_up(room, api):
    api.answers["/v1/last"] = http_answer(headers={"Connection": "close"})
    for path in ("/", "/", "/last"):
        await room.fetch(path)
    assert api.connections == 1
    await room.fetch()
    await room.services.rest()
    await room.fetch()
    assert api.connections == 3


async def test_a_call_that_is_given_up_closes_its_connection(room, allowed):
    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    allowed.append(address := f"127.0.0.1:{listener.socket.getsockname()[1]}")
    async with listener, trio.open_nursery() as nursery:
        nursery.start_soon(lambda: room.fetch(url=f"http://{address}"))
        stream = await listener.accept()
        await stream.receive_some()
        nursery.cancel_scope.cancel()
    async with stream:
        assert await stream.receive_some() == b""


async def test_requests_past_the_rate_are_refused(room, api, monkeypatch, mock_clock):
    monkeypatch.setattr(services, "REQUESTS_IN_A_BURST", 3)
    for _ in range(3):
        await room.fetch()
    api.redirect("/v1/", "/v1/")
    with pytest.raises(TentError) as caught:
        await room.fetch()
    assert (caught.value.code, len(api.heard) <= 4) == (Code.OVER_LIMIT, True)
    mock_clock.jump(1)
    assert (await room.fetch("/later"))["status"] == 200
