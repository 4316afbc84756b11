"""The orchestrator's own responses: assets, refusals, and sites that fail."""

import json
import random
import tracemalloc
from pathlib import Path

import pytest
import trio
import trio.testing

from orchestrator.base.errors import Code, Finding, Place, TentError
from orchestrator.door import Exchange, Request, Response, asset, refusal
from tests.door.rig import HOST, Rig, open_descriptors, request

MARKUP = "<script>&\ud800"
BROKEN = TentError(
    Code.NOT_BUILT,
    f"It failed {MARKUP}\n{MARKUP}",
    MARKUP,
    [Finding(MARKUP, "error", f"Unexpected {MARKUP}", MARKUP, Place(f"src/{MARKUP}", 3, 7))],
)


def serve_file(rig: Rig, path: Path, size: int, content_type: str = "text/plain") -> None:
    rig.site = lambda exchange: exchange.respond(
        asset(exchange.request, path=path, size=size, content_type=content_type, etag="v1")
    )


@pytest.mark.parametrize(
    ("lines", "status", "body", "content_range"),
    [
        ((), 200, b"0123456789", None),
        (('If-None-Match: "v0", W/"v1"',), 304, b"", None),
        (("If-None-Match: *",), 304, b"", None),
        (('If-None-Match: "v0"',), 200, b"0123456789", None),
        (("Range: bytes=2-4",), 206, b"234", "bytes 2-4/10"),
        (("Range: bytes=7-",), 206, b"789", "bytes 7-9/10"),
        (("Range: bytes=7-99", 'If-Range: "v1"'), 206, b"789", "bytes 7-9/10"),
        (("Range: bytes=-2",), 206, b"89", "bytes 8-9/10"),
        (("Range: bytes=-99",), 206, b"0123456789", "bytes 0-9/10"),
        (("Range: bytes=10-",), 416, b"", "bytes */10"),
        (("Range: bytes=-0",), 416, b"", "bytes */10"),
        (("Range: bytes=4-2",), 200, b"0123456789", None),
        (("Range: bytes=0-1,3-4",), 200, b"0123456789", None),
        (("Range: bytes=2-4", 'If-Range: "v0"'), 200, b"0123456789", None),
    ],
)
async def test_an_asset_honours_validators_and_ranges(
    rig: Rig,
    tmp_path: Path,
    lines: tuple[str, ...],
    status: int,
    body: bytes,
    content_range: str | None,
) -> None:
    serve_file(rig, tmp_path / "a", (tmp_path / "a").write_bytes(b"0123456789"))
    got = await rig.ask(request(*lines))
    assert (got.status, got.body) == (status, body)
    assert got.all("content-range") == ([content_range] if content_range else [])


@pytest.mark.parametrize(
    ("immutable", "caching"), [(False, b"no-cache"), (True, b"max-age=31536000, immutable")]
)
def test_only_an_immutable_asset_is_cached_without_asking(immutable: bool, caching: bytes) -> None:
    plain = Request("GET", "/", "", HOST, [])
    made = asset(plain, path=Path("a"), size=1, content_type="a/b", etag='"v"', immutable=immutable)
    assert dict(made.headers) == {
        b"ETag": b'"v"',
        b"Cache-Control": caching,
        b"Content-Type": b"a/b",
        b"Accept-Ranges": b"bytes",
    }


@pytest.mark.parametrize("size", [0, 1, 1_000_000])
async def test_a_file_of_any_size_arrives_whole(rig: Rig, tmp_path: Path, size: int) -> None:
    content = random.Random(size).randbytes(size)
    serve_file(rig, tmp_path / "a", (tmp_path / "a").write_bytes(content))
    visitor = await rig.visit()
    assert (await visitor.ask(request(to="HEAD /"))).all("content-length") == [str(size)]
    assert (await visitor.ask(request())).body == content


