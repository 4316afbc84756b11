"""One box's pod."""

import contextlib
import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.tasks import open_nursery
from orchestrator.boxes import contents
from orchestrator.boxes.failures import HostFullError, KilledError, UnfitError
from orchestrator.boxes.kubernetes import isolation, stats
from orchestrator.boxes.kubernetes.api import Api
from orchestrator.boxes.kubernetes.commands import run_command
from orchestrator.boxes.kubernetes.switchboard import Switchboard
from orchestrator.boxes.kubernetes.watch import Followed, Watch
from orchestrator.boxes.runtime import BoxSpec, Exit, OnOutput, Stats, Stream

# How long a node may take to confirm that a pod has stopped.
STOP_TIMEOUT = 5.0
DIAL_TIMEOUT = 15.0
PAUSE_BEFORE_ANOTHER_POD = 1.0
LAST_WORDS_TIMEOUT = 2.0
STATS_TIMEOUT = 10.0


@dataclass(frozen=True, slots=True)
class Cluster:
    """What all of a home's pods share."""

    api: Api
    watch: Watch
    switchboard: Switchboard
    isolation: isolation.Isolation
    patience: float
    """Seconds for a pod to get a node and its image."""
    measuring: trio.CapacityLimiter

    async def our_address(self) -> str:
        config = self.isolation.config
        if config.address or config.listen.host not in ("0.0.0.0", "::"):
            return config.address or config.listen.host
        address = await self.api.our_address()
        if (":" in address) != (":" in config.listen.host):
            suiting = config.listen._replace(host="::" if ":" in address else "0.0.0.0")
            message = f"Boxes would dial {address}, but their link listens on {config.listen}."
            raise TentError(Code.NO_RUNTIME, message, f'Set kubernetes.listen = "{suiting}".')
        return address


