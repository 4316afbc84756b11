"""What a client says when it is given the wrong thing, or does not get what it expects."""

import asyncio
import contextlib
import errno
import gc
import io
import json
import shutil
import socket
import ssl
import subprocess
import sys
import threading
from datetime import date
from socketserver import StreamRequestHandler, ThreadingTCPServer, ThreadingUnixStreamServer

import anyio
import httpx
import pytest

from orchestrator import AsyncClient, Caller, Client, Finding, Place, TentError, Verdict
from orchestrator.base.backup_end import failed_end
from orchestrator.base.errors import Code
from tests.client.ways import KEY, LOOPS, client_on
from tests.support.mock_hosts import make_certificate

EVENT = {"time": 1.0, "type": "build", "workspace": "a", "state": "started", "data": {}}
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


def failure(call, *arguments, **options):
    with pytest.raises(TentError) as raised:
        call(*arguments, **options)
    return raised.value


def whole(body, status=200, *headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    lines = [f"HTTP/1.1 {status} X", "Connection: close", f"Content-Length: {len(body)}", *headers]
    return "\r\n".join([*lines, "", ""]).encode() + body


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def event(item, name=b""):
    return chunk(b"%sdata: %s\n\n" % (name, json.dumps(item).encode()))


class StandIn:
    """Sends `answer` for any request, and then hangs up, unless it `stays`."""

    def __init__(self):
        self.answer, self.stays, self.heads = b"", False, []
        self.was_left = threading.Event()

    @contextlib.contextmanager
    def serving(self, kind, address, tls=None):
        class Handler(StreamRequestHandler):
            def handle(handler):  # noqa: N805
                self._attend(handler)

        with kind(address, Handler) as server:
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=[0.005]).start()
            try:
                yield server.server_address
            finally:
                server.shutdown()

    def _attend(self, handler):
        self.heads.append(head := list(iter(handler.rfile.readline, b"\r\n")))
        lengths = [line[15:] for line in head if line.lower().startswith(b"content-length:")]
        self.body = handler.rfile.read(sum(map(int, lengths)))
        handler.wfile.write(self.answer)
        if self.stays:
            with contextlib.suppress(ConnectionError):
                handler.rfile.read()
            self.was_left.set()


@pytest.fixture(params=["socket", "tcp"])
def stand_in(request, tmp_path):
    one = StandIn()
    if request.param == "tcp":
        with one.serving(ThreadingTCPServer, ("127.0.0.1", 0)) as (host, port):
            one.to = {"url": f"http://{host}:{port}", "key": KEY}
            yield one
    else:
        with one.serving(ThreadingUnixStreamServer, str(tmp_path / "tentbox.sock")):
            one.to = {"home": tmp_path}
            yield one


@pytest.fixture(params=LOOPS)
def client(request, stand_in):
    with client_on(request.param, **stand_in.to) as client:
        yield client
    gc.collect(0)  # so that what was left open is warned of here


def test_what_a_newer_orchestrator_adds_does_no_harm(client, stand_in):
    finding = {"code": "T1", "level": "note", "message": "M", "where": {"file": "a", "end": 3}}
    value = {"version": "v", "findings": [finding | {"new": 1}], "new": 1}
    stand_in.answer = whole({"ok": True, "value": value, "new": 1})
    known = (Finding("T1", "note", "M", where=Place("a")),)
    assert client.build("a") == Verdict("v", known)

    error = {"code": "T8888", "message": "M", "fix": "F", "findings": [finding], "new": 1}
    stand_in.answer = whole({"ok": False, "error": error}, 409)
    got = failure(client.build, "a")
    assert (got.code, got.message, got.fix, got.findings) == ("T0020", "T8888: M", "F", known)


def test_an_answer_that_is_not_ours_or_is_cut_is_a_tent_error(client, stand_in):
    for answer, code in [
        (whole(b"<h1>Bad gateway</h1>", 502), "T0006"),
        (whole(b"", 413), "T0003"),
        (whole(b"", 308, "Location: /elsewhere"), "T0020"),
        (whole({"error": "Not found"}, 404), "T0020"),
        (whole(b"<h1>\xff</h1>"), "T0020"),
        (whole(b"[" * 100_000), "T0020"),
        (whole([]), "T0020"),
        (whole({"ok": True, "value": {"version": "v"}}), "T0020"),
        (whole({"ok": True, "value": {"version": "v", "findings": "none"}}), "T0020"),
        (whole({"ok": True, "value": None})[:-3], "T0006"),
        (b"SSH-2.0\r\n\r\n", "T0006"),
        (b"", "T0006"),
    ]:
        stand_in.answer, stand_in.heads = answer, []
        assert failure(client.build, "a").code == code, answer[:80]
        assert len(stand_in.heads) == 1, "Nothing is sent twice, and no redirect is followed."


