"""What every runtime must do."""

import contextlib
import secrets

import pytest
import trio

from orchestrator import Code, TentError
from orchestrator.base.config import BoxLimits
from orchestrator.boxes.docker.runtime import open_docker
from orchestrator.boxes.runtime import BoxSpec, Kind
from tests.support.orchestrator import containers_of, remove_containers_of


@pytest.fixture(params=["docker"])
def open_runtime(images, tmp_path):
    yield lambda home="home": open_docker(tmp_path / home, None, print)
    assert not remove_containers_of(tmp_path / "home")


def spec_in(folder):
    spec = BoxSpec(secrets.token_hex(6), Kind.ROOM, BoxLimits(), folder / "box")
    spec.given.mkdir(parents=True)
    return spec


@contextlib.asynccontextmanager
async def started(runtime, folder):
    container = await runtime.start(spec_in(folder))
    try:
        async with await container.accept() as control:
            assert await control.receive_some() == b"control\n"
            yield container, control
    finally:
        await container.remove()


async def ignore(stream, data):
    pass


async def test_a_box_dials_its_link_and_ends_when_that_closes(open_runtime, tmp_path):
    # Deeper than a socket's address can be long.
    async with open_runtime() as runtime, started(runtime, tmp_path / ("d" * 120)) as (box, link):
        await link.aclose()
        ended = await box.wait(ignore)
    assert (ended.code, ended.out_of_memory) == (0, False)


async def test_exec_gives_each_stream_and_the_exit_code(open_runtime, tmp_path):
    printed = {"stdout": b"", "stderr": b""}

    async def collect(stream, data):
        printed[stream] += data

    async with open_runtime() as runtime, started(runtime, tmp_path) as (box, _):
        script = "head -c 300000 /dev/zero; echo oops >&2; exit 7"
        assert await box.exec(["sh", "-c", script], collect) == 7
    assert printed == {"stdout": bytes(300_000), "stderr": b"oops\n"}


async def test_a_paused_box_answers_only_once_resumed(open_runtime, tmp_path):
    async with open_runtime() as runtime, started(runtime, tmp_path) as (box, link):
        await box.pause()
        await link.send_all(b'{"id": 1, "op": "ping"}\n')
        with trio.move_on_after(0.3) as silence:
            await link.receive_some()
        assert silence.cancelled_caught
        await box.resume()
        assert b'"id":1' in await link.receive_some()


async def test_a_paused_box_can_be_killed_and_removed_twice(open_runtime, tmp_path):
    async with open_runtime() as runtime, started(runtime, tmp_path) as (box, _):
        await box.pause()
        await box.kill()
        assert (await box.wait(ignore)).code == 137
        await box.remove()
        assert await runtime.list() == []


async def test_a_runtime_lists_only_its_own_homes_boxes(open_runtime, tmp_path):
    async with (
        open_runtime() as runtime,
        open_runtime("other") as other,
        started(runtime, tmp_path) as (box, _),
    ):
        assert [listed.id for listed in await runtime.list()] == [box.id]
        assert await other.list() == []


@pytest.mark.parametrize("seconds", [0.002, 0.03, 0.1])
async def test_a_start_that_is_cancelled_leaves_nothing(open_runtime, tmp_path, seconds):
    async with open_runtime() as runtime:
        with trio.move_on_after(seconds):
            await (await runtime.start(spec_in(tmp_path))).remove()
    assert containers_of(tmp_path / "home") == []


async def test_no_answer_is_an_error_and_not_an_empty_list(open_runtime, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("DOCKER_HOST", f"unix://{tmp_path}/nobody.sock")
        async with open_runtime() as runtime:
            with pytest.raises(TentError) as caught:
                await runtime.list()
    assert caught.value.code is Code.NO_RUNTIME