class Pod:
    work_path = contents.WORK
    can_pause = False

    def __init__(self, cluster: Cluster, spec: BoxSpec) -> None:
        self.id = secrets.token_hex(32)
        self.name = isolation.pod_name(self.id)
        self.line = cluster.switchboard.open_line()
        self.followed = cluster.watch.followed[self.name] = Followed()
        self._cluster = cluster
        self._spec = spec
        self._is_killed = False
        self._is_unwalled = False

    async def start(self, longest_hold: float) -> bool:
        """Make it, and let its program start. False if the cluster took it away before."""
        cluster, file = self._cluster, self._spec.link / isolation.LINK_FILE
        way = f"{await cluster.our_address()} {cluster.switchboard.port} {self.line.token}\n"
        with disk_errors("make a box's folders"):
            # Not in the pod's spec, which others may read.
            await trio.Path(file).write_text(way)
            await trio.Path(file).chmod(0o644)
        with trio.CancelScope(shield=True):  # or its removal could overtake it
            await cluster.api.create(cluster.isolation.pod(self._spec, self.id))
        self.followed.is_made = True

        async def until_it_fails() -> None:
            await self.followed.until(lambda it: it.is_running or it.is_over or it.obstacle)
            with trio.move_on_after(DIAL_TIMEOUT):
                await self.followed.until(lambda it: it.is_over or it.obstacle)
            nursery.cancel_scope.cancel()

        async with open_nursery() as nursery:
            nursery.start_soon(until_it_fails)
            await self._hold_until_walled(longest_hold)
            return not self.followed.state.loss
        state = self.followed.state
        if state.loss:
            return False
        if self._is_unwalled:
            raise UnfitError(
                Code.REFUSED_BY_POLICY,
                f"The boxes' NetworkPolicy did not come into force for a pod on {state.node}.",
                "Check that the policy in images/kubernetes.yaml is still applied, and that the"
                " network plugin runs on that node.",
            )
        raise state.obstacle or TentError(
            Code.NO_RUNTIME,
            f"A box's pod started, but did not reach its link. {state.last_words}".rstrip(),
            f"The NetworkPolicy must let boxes reach port {cluster.switchboard.port} of the"
            " orchestrator, and kubernetes.volume must be where kubernetes.claim is mounted.",
        )

    async def _hold_until_walled(self, longest: float) -> None:
        """Some clusters apply a policy seconds after a pod's start, and any node may fail to."""
        deadline = math.inf
        while True:
            async with await self.line.accept(b"start") as asking:
                deadline = min(deadline, trio.current_time() + longest)
                self._is_unwalled = self._cluster.switchboard.has_leaked(self.line)
                if not self._is_unwalled or trio.current_time() >= deadline:
                    with contextlib.suppress(trio.BrokenResourceError):
                        return await asking.send_all(b"\n")

    def why_it_is_late(self) -> TentError:
        state, noun, seconds = self.followed.state, self._spec.kind.noun, self._cluster.patience
        if state.unscheduled:
            return HostFullError(
                Code.OVER_LIMIT,
                f"No node took a {noun} in {seconds:g} s: {state.unscheduled}",
                "Try again later. The operator can add nodes, or lower pause_after.",
            )
        return TentError(
            Code.NO_RUNTIME,
            f"The pod of a {noun} did not start in {seconds:g} s. {state.loss or ''}".rstrip(),
            f"`kubectl events -n {self._cluster.api.namespace}` may say why. If its image is slow"
            " to pull, raise boxes.queue_timeout.",
        )

    async def accept(self) -> trio.SocketStream:
        return await self.line.accept()

    async def wait(self, on_output: OnOutput) -> Exit:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._pass_on, "stdout", on_output)
            nursery.start_soon(self._pass_on, "stderr", on_output)
            state = await self.followed.until(
                lambda state: state.has_stopped or (state.loss and not self._is_killed)
            )
            is_lost = state.loss and not self._is_killed
            nursery.cancel_scope.relative_deadline = 0 if is_lost else LAST_WORDS_TIMEOUT
        if is_lost:
            self.line.cut()
            message = f"The cluster took the {self._spec.kind.noun} away. {state.loss}"
            raise KilledError(Code.BOX_STOPPED, message, "Try again.")
        return state.exit or Exit(137, out_of_memory=False)

    async def exec(self, command: Sequence[str], on_output: OnOutput) -> int:
        # A box dials before its node has reported it, and until then takes no command.
        state = await self.followed.until(lambda state: state.is_running or state.is_over)
        if state.is_over:
            raise TentError(Code.BOX_STOPPED, "The box has ended.", "Try again.")
        wrapped = [*isolation.within(self._spec.limits), "env", "--", *command]
        return await run_command(self._cluster.api, self.name, wrapped, on_output)

    async def stats(self) -> Stats:
        said = b""

        async def hear(stream: Stream, data: bytes) -> None:
            nonlocal said
            said += data
            if len(said) > stats.LONGEST_ANSWER:
                asking.cancel()

        async with self._cluster.measuring:
            try:
                with trio.move_on_after(STATS_TIMEOUT) as asking:
                    await self.exec(["sh", "-c", stats.READ_STATS], hear)
            except TentError as error:
                # One with no process to spare, or on a lost node, must not spoil the others'.
                if error.code is not Code.BOX_STOPPED:
                    raise
        return stats.parse_stats(said.decode(errors="replace"))

    async def pause(self) -> NoReturn:
        raise TentError(Code.NO_RUNTIME, "A pod cannot be paused.", "Remove it instead.")

    resume = pause

    async def kill(self) -> None:
        if not self.followed.state.is_over:
            self._is_killed = True
            await self._cluster.api.delete(self.name, grace=1)

    async def remove(self) -> None:
        # First, since a box exits when its link closes, even with the API server away.
        self._cluster.switchboard.close_line(self.line)
        with trio.CancelScope(shield=True):
            await remove_pod(self._cluster, self.name)

    async def _pass_on(self, stream: Stream, on_output: OnOutput) -> None:
        connection = await self.line.accept(stream.encode())
        with contextlib.closing(connection.socket), contextlib.suppress(trio.BrokenResourceError):
            async for data in connection:
                await on_output(stream, bytes(data))


async def start_pod(cluster: Cluster, spec: BoxSpec, longest_hold: float = math.inf) -> Pod:
    """A lost node gets pods until its loss is noticed. Such a pod is made again.

    After `longest_hold` its program starts even though no NetworkPolicy is in force.
    """
    if cluster.isolation.config.allow_unenforced_network_policy:
        longest_hold = 0
    with disk_errors("make a box's folders"):
        await trio.to_thread.run_sync(contents.make_folders, spec)
    deadline = trio.current_time() + cluster.patience
    while True:
        pod = Pod(cluster, spec)
        async with contextlib.AsyncExitStack() as on_failure:
            on_failure.push_async_callback(_take_back, pod)
            with trio.move_on_at(deadline) as waiting:
                if await pod.start(longest_hold):
                    on_failure.pop_all()
                    return pod
                await trio.sleep(PAUSE_BEFORE_ANOTHER_POD)
            if waiting.cancelled_caught:
                raise pod.why_it_is_late()


async def _take_back(pod: Pod) -> None:
    with contextlib.suppress(TentError):  # The reaper will.
        await pod.remove()


async def remove_pod(cluster: Cluster, name: str) -> None:
    followed = cluster.watch.followed.setdefault(name, Followed())
    try:
        if not followed.state.is_over and await cluster.api.delete(name, grace=1):
            followed.is_made = True
            with trio.move_on_after(STOP_TIMEOUT):
                await followed.until(lambda state: state.has_stopped)
        # A lost node never confirms, and the pod would be listed until it came back.
        if not followed.state.is_gone:
            await cluster.api.delete(name, grace=0)
    finally:
        cluster.watch.followed.pop(name, None)
