"""The door under long, slow and broken traffic, with its process measured from outside."""

import contextlib
import random
import select
import socket
import threading
import time
import zlib

import psutil
import pytest

from tests.support.door_site import sha256, site_files
from tests.support.orchestrator import Orchestrator, eventually
from tests.support.raw_visitors import Visitors, answer_on, read_until, ready, reset, response_on

MB = 1024 * 1024
BETWEEN_STALLS = 64 * MB
STALL = 0.2
"""For how long nothing must move before a stream counts as held up, in seconds."""

UPGRADE = (
    "Connection: Upgrade",
    "Upgrade: websocket",
    "Sec-WebSocket-Version: 13",
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
)


@pytest.fixture(scope="module")
def measured(images, tmp_path_factory):
    """An orchestrator that does nothing else."""
    home = tmp_path_factory.mktemp("measured") / "home"
    with Orchestrator(home, config='pause_after = "10m"\nboxes.warm = 0') as orchestrator:
        yield orchestrator


@pytest.fixture(scope="module")
def site(measured, images, tmp_path_factory):
    workspace = measured.create(site_files(images, tmp_path_factory))
    assert workspace.get("/state").status_code == 200, workspace.findings
    return workspace


@pytest.fixture
def process(measured):
    return psutil.Process(measured.process.pid)


@pytest.fixture
def visitors(site):
    with Visitors(site) as visitors:
        yield visitors


def state(site):
    return site.get("/state").json()


@contextlib.contextmanager
def memory_grows_by_less_than(limit, process):
    samples, over = [process.memory_info().rss], threading.Event()

    def sample():
        while not over.wait(0.005):
            samples.append(process.memory_info().rss)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield
    finally:
        over.set()
        sampler.join()
    assert max(samples) - samples[0] < limit


def stall_until_the_room_can_send_no_more(site):
    sent = [None]

    def is_stuck():
        sent.append(state(site)["download"]["sent"])
        return sent[-1] == sent[-2]

    eventually(is_stuck, pause=STALL)


# These come first: memory that a crowd has used and freed would hide as much growth.
@pytest.mark.parametrize("framing", ["sized", "chunked"])
@pytest.mark.parametrize("size", [128 * MB, pytest.param(1024 * MB, marks=pytest.mark.slow)])
def test_a_download_to_a_reader_that_stalls_takes_under_20_mb(
    site, process, visitors, size, framing
):
    crc = 0
    with (
        memory_grows_by_less_than(20 * MB, process),
        response_on(visitors.ask(f"GET /download?size={size}&{framing}")) as response,
    ):
        for _ in range(size // BETWEEN_STALLS):
            stall_until_the_room_can_send_no_more(site)
            for _ in range(BETWEEN_STALLS // MB):
                crc = zlib.crc32(response.read(MB), crc)
        assert response.read() == b""
    assert state(site)["download"] == {"sent": size, "crc": crc}


def test_an_upload_of_100_mb_to_a_room_that_stalls_takes_under_20_mb(site, process, visitors):
    upload = random.Random(0).randbytes(100 * MB)
    gates = [f"/open?gate=sink-{n}" for n in range(3)]
    with memory_grows_by_less_than(20 * MB, process):
        request = f"PUT /sink?gate=sink&every={35 * MB}"
        connection, left = visitors.ask(request, f"Content-Length: {100 * MB}"), memoryview(upload)
        while left:
            if gates and not ready([connection], select.POLLOUT, STALL):
                site.get(gates.pop(0))
            else:
                left = left[connection.send(left[:MB]) :]
        for gate in gates:
            site.get(gate)
        assert answer_on(connection) == {"size": len(upload), "crc": zlib.crc32(upload)}


@pytest.mark.parametrize("count", [200, pytest.param(1000, marks=pytest.mark.slow)])
def test_aborted_streams_leave_no_descriptor_open(site, process, visitors, count):
    before = process.num_fds()
    for abort in (socket.socket.close, reset) * (count // 200):
        events = [visitors.ask("GET /events") for _ in range(34)]
        sockets = [visitors.ask("GET /", *UPGRADE) for _ in range(33)]
        uploads = [visitors.ask("PUT /echo", "Content-Length: 9", body=b"half") for _ in range(33)]
        for connection in events:
            read_until(connection, b"data: hello\n\n")
        for connection in sockets:
            read_until(connection, b'"}')
        eventually(lambda: state(site)["open"] == {"events": 34, "sockets": 33, "echoes": 33})
        assert process.num_fds() > before + 100
        for connection in events + sockets + uploads:
            abort(connection)
        eventually(lambda: not any(state(site)["open"].values()))
    eventually(lambda: process.num_fds() <= before, seconds=20)


def test_a_request_is_answered_beside_2000_idle_and_slow_connections(site, visitors):
    post = visitors.head("POST /echo", "Content-Length: 3")
    trickling = [visitors.connect(post + b"a") for _ in range(600)]
    eventually(lambda: state(site)["open"]["echoes"] == len(trickling))
    silent = [visitors.connect() for _ in range(700)]
    half_a_head = [visitors.connect(post[:30]) for _ in range(700)]
    for connection in trickling:
        connection.sendall(b"b")

    assert site.get("/echo", method="POST", content="hi").json()["sha256"] == sha256(b"hi")
    assert "<form" in site.get("/", navigate=True).text

    assert not ready(silent + half_a_head + trickling, select.POLLIN), "The door let some go."
    for kind, rest in (
        (silent, post + b"abc"),
        (half_a_head, post[30:] + b"abc"),
        (trickling, b"c"),
    ):
        for connection in (kind[0], kind[-1]):
            connection.sendall(rest)
            assert answer_on(connection)["sha256"] == sha256(b"abc")


def post(visitors, query):
    return visitors.ask(f"POST /echo?{query}", "Content-Length: 2", body=b"hi")


def test_posts_around_the_keep_alive_times_are_each_delivered_once(site, visitors):
    """The pool is filled at one moment. The room holds every later POST unanswered, so each finds
    only connections that have been idle since then, and one wait tries all the spacings.
    """
    # The door keeps a connection for 3 s. Node says that it does for 5, and would close it at 6.
    spacings = [0] + [edge + step * 0.004 for edge in (3, 5, 6) for step in range(-9, 10)]
    filling = [post(visitors, "gate=filled") for _ in spacings]
    eventually(lambda: state(site)["open"]["echoes"] == len(filling))
    site.get("/open?gate=filled")
    idle_since = time.monotonic()
    for connection in filling:
        answer_on(connection)

    notes, posts = [f"after-{spacing:.3f}" for spacing in spacings], []
    for spacing, note in zip(spacings, notes, strict=True):
        time.sleep(max(0, idle_since + spacing - time.monotonic()))
        posts.append(post(visitors, f"gate=spaced&note={note}"))
    site.get("/open?gate=spaced")

    reused = [answer_on(connection)["reused"] for connection in posts]
    assert sorted(note for note in state(site)["deliveries"] if note.startswith("after")) == notes
    assert (reused[0], reused[-1]) == (True, False), "The spacings lie on one side of the pool's."


def test_a_post_that_the_room_drops_on_a_pooled_connection_is_not_sent_again(site, visitors):
    answer_on(post(visitors, ""))
    with response_on(post(visitors, "note=dropped&drop")) as response:
        assert response.status == 502
    assert state(site)["deliveries"].count("dropped") == 1