def test_a_cut_download_or_command_never_passes_for_a_whole_one(client, stand_in):
    stand_in.answer = whole(b"x" * 100, 200, "Tent-Left-Out: []")[:-1]
    assert failure(client.export, "a", io.BytesIO()).code == "T0006"
    assert failure(client.read, "a", "index.html").code == "T0006"
    stand_in.answer = whole(b'{"stream": "stdout", "data": ""}\n')
    assert failure(client.box_exec, "a", ["true"], lambda *_: None).code == "T0006"
    for end, code in (b"", "T0006"), (failed_end(TentError(Code.DISK, "Full.", "Fix.")), "T0022"):
        stand_in.answer = STREAM + chunk(b"tar" + end)
        assert failure(client.backup, io.BytesIO()).code == code


def test_a_stream_ends_with_its_failure(client, stand_in):
    behind = {"code": "T7102", "message": "M", "fix": "F"}
    for end, code in (event(behind, b"event: error\n"), "T7102"), (b"", "T0006"):
        stand_in.answer = STREAM + chunk(b":\n\n") + event(EVENT) + end
        with client.events() as events:
            assert next(events).state == "started"
            assert failure(next, events).code == code


def test_leaving_a_streams_block_hangs_up_and_its_own_error_passes(client, stand_in):
    def read_one():
        with client.events() as events:
            raise httpx.ReadError(next(events).state)

    stand_in.answer, stand_in.stays = STREAM + event(EVENT) * 3, True
    with pytest.raises(httpx.ReadError, match="started"):
        read_one()
    assert stand_in.was_left.wait(30)


@pytest.mark.parametrize("loop", LOOPS)
def test_silence_past_the_timeout_is_t0008(loop, stand_in):
    stand_in.stays = True
    with client_on(loop, **stand_in.to, timeout=0.05) as client:
        assert failure(client.ls).code == "T0008"


def test_a_machine_that_has_gone_is_t0006_without_a_timeout(monkeypatch):
    def keepalive_fails(*_):
        raise OSError(errno.ETIMEDOUT, "Connection timed out")

    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(socket.socket, "recv", keepalive_fails)
        with Client(f"http://127.0.0.1:{silent.getsockname()[1]}", key=KEY) as client:
            assert failure(client.ls).code == "T0006"


@pytest.mark.parametrize("loop", ["asyncio", "trio"])
def test_a_cancelled_wait_hangs_up_and_its_stream_says_so(loop, stand_in):
    async def follow():
        async with AsyncClient(**stand_in.to) as client, client.events() as events:
            if loop == "asyncio":
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(anext(events), 0.02)
            else:
                with anyio.move_on_after(0.02):
                    await anext(events)
            with pytest.raises(TentError, match="cancelled"):
                await anext(events)

    stand_in.answer, stand_in.stays = STREAM, True
    anyio.run(follow, backend=loop)
    assert stand_in.was_left.wait(30)


def test_an_argument_that_cannot_be_sent_is_refused_before_anything_is(client, stand_in, tmp_path):
    for call, code in [
        (lambda: client.rm("../boxes"), "T0002"),
        (lambda: client.rm(""), "T0002"),
        (lambda: client.read("a", "../../b/files/secret"), "T0002"),
        (lambda: client.box_stop("../prune"), "T0002"),
        (lambda: client.ls(caller=Caller("")), "T0002"),
        (lambda: client.ls(caller=Caller("a\r\nTent-Roles: staff")), "T0002"),
        (lambda: client.ls(caller=Caller("a", "staff")), "T0002"),
        (lambda: client.rows("a", "\ud800"), "T0002"),
        (lambda: client.rows("a", "x" * 70_000), "T0003"),
        (lambda: client.call("a", "f", {"a": {1}}), "T0002"),
        (lambda: client.create("a", template="react", archive=io.BytesIO()), "T0002"),
        (lambda: client.create("a", from_dir=tmp_path / "none"), "T0001"),
    ]:
        assert failure(call).code == code
    assert stand_in.heads == []
    stand_in.answer = whole({"ok": True, "value": None})
    client.call("a", "f", {"on": date(2026, 1, 2)})
    assert json.loads(stand_in.body)["input"] == {"on": "2026-01-02"}


