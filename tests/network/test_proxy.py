"""The proxy's guards, with the test playing both the box and the host on real sockets."""

import contextlib
import json
import os
import resource
import socket
import threading
from pathlib import Path

import pytest
import trio
import trio.testing

from orchestrator.base.config import BoxLimits
from orchestrator.base.config_types import Listen
from orchestrator.base.counts import Stopwatch
from orchestrator.base.logs import Log
from orchestrator.base.quantities import KB, MB
from orchestrator.base.sockets import listen_tcp
from orchestrator.base.tasks import open_nursery
from orchestrator.boxes.box import Box
from orchestrator.boxes.link import BrokenLinkError
from orchestrator.boxes.network import caller, complaints, proxy
from orchestrator.boxes.runtime import BoxSpec, Kind
from orchestrator.boxes.tenant import Tenant


class Rig:
    def __init__(self, stack, host, kind):
        self.host = host
        self.address = f"127.0.0.1:{host.socket.getsockname()[1]}"
        self.entries = (self.address,)
        times = Stopwatch(), Stopwatch()
        self.tenant = Tenant(
            "w", None, False, Log(), *times, lambda: self.entries, "w.door.test".__eq__
        )
        self.box = Box(BoxSpec("b", kind, BoxLimits(), Path()), None, lambda _: None, lambda: None)
        self._stack = stack
        self._dialled, self._accepted = trio.open_memory_channel(10_000)

    @property
    def log(self):
        return [line.text for line in self.tenant.log.lines()]

    async def accept(self):
        return await self._accepted.receive()

    async def dial(self, wanted):
        ours, theirs = trio.socket.socketpair()
        self._dialled.send_nowait(trio.SocketStream(ours))
        stream = trio.SocketStream(self._stack.enter_context(theirs))
        await stream.send_all(b"reach " + wanted.encode(errors="surrogateescape") + b"\n")
        return stream

    async def refusal(self, wanted):
        async with await self.dial(wanted) as stream:
            return json.loads(await stream.receive_some())["message"]

    async def connect(self, wanted=None):
        """The box's end and the host's."""
        stream = await self.dial(wanted or self.address)
        assert await stream.receive_some(3) == b"{}\n"
        far = await self.host.accept()
        self._stack.enter_context(far.socket)
        return stream, far


