"""The Runtime interface, on Docker."""

import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docker
import docker.errors
import httpx
import trio

from orchestrator.base.errors import TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.home import Home
from orchestrator.base.sockets import accept, listen_unix
from orchestrator.boxes import contents
from orchestrator.boxes.docker import diagnoses, isolation
from orchestrator.boxes.docker.daemon import Daemon, find_address
from orchestrator.boxes.docker.images import Images
from orchestrator.boxes.docker.placement import Placement, find_placement
from orchestrator.boxes.recipes import RECIPES
from orchestrator.boxes.runtime import (
    SOCKET,
    BoxSpec,
    Exit,
    Kind,
    Listed,
    OnOutput,
    OnProgress,
    Stats,
    Stream,
)

_LAST_WORDS = 4096


@dataclass(frozen=True, slots=True)
class DaemonFacts:
    data: Path
    """Where it keeps images and containers, on its own machine."""
    rootless: bool
    remaps_users: bool
    oci_runtime: str
    """For a container that names none."""


class DockerContainer:
    work_path = contents.WORK
    can_pause = True

    def __init__(
        self, daemon: Daemon, id: str, listener: trio.SocketListener, output: httpx.Response
    ) -> None:
        self.id = id
        self._daemon = daemon
        self._listener = listener
        self._output = output
        self._has_dialled = False

    async def accept(self) -> trio.SocketStream:
        stream = await accept(self._listener)
        self._has_dialled = True
        return stream

    async def wait(self, on_output: OnOutput) -> Exit:
        stderr = b""

        async def overhear(stream: Stream, data: bytes) -> None:
            nonlocal stderr
            if stream == "stderr" and not self._has_dialled:
                stderr = (stderr + data)[-_LAST_WORDS:]
            await on_output(stream, data)

        await self._daemon.pump(self._output, overhear)
        # Until it has dialled, none of a project's code has run, so its words can be believed.
        if not self._has_dialled and (
            cut_off := diagnoses.explain_no_link(stderr.decode(errors="replace"))
        ):
            raise cut_off
        ended = await self._daemon.open(f"/containers/{self.id}/wait")
        await self._daemon.drain(ended)
        state = (await self._daemon.call(lambda client: client.inspect_container(self.id)))["State"]
        return Exit(state["ExitCode"], state["OOMKilled"])

    async def exec(self, command: Sequence[str], on_output: OnOutput) -> int:
        # Through env, which says on stderr that a program is missing. Docker says it on stdout.
        wrapped = ["env", "--", *command]
        made = await self._daemon.call(lambda client: client.exec_create(self.id, wrapped))
        output = await self._daemon.open(f"/exec/{made['Id']}/start", {"Detach": False})
        await self._daemon.pump(output, on_output)
        while True:  # a command can close its output and go on, and Docker has no call that waits
            state = await self._daemon.call(lambda client: client.exec_inspect(made["Id"]))
            if not state["Running"] and state["ExitCode"] is not None:
                return int(state["ExitCode"])
            await trio.sleep(0.05)

    async def stats(self) -> Stats:
        said = await self._daemon.get(f"/containers/{self.id}/stats?stream=false&one-shot=true")
        memory = said.get("memory_stats", {})
        parts = memory.get("stats", {})
        cache = parts.get("total_inactive_file", parts.get("inactive_file", 0))  # cgroup v1, v2
        return Stats(
            memory=max(0, memory.get("usage", 0) - cache),
            cpu_seconds=said.get("cpu_stats", {}).get("cpu_usage", {}).get("total_usage", 0) / 1e9,
            pids=said.get("pids_stats", {}).get("current", 0),
        )

    async def pause(self) -> None:
        await self._daemon.call(lambda client: client.pause(self.id))

    async def resume(self) -> None:
        await self._daemon.call(lambda client: client.unpause(self.id))

    async def kill(self) -> None:
        await self._daemon.call(_unless_over(lambda client: client.kill(self.id)), abandon=True)

    async def remove(self) -> None:
        self._listener.socket.close()
        # Docker waits for output that nobody reads.
        await self._daemon.release(self._output)
        with trio.CancelScope(shield=True):
            await _remove(self._daemon, self.id)


