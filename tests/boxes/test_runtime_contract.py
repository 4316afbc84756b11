"""What every runtime must do."""

import contextlib
import os
import re
import secrets

import psutil
import pytest
import trio

from orchestrator import Code, TentError
from orchestrator.base.config import BoxLimits, Config
from orchestrator.base.sockets import listen_unix
from orchestrator.boxes.docker.runtime import open_docker
from orchestrator.boxes.kubernetes.runtime import open_kubernetes
from orchestrator.boxes.local.runtime import open_local
from orchestrator.boxes.runtime import BoxSpec, Kind, Stats
from tests.support.compose import docker_socket
from tests.support.docker_proxy import docker_proxy
from tests.support.host_node import host_path, processes_in  # noqa: F401
from tests.support.on_kubernetes import box_pods, settings_for
from tests.support.orchestrator import containers_of, eventually, remove_containers_of

ON_KUBERNETES = pytest.param("kubernetes", marks=pytest.mark.kubernetes)
that_pause = pytest.mark.parametrize("open_runtime", ["docker", "local"], indirect=True)


@pytest.fixture(params=["docker", "local", ON_KUBERNETES])
def open_runtime(request, images, tmp_path, monkeypatch):
    if request.param == "docker":
        yield lambda home="home": open_docker(tmp_path / home, None, print)
    elif request.param == "local":
        monkeypatch.setenv("PATH", request.getfixturevalue("host_path"))
        yield lambda home="home": open_local(tmp_path / home, print)
    else:
        cluster = request.getfixturevalue("cluster")

        def open_on_the_cluster(home="home"):
            config = Config(kubernetes=settings_for(cluster))
            return open_kubernetes(tmp_path / home, config, print)

        with cluster.enforcing():
            yield open_on_the_cluster
        assert not box_pods(cluster)
    assert not remove_containers_of(tmp_path / "home")
    assert not processes_in(tmp_path)


def spec_in(runtime, folder="."):
    box = secrets.token_hex(6)
    spec = BoxSpec(box, Kind.ROOM, BoxLimits(), runtime.folder / folder / box)
    spec.given.mkdir(parents=True)
    return spec


@contextlib.asynccontextmanager
async def started(runtime, folder="."):
    await runtime.prepare(Kind.ROOM)
    container = await runtime.start(spec_in(runtime, folder))
    try:
        async with await container.accept() as control:
            assert await control.receive_some() == b"control\n"
            yield container, control
    finally:
        await container.remove()


async def pause_if_it_can(box):
    if box.can_pause:
        await box.pause()


async def ignore(stream, data):
    pass


async def leave_a_daemon(box):
    """One that shares nothing with the box: no parent, session or environment."""
    seconds = f"600.{secrets.randbelow(10**9)}"
    script = f"env -i setsid sleep {seconds} >/dev/null 2>&1 &"
    assert await box.exec(["sh", "-c", script], ignore) == 0

    def find():
        everything = psutil.process_iter(["cmdline"])
        return [one for one in everything if one.info["cmdline"] == ["sleep", seconds]]

    return eventually(find)[0]


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_a_box_dials_its_link_and_ends_when_that_closes(open_runtime):
    # Deeper than a socket's address can be long.
    async with open_runtime() as runtime, started(runtime, "d" * 120) as (box, link):
        await link.aclose()
        ended = await box.wait(ignore)
    assert (ended.code, ended.out_of_memory) == (0, False)


async def test_a_container_reaches_a_socket_that_was_made_anew(images, tmp_path):
    dial = "require('net').connect('/box/link/link.sock').end('anew').unref()"
    async with (
        open_docker(tmp_path / "home", None, print) as runtime,
        started(runtime) as (box, _),
        listen_unix(next(runtime.folder.glob("*/link/link.sock")), 0o666) as anew,
    ):
        assert await box.exec(["node", "-e", dial], ignore) == 0
        async with await anew.accept() as connection:
            assert await connection.receive_some() == b"anew"


