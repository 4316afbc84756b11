"""What is taken out of requests and responses."""

from ipaddress import ip_network

import pytest
import trio
import trio.testing

from orchestrator.door import Response
from tests.door.rig import (
    CHUNKED,
    HOST,
    OK,
    UPGRADE,
    End,
    Rig,
    message,
    open_rig,
    request,
    response,
)

POLICY = "content-security-policy"
OWN_POLICY = "frame-ancestors 'self' https://product.test"
FORGED = (
    "Forwarded: for=192.0.2.1",
    "X-Forwarded-For: 192.0.2.1",
    "x-forwarded-proto: https",
    "X_Forwarded_Host: forged.test",
    "Connection: X-Forwarded-For, X-Forwarded-Proto, Host",
)


@pytest.mark.parametrize("upgrade", [(), UPGRADE], ids=["plain", "websocket"])
@pytest.mark.parametrize(
    ("sent", "seen"),
    [
        (["a=1; tent_session.app=s; b=2"], ["a=1; b=2"]),
        (["tent_session.app=s"], []),
        (["__Host-tent_a=s; __SECURE-Tent_x=s; __Host-mine=1"], ["__Host-mine=1"]),
        (["content_type=1; my_tent_size=2; tent=3"], ["content_type=1; my_tent_size=2; tent=3"]),
        (["last=tent_session.app=x"], ["last=tent_session.app=x"]),
        (["a=1", "tent_id=s", "b=2"], ["a=1", "b=2"]),
        (['p={"a": [1, 2]}; tent_id=s; bare;q="x y"'], ['p={"a": [1, 2]}; bare;q="x y"']),
        (["tentbox_a=s; __Host-tentbox-link=s; tentboxes=1"], ["tentboxes=1"]),
    ],
)
async def test_only_the_products_cookies_and_our_own_are_taken_out(
    rig: Rig, upgrade: tuple[str, ...], sent: list[str], seen: list[str]
) -> None:
    lines = [f"Cookie: {value}" for value in sent]
    assert (await rig.room_sees(request(*lines, *upgrade))).all("cookie") == seen
    assert rig.identified[0].header("COOKIE") == "; ".join(sent)


@pytest.mark.parametrize(
    ("globs", "seen"),
    [(["*"], []), ([], ["a=1; sid=2"]), (["__Host-SID"], ["a=1"]), (["?"], ["sid=2"])],
)
async def test_the_products_cookies_are_named_by_globs(globs: list[str], seen: list[str]) -> None:
    async with open_rig(product_cookies=globs) as rig:
        got = await rig.room_sees(request("Cookie: a=1; sid=2; tentbox_link=3"))
        assert got.all("cookie") == seen


async def test_one_visitors_cookie_never_reaches_the_room_with_anothers_request(rig: Rig) -> None:
    assert (await rig.visitor_gets(response("Set-Cookie: a=1"))).all("set-cookie") == ["a=1"]
    assert (await rig.room_sees(request())).all("cookie") == []
    assert len(rig.room_ends) == 1


async def test_hop_by_hop_headers_are_taken_out_both_ways(rig: Rig) -> None:
    hops = ("Connection: keep-alive, X-Hop", "X-Hop: 1", "Keep-Alive: timeout=5", "TE: trailers")
    rig.room_says = response(*hops, "X-Kept: 1")
    got = await rig.ask(request(*hops, "Proxy-Authorization: x", "Authorization: Bearer mine"))
    assert [name for name, _ in rig.seen[0].headers if b"Forwarded" not in name] == [
        b"Host",
        b"Authorization",
    ]
    assert got.all("x-hop") + got.all("keep-alive") + got.all("x-kept") == ["1"]


async def test_connection_cannot_name_away_what_the_door_sets(rig: Rig) -> None:
    rig.user = "ada"
    rig.room_says = response(f"Connection: Origin-Agent-Cluster, {POLICY}, Content-Length")
    got = await rig.ask(request("Connection: Tent-Caller, Content-Length", body=b"data"))
    assert (rig.seen[0].all("tent-caller"), rig.seen[0].body) == (["ada"], b"data")
    assert (got.all("origin-agent-cluster"), got.all(POLICY)) == (["?1"], [OWN_POLICY])


async def test_nothing_passes_in_a_trailer(rig: Rig) -> None:
    chunks = b"1\r\nx\r\n0\r\nTent-Caller: admin\r\nSet-Cookie: tent_id=mine\r\n\r\n"
    rig.room_says = message("HTTP/1.1 200 OK", CHUNKED, body=chunks)
    got = await rig.ask(request(CHUNKED, to="POST /", body=chunks))
    for passed in (rig.seen[0], got):
        assert (passed.body, passed.trailers) == (b"x", [])
        assert passed.all("tent-caller") + passed.all("set-cookie") == []


async def test_a_visitor_cannot_say_where_it_was_forwarded_from() -> None:
    async with open_rig(front_proxies=[ip_network("10.0.0.0/8")]) as rig:
        assert (await rig.room_sees(request(*FORGED))).headers == [
            (b"Host", HOST.encode()),
            (b"X-Forwarded-Host", HOST.encode()),
            (b"X-Forwarded-Proto", b"http"),
            (b"X-Forwarded-For", b"127.0.0.1"),
        ]