@pytest.mark.parametrize("loop", LOOPS)
def test_nobody_there_is_t0006_with_the_address(loop, tmp_path):
    with socket.socket() as unheard, socket.socket(socket.AF_UNIX) as stale:
        unheard.bind(("127.0.0.1", 0))
        stale.bind(str(tmp_path / "tentbox.sock"))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        for to in {"url": url}, {"home": tmp_path}, {"home": tmp_path / "none"}:
            with client_on(loop, **to) as client:
                error = failure(client.ls)
            assert (error.code, str(*to.values()) in error.message) == ("T0006", True)


@pytest.mark.parametrize("loop", LOOPS)
def test_a_wrong_key_is_t3102_even_while_a_large_file_is_being_sent(loop, boxless):
    with client_on(loop, boxless.url, key=KEY.upper()) as client:
        assert failure(client.ls).code == "T3102"
        assert failure(client.unpack, "a", io.BytesIO(bytes(30_000_000))).code == "T3102"


@pytest.mark.parametrize("loop", LOOPS)
def test_a_certificate_is_checked_before_the_key_is_sent(loop, tmp_path, monkeypatch):
    certificate, stand_in = make_certificate(tmp_path, "localhost"), StandIn()
    stand_in.answer = whole({"ok": True, "value": []})
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    with stand_in.serving(ThreadingTCPServer, ("127.0.0.1", 0), tls) as (_, port):
        to = {"url": f"https://localhost:{port}/under/", "key": KEY}
        with client_on(loop, **to) as client:
            assert "certificate" in failure(client.ls).message
        assert stand_in.heads == []
        with client_on(loop, **to, verify=ssl.create_default_context(cafile=certificate)) as client:
            assert client.ls() == []
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with client_on(loop, **to) as client:
            assert client.ls() == []
    assert stand_in.heads[0][0].startswith(b"GET /under/v1/workspaces ")


@pytest.mark.parametrize("loop", LOOPS)
def test_a_client_may_come_before_its_orchestrator_and_outlast_it(loop, tmp_path):
    stand_in, home = StandIn(), tmp_path / "home"
    stand_in.answer = whole({"ok": True, "value": []})
    with client_on(loop, home=home) as client:
        for _ in range(2):
            assert failure(client.ls).code == "T0006"
            home.mkdir()
            with stand_in.serving(ThreadingUnixStreamServer, str(home / "tentbox.sock")):
                assert client.ls() == []
            shutil.rmtree(home)


def test_open_streams_hold_up_no_other_call(boxless):
    with (
        client_on("asyncio", boxless.url, key=KEY, timeout=60) as client,
        contextlib.ExitStack() as stack,
    ):
        for _ in range(101):  # httpx's own limit is 100
            stack.enter_context(client.events())
        assert client.ls() == []


def test_a_url_and_a_key_work_as_people_give_them_and_the_key_is_never_shown(boxless, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", boxless.url.replace("http", "nonsense"))
    for url in (f"{boxless.url}/", f"{boxless.url}/v1", f" {boxless.url.upper()}/v1/\r\n"):
        with Client(url, key=f"\ufeff{KEY}\r\n") as client:
            assert client.status().api == boxless.url
            assert KEY not in repr(client)
    for options in [
        {"url": KEY},
        {"url": ""},
        {"url": "localhost:8401"},
        {"url": boxless.home},
        {"url": "http://localhost:99999"},
        {"url": f"http://me:{KEY}@localhost"},
        {"url": f"{boxless.url}?key={KEY}"},
        {"url": boxless.url, "home": boxless.home},
        {"url": boxless.url, "key": f"{KEY}\nmore"},
        {"url": boxless.url, "key": ""},
        {"key": KEY},
    ]:
        error = failure(Client, **options)
        assert (error.code, KEY in error.message + error.fix) == ("T0002", False), options


def test_a_product_that_uses_a_client_loads_no_orchestrator():
    code = "import sys; from orchestrator import AsyncClient, Client, Info; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "httpx" in loaded
    assert {"docker", "pydantic", "trio", "orchestrator.workspaces"}.isdisjoint(loaded)