async def test_a_container_has_a_network_of_its_own_with_only_a_loopback(images, tmp_path):
    script = """
    const server = net.createServer().listen(0, 'localhost', () =>
      net.connect(server.address().port, 'localhost', () => {
        console.log(fs.readlinkSync('/proc/self/ns/net'), ...Object.keys(os.networkInterfaces()))
        process.exit()
      }))"""
    printed = bytearray()

    async def collect(stream, data):
        printed.extend(data)

    async with (
        open_docker(tmp_path / "home", None, print) as runtime,
        started(runtime) as (one, _),
        started(runtime) as (two, _),
    ):
        for box in (one, two):
            assert await box.exec(["node", "-e", script], collect) == 0, printed
    first, second = (line.split() for line in printed.decode().splitlines())
    assert first[1:] == second[1:] == ["lo"]
    assert len({first[0], second[0], os.readlink("/proc/self/ns/net")}) == 3


@pytest.mark.parametrize(("chosen", "default"), [("runsc", "runc"), (None, "runsc")])
async def test_docker_sets_up_the_loopback_for_any_runtime_but_runc(
    images, tmp_path, monkeypatch, chosen, default
):
    asked = []
    info = {"DefaultRuntime": default}
    with docker_proxy(docker_socket(), create=asked.append, info=info) as address:
        monkeypatch.setenv("DOCKER_HOST", address)
        async with open_docker(tmp_path / "home", chosen, print) as runtime:
            with contextlib.suppress(TentError):  # Few daemons have it.
                await (await runtime.start(spec_in(runtime))).remove()
    (config,) = asked
    assert (config["HostConfig"]["Runtime"], config["NetworkDisabled"]) == ("runsc", False)
    assert config["HostConfig"]["NetworkMode"] == "none"


async def test_exec_gives_each_stream_and_the_exit_code(open_runtime):
    printed = {"stdout": b"", "stderr": b""}

    async def collect(stream, data):
        printed[stream] += data

    async with open_runtime() as runtime, started(runtime) as (box, _):
        script = "head -c 300000 /dev/zero; echo oops >&2; exit 7"
        assert await box.exec(["sh", "-c", script], collect) == 7
    assert printed == {"stdout": bytes(300_000), "stderr": b"oops\n"}