async def test_a_large_file_is_sent_in_constant_memory_and_closed_if_abandoned(
    rig: Rig, tmp_path: Path
) -> None:
    with (tmp_path / "a").open("wb") as sparse:
        serve_file(rig, tmp_path / "a", sparse.truncate(1_000_000_000))
    before, visitor, received = open_descriptors(), rig.visit_by_unix_socket(), 0
    await visitor.send(request())
    tracemalloc.start()
    try:
        while received < 50_000_000:
            received += len(await visitor.stream.receive_some())
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
    await visitor.stream.aclose()
    with trio.fail_after(5):
        while open_descriptors() > before:
            await trio.testing.wait_all_tasks_blocked(0.01)


@pytest.mark.parametrize(
    ("name", "size", "content_type"),
    [("missing", 1, "a/b"), ("a", 2, "a/b"), ("a", 1, "a/b\r\nSet-Cookie: tent_id=1")],
)
async def test_an_asset_that_is_not_as_described_is_a_fault_of_ours(
    rig: Rig, tmp_path: Path, name: str, size: int, content_type: str
) -> None:
    (tmp_path / "a").write_bytes(b"1")
    serve_file(rig, tmp_path / name, size, content_type)
    got = await rig.ask(request())
    assert (got.status, got.all("set-cookie")) == (500, [])


@pytest.mark.parametrize(("size", "connection"), [(1000, []), (5_000_000, ["close"])])
async def test_an_unread_request_body_is_skipped_or_ends_the_connection(
    rig: Rig, size: int, connection: list[str]
) -> None:
    rig.site = lambda exchange: exchange.respond(Response(200, [], exchange.request.path.encode()))
    visitor = await rig.visit()
    got = await visitor.ask(request(f"Content-Length: {size}", to="POST /first"))
    assert got.all("connection") == connection
    await visitor.send(request(to="GET /hidden").ljust(size) + request("Connection: close"))
    rest = await visitor.rest()
    assert rest.endswith(b"\r\n\r\n/") if not connection else rest == b""
    assert b"hidden" not in rest


def test_a_refusal_page_shows_findings_and_escapes_all_but_its_tail() -> None:
    page = refusal(Request("GET", "/", "", HOST, []), BROKEN, tail=b"<script>ours</script>")
    assert isinstance(page.body, bytes)
    assert page.status == 503
    assert page.body.count(b"<script>") == 1
    assert page.body.endswith(b"<script>ours</script>")
    assert b"src/&lt;script&gt;&amp;?:3:7" in page.body


@pytest.mark.parametrize("name", [b"Accept", b"Content-Type"])
def test_a_client_that_speaks_json_is_refused_in_json(name: bytes) -> None:
    made = refusal(Request("POST", "/", "", HOST, [(name, b"application/json")]), BROKEN, tail=b"x")
    assert isinstance(made.body, bytes)
    assert json.loads(made.body) == {"ok": False, "error": BROKEN.to_json()}


@pytest.mark.parametrize("live", [False, True])
async def test_a_sites_error_is_a_refusal_with_findings_only_on_the_test_side(
    rig: Rig, live: bool
) -> None:
    async def answer(exchange: Exchange) -> None:
        async with trio.open_nursery():
            raise BROKEN.copy()

    rig.site, rig.live = answer, live
    got = await rig.ask(request())
    assert (got.status, b"Unexpected" in got.body) == (503, not live)


async def test_a_fault_of_ours_is_logged_and_ends_only_its_exchange(
    rig: Rig, caplog: pytest.LogCaptureFixture
) -> None:
    async def answer(exchange: Exchange) -> None:
        if exchange.request.path == "/early":
            raise KeyError("internal detail")
        if exchange.request.path == "/late":
            async with exchange.stream([]) as send:
                await send(b"half")
                raise KeyError("internal detail")

    rig.site, visitor = answer, await rig.visit()
    for path in ("/early", "/unanswered"):
        got = await visitor.ask(request(to=f"GET {path}"))
        assert (got.status, b"T0009" in got.body, b"detail" in got.body) == (500, True, False)
    await visitor.send(request(to="GET /late"))
    assert (await visitor.rest()).endswith(b"half\r\n")
    assert [record.levelname for record in caplog.records] == ["ERROR"] * 3
    assert "internal detail" in caplog.text
