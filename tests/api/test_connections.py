"""Clients that are slow, or many."""

import contextlib
import select
import socket
from urllib.parse import urlsplit

import psutil
import pytest

from orchestrator.api.loads import MAX_DOWNLOADS
from tests.support.api import KEYS, api_url, over_tcp, refusal
from tests.support.orchestrator import PATIENCE, Orchestrator, eventually

CONFIG = f"""
boxes.runtime = "none"
[api]
listen = "127.0.0.1:0"
keys.product.key = "{KEYS["product"]}"
"""
KEYED = f"HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {KEYS['product']}\r\n"


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    home = tmp_path_factory.mktemp("impatient") / "home"
    with Orchestrator(home, config=CONFIG + 'timeout = "1.5s"') as one:
        yield one


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    home = tmp_path_factory.mktemp("narrow") / "home"
    with Orchestrator(home, config=CONFIG + "connections = 3") as one:
        yield one


def sending(orchestrator, text):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(PATIENCE)
    connection.connect(("127.0.0.1", urlsplit(api_url(orchestrator)).port))
    connection.sendall(text.encode())
    return connection


def all_of(connection):
    """Returns only once the other end has closed it."""
    heard = b""
    with connection, contextlib.suppress(ConnectionResetError):
        while more := connection.recv(1 << 16):
            heard += more
    return heard


HEARD_AFTER = {
    "": b"",
    "GET /v1/status HTTP/1.1\r\nhost": b"",
    "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n": b"",
    "PUT /v1/workspaces/a HTTP/1.1\r\nhost: a\r\ncontent-length: 9\r\n\r\n": b"T3102",
    f"PUT /v1/workspaces/a {KEYED}content-length: 9\r\n\r\nhalf": b"T0008",
    f"POST /v1/workspaces {KEYED}content-length: 9\r\n\r\n{{": b"T0008",
    f"PUT /v1/workspaces/a {KEYED}content-length: 9000000000\r\n\r\n": b"T0003",
}


def test_a_client_that_stops_sending_is_let_go(impatient):
    with contextlib.ExitStack() as stack:
        stalled = {sent: stack.enter_context(sending(impatient, sent)) for sent in HEARD_AFTER}
        for sent, connection in stalled.items():
            assert HEARD_AFTER[sent] in all_of(connection), sent
    assert not (impatient.home / "a").exists()


def test_a_client_that_stops_reading_is_let_go_and_a_quiet_stream_is_not(impatient):
    with sending(impatient, f"GET /v1/events {KEYED}\r\n") as quiet:
        assert b"text/event-stream" in quiet.recv(4096)
        with sending(impatient, f"GET /v1/openapi.json {KEYED}\r\n" * 300) as deaf:

            def is_reset():
                return deaf.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)

            deaf.recv(1)
            deaf.sendall(b"unread, so that closing is a reset")
            eventually(is_reset)
        quiet.setblocking(False)
        with pytest.raises(BlockingIOError):
            quiet.recv(1)


def test_a_connection_that_its_client_has_closed_holds_no_descriptor(narrow):
    process = psutil.Process(narrow.process.pid)
    before = process.num_fds()
    for _ in range(30):
        assert narrow.api("GET", "/status").is_success
    eventually(lambda: process.num_fds() < before + 10, seconds=20)


def test_connections_without_a_key_keep_nobody_out_and_busy_ones_are_a_429(narrow):
    with contextlib.ExitStack() as stack, over_tcp(api_url(narrow)) as product:
        for _ in range(20):
            stack.enter_context(sending(narrow, "GET /"))
        assert product.get("/v1/status").is_success
        streams = []
        for _ in range(3):
            streams.append(stack.enter_context(sending(narrow, f"GET /v1/events {KEYED}\r\n")))
            assert b"text/event-stream" in streams[-1].recv(4096)
        assert refusal(product.get("/v1/status")) == (429, "T7102")
        assert narrow.api("GET", "/status").is_success
        streams[0].close()
        eventually(lambda: product.get("/v1/status").is_success)


def test_a_caller_who_reads_nothing_ties_up_only_a_few_files(keyed):
    assert keyed.api("POST", "/workspaces", json={"id": "large", "owner": "cy"}).is_success
    keyed.workspace("large").save({"index.html": "", "large.bin": bytes(16 << 20)})

    def asking(path):
        head = f"GET /v1/workspaces/large/{path} {KEYED}tent-caller: cy\r\n\r\n"
        return stack.enter_context(sending(keyed, head))

    with contextlib.ExitStack() as stack, over_tcp(api_url(keyed)) as product:
        deaf = [asking(path) for path in ("export", "files/large.bin") * (MAX_DOWNLOADS // 2)]
        assert all(b"200" in one.recv(20) for one in deaf)
        waiting = asking("files/index.html")
        assert b"200" in asking("files").recv(20)
        assert product.get("/v1/workspaces/large/export").is_success
        assert not select.select([waiting], [], [], 0)[0]
        deaf[0].close()
        assert b"200" in waiting.recv(20)


def test_a_body_that_nobody_reads_does_not_hold_its_connection(narrow):
    with over_tcp(api_url(narrow)) as product:
        eventually(lambda: product.get("/v1/status").is_success)  # once earlier streams have ended
        for _ in range(4):
            unread = product.put("/v1/workspaces/nobodys/files", content=bytes(20 << 20))
            assert refusal(unread) == (404, "T0001")