async def test_a_box_has_its_limits_and_none_of_our_environment(open_runtime, monkeypatch):
    monkeypatch.setenv("OUR_SECRET", "kept")
    printed = bytearray()

    async def collect(stream, data):
        printed.extend(data)

    async with open_runtime() as runtime, started(runtime) as (box, _):
        script = 'echo "${OUR_SECRET-unset}" $(ulimit -n) $(ulimit -f); touch "$HOME/mine"'
        assert await box.exec(["sh", "-c", script], collect) == 0
        assert await box.exec(["no-such-program"], ignore) == 127
    limits = BoxLimits()
    assert printed.decode().split() == ["unset", str(limits.open_files), str(limits.disk // 512)]


@that_pause
async def test_a_paused_box_answers_only_once_resumed(open_runtime):
    async with open_runtime() as runtime, started(runtime) as (box, link):
        await box.pause()
        await link.send_all(b'{"id": 1, "op": "ping"}\n')
        with trio.move_on_after(0.3) as silence:
            await link.receive_some()
        assert silence.cancelled_caught
        await box.resume()
        assert b'"id":1' in await link.receive_some()


async def test_a_paused_box_can_be_killed_and_removed_twice(open_runtime):
    async with open_runtime() as runtime, started(runtime) as (box, _):
        await pause_if_it_can(box)
        await box.kill()
        assert (await box.wait(ignore)).code == 137
        await box.remove()
        assert await runtime.list() == []


async def test_a_runtime_lists_only_its_own_homes_boxes(open_runtime):
    async with (
        open_runtime() as runtime,
        open_runtime("other") as other,
        started(runtime) as (box, _),
    ):
        assert [listed.id for listed in await runtime.list()] == [box.id]
        assert await other.list() == []
        assert re.fullmatch("[0-9a-f]{64}", box.id)


async def test_stats_count_all_that_runs_until_it_has_ended(open_runtime):
    holding = trio.Event()

    async def notice(stream, data):
        holding.set()

    hold = "held = Buffer.alloc(80e6, 1); console.log('held'); setInterval(() => {}, 1000)"
    async with open_runtime() as runtime, started(runtime) as (box, _):
        alone = await box.stats()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(box.exec, ["node", "--eval", hold], notice)
            await holding.wait()
            nursery.cancel_scope.cancel()  # which does not end the command
        running = await box.stats()
        await pause_if_it_can(box)
        paused = await box.stats()
        await box.kill()
        await box.wait(ignore)
        assert await box.stats() == Stats(0, 0, 0)
    assert min(alone.memory, alone.cpu_seconds, alone.pids) > 0
    for both in (running, paused):
        assert 70e6 < both.memory - alone.memory < 160e6
        assert both.cpu_seconds > alone.cpu_seconds
        assert both.pids > alone.pids


@that_pause
async def test_a_pause_holds_a_commands_detached_children_too(open_runtime):
    async with open_runtime() as runtime, started(runtime) as (box, _):
        daemon = await leave_a_daemon(box)
        spin = "setsid sh -c 'while :; do :; done' >/dev/null 2>&1 &"
        await box.exec(["sh", "-c", spin], ignore)
        await box.pause()
        await trio.sleep(0.05)  # a signal takes a moment to arrive
        before = await box.stats()
        await trio.sleep(0.2)
        assert (await box.stats()).cpu_seconds == before.cpu_seconds
        await box.resume()
        while (await box.stats()).cpu_seconds == before.cpu_seconds:  # noqa: ASYNC110
            await trio.sleep(0.01)
        assert not has_ended(daemon)


async def test_remove_ends_a_commands_children(open_runtime):
    async with open_runtime() as runtime, started(runtime) as (box, _):
        daemon = await leave_a_daemon(box)
        await box.remove()
        assert has_ended(daemon)


async def test_the_end_of_a_boxs_program_ends_all_else_in_it(open_runtime):
    async with open_runtime() as runtime, started(runtime) as (box, link):
        daemon = await leave_a_daemon(box)
        await link.aclose()
        await box.wait(ignore)
        assert has_ended(daemon)
        with pytest.raises(TentError):
            await box.exec(["true"], ignore)


async def test_what_an_earlier_runtime_left_is_found_and_removed(open_runtime):
    async with (
        open_runtime() as earlier,
        started(earlier) as (left, _),
        started(earlier) as (kept, link),
        open_runtime() as later,
    ):
        daemon = await leave_a_daemon(left)
        await pause_if_it_can(left)
        listed = {one.id: one for one in await later.list()}
        assert listed.keys() == {left.id, kept.id}
        await later.remove(left.id)
        await later.remove(left.id)
        assert has_ended(daemon)
        assert await later.list() == [listed[kept.id]]
        await link.send_all(b'{"id": 1, "op": "ping"}\n')
        assert b'"id":1' in await link.receive_some()


@pytest.mark.parametrize("seconds", [0.002, 0.03, 0.1])
async def test_a_start_that_is_cancelled_leaves_nothing(open_runtime, tmp_path, seconds):
    async with open_runtime() as runtime:
        await runtime.prepare(Kind.ROOM)
        with trio.move_on_after(seconds):
            await (await runtime.start(spec_in(runtime))).remove()
        assert await runtime.list() == []
    assert containers_of(tmp_path / "home") == []


@pytest.mark.parametrize("open_runtime", ["docker"], indirect=True)
async def test_no_answer_is_an_error_and_not_an_empty_list(open_runtime, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("DOCKER_HOST", f"unix://{tmp_path}/nobody.sock")
        async with open_runtime() as runtime:
            with pytest.raises(TentError) as caught:
                await runtime.list()
    assert caught.value.code is Code.NO_RUNTIME