@contextlib.asynccontextmanager
async def rigged(kind=Kind.ROOM, *, warm=False):
    (host,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    with host.socket, contextlib.ExitStack() as stack:
        rig = Rig(stack, host, kind)
        if not warm:
            rig.box.assign(rig.tenant, None)
        async with open_nursery() as nursery:
            nursery.start_soon(rig.box.link.run, rig)
            yield rig


@pytest.fixture(autouse=True)
def resolver(monkeypatch):
    """Every name is 127.0.0.2 and 127.0.0.1. One that starts with "slow" hangs."""
    real, over, asked = socket.getaddrinfo, threading.Event(), []

    def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
        if flags & socket.AI_NUMERICHOST:
            return real(host, port, family, type, proto, flags)
        asked.append(host)
        if host.startswith(b"slow"):
            over.wait()
        return [*real("127.0.0.2", port, type=type), *real("127.0.0.1", port, type=type)]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    yield asked
    over.set()


async def all_of(stream):
    return b"".join([chunk async for chunk in stream])


@pytest.mark.parametrize(
    ("kind", "warm"), [(Kind.BUILD, False), (Kind.PACKAGE, False), (Kind.ROOM, True)]
)
async def test_only_a_workspaces_room_or_browser_box_may_ask(kind, warm):
    with pytest.raises(BrokenLinkError):  # noqa: PT012
        async with rigged(kind, warm=warm) as rig:
            await rig.dial(rig.address)
            await trio.sleep_forever()


async def test_an_opening_line_past_its_limit_breaks_the_link():
    with pytest.raises(BrokenLinkError):  # noqa: PT012
        async with rigged() as rig:
            await rig.dial("a" * KB + ":80")
            await trio.sleep_forever()


async def test_what_is_no_host_and_port_is_refused_and_logged_harmlessly(resolver):
    async with rigged() as rig:
        rig.entries = ("*:*",)
        for wanted in (
            "",
            "a",
            "a:0",
            "a:99999",
            "a b:80",
            "\x1b[2J\0:80",
            "\udcff:80",
            "ü:80",
            "*:80",
        ):
            assert (await rig.refusal(wanted)).startswith("T0002: ")
        assert all(line.isprintable() for line in rig.log)
        assert resolver == []


async def test_each_half_closes_by_itself_and_a_connection_is_no_use_of_the_box():
    async with rigged() as rig:
        near, far = await rig.connect()
        assert not any(one.in_use for one in (rig.box.usage, rig.tenant.usage, rig.box.unpaused))
        await near.send_all(b"question")
        await near.send_eof()
        assert await all_of(far) == b"question"
        await far.send_all(b"answer")
        await far.send_eof()
        assert await all_of(near) == b"answer"


@pytest.mark.parametrize("listed", ["127.0.0.1", "127.0.0.0/8"])
async def test_a_name_is_resolved_once_and_an_allowed_address_that_answers_is_used(
    resolver, listed
):
    async with rigged() as rig:
        port = rig.address.partition(":")[2]
        rig.entries = ("two.test:*", f"{listed}:{port}")
        with socket.socket() as first:
            first.bind(("127.0.0.2", int(port)))
            if listed == "127.0.0.1":
                first.listen()  # It would win, if it were called.
            await rig.connect(f"two.test:{port}")
        assert resolver == [b"two.test"]


async def test_neither_the_doors_port_nor_its_names_can_be_allowed(resolver):
    async with rigged() as rig, await listen_tcp(Listen("127.0.0.1", 0)) as door:
        port = door.socket.getsockname()[1]
        rig.entries = ("*:*", "localhost:*", f"127.0.0.1:{port}")
        for host in ("127.0.0.1", "0x7f.1", "::ffff:127.0.0.1", "LOCALHOST.", "a.localhost", "a.b"):
            assert "Tentbox's own door" in await rig.refusal(f"{host}:{port}")
        assert "Tentbox's own door" in await rig.refusal(f"W.door.test.:{rig.address[10:]}")
        assert resolver == [b"a.b"]


@pytest.mark.parametrize("sender", [0, 1])
async def test_no_byte_passes_once_the_entry_is_gone(sender):
    async with rigged() as rig:
        ends = await rig.connect()
        rig.entries = (*rig.entries, "another.test")
        await ends[sender].send_all(b"kept")
        assert await ends[1 - sender].receive_some() == b"kept"
        rig.entries = ("another.test",)
        await ends[sender].send_all(b"late")
        assert [await all_of(end) for end in ends] == [b"", b""]
        assert f"T0026: {rig.address} is not an allowed host" in rig.log[0]


async def test_connections_past_the_limit_are_refused_and_none_outlives_the_box(monkeypatch):
    monkeypatch.setattr(proxy, "DESCRIPTORS_FOR_EACH_CONNECTION", 1)
    before = len(os.listdir("/proc/self/fd"))
    async with rigged() as rig:
        pairs = [await rig.connect() for _ in range(proxy.MAX_CONNECTIONS)]
        assert "T7102: A box may have 256 connections" in await rig.refusal(rig.address)
        for end in pairs.pop():
            await end.aclose()
        await trio.testing.wait_all_tasks_blocked(0.05)
        await rig.connect()
    assert len(os.listdir("/proc/self/fd")) <= before


async def test_all_boxes_together_leave_the_door_its_descriptors(monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (40, 40))
    async with rigged() as one:
        async with rigged() as other:
            await one.connect()
            await other.connect()
            assert "T7102: The boxes have all" in await one.refusal(one.address)
        await one.connect()


async def test_one_box_leaves_connections_for_the_others(monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (100, 100))
    async with rigged() as greedy, rigged() as other:
        for _ in range(3):
            await greedy.connect()
        assert "T7102: The boxes have all" in await greedy.refusal(greedy.address)
        await other.connect()


async def test_new_connections_have_a_rate(mock_clock, monkeypatch):
    monkeypatch.setattr(proxy, "CALLS_IN_A_BURST", 4.5)
    async with rigged() as rig:
        for _ in range(4):
            await rig.connect()
        assert "T0026" in await rig.refusal("refused.test:80")
        assert "T7102: A box may open 100 connections a second" in await rig.refusal(rig.address)
        mock_clock.jump(0.01)
        await rig.connect()


async def sent_until_blocked(stream, most):
    sent = 0

    async def send():
        nonlocal sent
        while sent < most:
            sent += await stream.socket.send(bytes(64 * KB))

    async with open_nursery() as nursery:
        nursery.start_soon(send)
        await trio.testing.wait_all_tasks_blocked(0.1)
    return sent


@pytest.mark.parametrize("sender", [0, 1])
async def test_a_reader_that_stalls_stops_its_sender(sender):
    async with rigged() as rig:
        ends = await rig.connect()
        sent = await sent_until_blocked(ends[sender], 200 * MB)
        assert sent < 40 * MB  # which the kernel's buffers hold
        await ends[sender].send_eof()
        assert len(await all_of(ends[1 - sender])) == sent


async def test_bytes_have_a_rate(mock_clock, monkeypatch):
    monkeypatch.setattr(proxy, "BYTES_IN_A_BURST", 10)
    async with rigged() as rig:
        near, far = await rig.connect()
        await near.send_all(b"past the burst")
        await trio.testing.wait_all_tasks_blocked(0.05)
        assert not far.socket.is_readable()
        mock_clock.jump(0.01)
        assert await far.receive_some() == b"past the burst"


async def test_a_host_that_never_hangs_up_is_let_go_after_the_box_has(mock_clock):
    async with rigged() as rig:
        near, far = await rig.connect()
        await near.send_eof()
        assert await all_of(far) == b""
        for _ in range(2):
            await trio.testing.wait_all_tasks_blocked()
            mock_clock.jump(proxy.LINGER - 1)
            await far.send_all(b"more")
            assert await near.receive_some() == b"more"
        mock_clock.jump(proxy.LINGER)
        assert await all_of(near) == b""


async def test_look_ups_that_hang_end_in_time_and_hold_up_nobody_else(mock_clock, resolver):
    async with rigged() as rig, rigged() as other:
        rig.entries = ("*.test",)
        waiting = [await rig.dial(f"slow{n}.test:80") for n in range(100)]
        await trio.testing.wait_all_tasks_blocked(0.05)
        assert len(resolver) <= caller.LOOK_UPS_EACH
        assert trio.to_thread.current_default_thread_limiter().borrowed_tokens == 0
        other.entries += ("quick.test:*",)
        await other.connect(other.address.replace("127.0.0.1", "quick.test"))
        mock_clock.jump(caller.CONNECT_TIMEOUT)
        for stream in waiting:
            assert json.loads(await stream.receive_some())["errno"] == "ETIMEDOUT"
        await rig.dial("slow-once-more.test:80")
        await trio.testing.wait_all_tasks_blocked(0.05)
        assert len([name for name in resolver if name.startswith(b"slow")]) == caller.LOOK_UPS_EACH


async def test_a_loop_over_many_hosts_cannot_flood_the_log(mock_clock, resolver):
    async with rigged() as rig:
        for n in range(200):
            assert f"host{n // 2}.test:443 is not" in await rig.refusal(f"host{n // 2}.test:443")
        assert len(set(rig.log)) == len(rig.log) == complaints.MAX_IN_A_PERIOD + 1
        assert rig.log[-1] == "More calls from the room failed, and are left out for a minute."
        mock_clock.jump(complaints.PERIOD)
        await rig.refusal("host0.test:443")
        assert rig.log[-1] == rig.log[0]
        assert resolver == []