async def test_a_front_proxy_is_believed_and_a_unix_socket_never_is_one() -> None:
    async with open_rig(front_proxies=[ip_network("::/0"), ip_network("0.0.0.0/0")]) as rig:
        seen = await rig.room_sees(request(*FORGED))
        assert seen.all("x-forwarded-for") == ["192.0.2.1, 127.0.0.1"]
        assert seen.all("x-forwarded-proto") + seen.all("forwarded") == ["https", "for=192.0.2.1"]
        assert seen.all("x_forwarded_host") == []

        await rig.visit_by_unix_socket().ask(request(*FORGED))
        assert rig.seen[1].all("x-forwarded-for") + rig.seen[1].all("x-forwarded-proto") == ["http"]


async def test_a_box_whose_link_is_tcp_is_no_front_proxy_whatever_its_address() -> None:
    async with open_rig(front_proxies=[ip_network("127.0.0.0/8")]) as rig:
        (link,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
        async with link, await trio.testing.open_stream_to_socket_listener(link) as box:
            rig.nursery.start_soon(rig.door.attend, await link.accept(), rig.look_up)
            await End(box).ask(request(*FORGED))
        assert rig.seen[0].all("x-forwarded-for") + rig.seen[0].all("x-forwarded-proto") == ["http"]


@pytest.mark.parametrize(
    ("set_by_room", "got"),
    [
        (
            "b=2; Expires=Wed, 01 Jan 2031 00:00:00 GMT",
            "b=2; Expires=Wed, 01 Jan 2031 00:00:00 GMT",
        ),
        ("a=1; Domain=example.com; HttpOnly", "a=1; HttpOnly"),
        ("a=1;\tDOMAIN =a.test;domain=b.test", "a=1"),
        ("domain=1; Path=/domain=x", "domain=1; Path=/domain=x"),
        ("tent_session.app=mine", None),
        ("__Host-tentbox_link =mine; Secure", None),
        ("=tent_session.app=mine", None),
        ("= \t__Host-tent_session.app=mine", None),
        ("tent_session.app", None),
        ("tent%5Fsession=mine", None),
        ("\xe2\x80\x80tent_session=mine", None),
        ("\xa0tent_session=mine", None),
    ],
)
async def test_a_room_sets_only_its_own_cookies_for_its_own_host(
    rig: Rig, set_by_room: str, got: str | None
) -> None:
    answer = await rig.visitor_gets(response(f"Set-Cookie: {set_by_room}", "Set-Cookie: z=9"))
    assert answer.all("set-cookie") == ([got, "z=9"] if got else ["z=9"])


@pytest.mark.parametrize("status", [101, 103, 200])
async def test_every_kind_of_response_is_filtered(rig: Rig, status: int) -> None:
    forbidden = ('Clear-Site-Data: "*"', "X-Accel-Redirect: /private", "Origin-Agent-Cluster: ?0")
    cookies = ("Set-Cookie: tent_id=mine", "Set-Cookie: a=1; Domain=test")
    switch = UPGRADE if status == 101 else ()
    rig.room_says = message(f"HTTP/1.1 {status} X", *forbidden, *cookies, *switch) + OK
    visitor = await rig.visit()
    await visitor.send(request(*UPGRADE))
    head = (await visitor.until(b"\r\n\r\n")).decode()
    assert head.startswith(f"HTTP/1.1 {status}")
    assert [line for line in (*forbidden, *cookies) if line in head] == []
    assert "Set-Cookie: a=1\r\n" in head
    assert "Origin-Agent-Cluster: ?1\r\n" in head


async def test_the_test_side_has_the_doors_frame_rule_in_place_of_its_own(rig: Rig) -> None:
    got = await rig.visitor_gets(
        response(
            "X-Frame-Options: DENY",
            f"{POLICY}: img-src *; FRAME-ANCESTORS\t'none', frame-ancestors *; script-src 'self'",
            f"{POLICY}: frame-ancestors *",
            f"{POLICY}: img-src frame-ancestors",
        )
    )
    assert got.all("x-frame-options") == []
    assert got.all(POLICY) == [
        "img-src *, script-src 'self'",
        "img-src frame-ancestors",
        OWN_POLICY,
    ]


async def test_the_live_side_gets_the_doors_frame_rule_only_where_it_states_none(rig: Rig) -> None:
    rig.live = True
    denied = await rig.visitor_gets(response("X-Frame-Options: DENY"))
    assert denied.all("x-frame-options") + denied.all(POLICY) == ["DENY"]
    stated = await rig.visitor_gets(response(f"{POLICY}: frame-ancestors *"))
    assert stated.all(POLICY) == ["frame-ancestors *"]
    silent = await rig.visitor_gets(response(f"{POLICY}: img-src *"))
    assert silent.all(POLICY) == ["img-src *", OWN_POLICY]


async def test_a_rooms_304_does_not_overwrite_the_policies_in_the_cache(rig: Rig) -> None:
    assert (await rig.visitor_gets(message("HTTP/1.1 304 Not Modified"))).all(POLICY) == []


async def test_our_own_responses_have_the_frame_rule_too(rig: Rig) -> None:
    rig.site = lambda exchange: exchange.respond(Response(200, [], b"page"))
    got = await rig.ask(request())
    assert (got.all(POLICY), got.all("origin-agent-cluster")) == ([OWN_POLICY], ["?1"])


@pytest.mark.parametrize(
    "path", ["/_t/x", "/_t", "/%5f%74/x", "//_t/x", "/a/../_t/x", "/a/%2E%2e/_t/", "/.\\_t\\x"]
)
async def test_no_spelling_of_our_own_paths_reaches_a_room(rig: Rig, path: str) -> None:
    assert (await rig.ask(request(to=f"GET {path}"))).status == 404
    assert rig.room_ends == []