class DockerRuntime:
    is_on_this_host = True

    def __init__(
        self, daemon: Daemon, home: Path, oci_runtime: str | None, on_progress: OnProgress
    ) -> None:
        self.folder = Home(home).boxes
        self.daemon = daemon
        self.images = Images(daemon, on_progress)
        self._home = home
        self._oci_runtime = oci_runtime
        self._placement: Placement | None = None

    async def describe(self) -> str:
        version = await self.daemon.call(lambda client: client.version())
        return f"{version['Version']} at {self.daemon.address}"

    async def facts(self) -> DaemonFacts:
        info = await self.daemon.call(lambda client: client.info())
        options = info.get("SecurityOptions") or ()
        return DaemonFacts(
            data=Path(info["DockerRootDir"]),
            rootless="name=rootless" in options,
            remaps_users="name=userns" in options,
            oci_runtime=info["DefaultRuntime"],
        )

    async def placement(self) -> Placement:
        if not self._placement:
            self._placement = await self.daemon.call(
                lambda client: find_placement(client, self._home), abandon=True
            )
        return self._placement

    async def refusal(self) -> None:
        return None

    async def prepare(self, kind: Kind) -> None:
        await self.images.ensure(RECIPES[kind])

    async def start(self, spec: BoxSpec) -> DockerContainer:
        self._oci_runtime = self._oci_runtime or (await self.facts()).oci_runtime
        config = isolation.container_config(
            spec,
            image=RECIPES[spec.kind].tag,
            home=self._home,
            placement=await self.placement(),
            oci_runtime=self._oci_runtime,
        )
        name = f"tentbox-{spec.kind}-{spec.id}"
        async with contextlib.AsyncExitStack() as on_failure:
            with disk_errors("make a box's folders"):
                listener = _make_folders(spec)
            on_failure.callback(listener.socket.close)
            # By name, since a create that timed out may have made a container all the same.
            on_failure.push_async_callback(self._take_back, name)
            made = await self._create(config, name)
            isolation.check_nothing_was_dropped(made["Warnings"] or [])
            # Attached before it starts, so that even a crash on the first line is heard.
            output = await self.daemon.open(f"/containers/{name}/attach?stream=1&stdout=1&stderr=1")
            on_failure.push_async_callback(self.daemon.release, output)
            await self.daemon.call(lambda client: client.start(name))
            on_failure.pop_all()
        return DockerContainer(self.daemon, made["Id"], listener, output)

    async def list(self) -> Sequence[Listed]:
        home = isolation.home_label(self._home, await self.placement())
        ours = {"label": f"{isolation.HOME_LABEL}={home}"}
        rows = await self.daemon.call(lambda c: c.containers(all=True, filters=ours), abandon=True)
        return [Listed(row["Id"], row["Labels"].get(isolation.BOX_LABEL, "")) for row in rows]

    async def remove(self, container_id: str) -> None:
        await _remove(self.daemon, container_id)

    async def _create(self, config: dict[str, Any], name: str) -> Any:
        try:
            return await self.daemon.call(lambda c: c.create_container_from_config(config, name))
        except TentError as refusal:
            raise diagnoses.explain_refusal(refusal) from None

    async def _take_back(self, name: str) -> None:
        with trio.CancelScope(shield=True), contextlib.suppress(TentError):
            await self.remove(name)


@contextlib.asynccontextmanager
async def open_docker(
    home: Path, oci_runtime: str | None, on_progress: OnProgress
) -> AsyncIterator[DockerRuntime]:
    """Asks nothing of the daemon yet: assets are served while it is down."""
    async with contextlib.aclosing(Daemon(find_address())) as daemon:
        yield DockerRuntime(daemon, home, oci_runtime, on_progress)


def _make_folders(spec: BoxSpec) -> trio.SocketListener:
    contents.make_folders(spec)
    hosts = isolation.hosts_file(spec)
    hosts.write_text(isolation.HOSTS)
    hosts.chmod(0o644)
    # Open to any user, but the folder of all boxes, above it, is ours alone.
    return listen_unix(spec.link / SOCKET, 0o666)


async def _remove(daemon: Daemon, container: str) -> None:
    await daemon.call(_unless_over(lambda client: client.remove_container(container, force=True)))


def _unless_over(end: Callable[[docker.APIClient], None]) -> Callable[[docker.APIClient], None]:
    """To end what is gone (404), or has ended or is being removed (409), is no error."""

    def call(client: docker.APIClient) -> None:
        try:
            end(client)
        except docker.errors.APIError as error:
            if error.status_code not in (404, 409):
                raise

    return call
