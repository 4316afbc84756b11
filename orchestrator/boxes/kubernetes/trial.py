"""Tries a cluster with a pod of our own. It accepts much that it may not enforce."""

import contextlib
import logging
from functools import partial

import trio

from orchestrator.base.config import BoxesConfig
from orchestrator.base.errors import Code, TentError
from orchestrator.base.sockets import accept, listen_tcp
from orchestrator.base.tasks import open_nursery
from orchestrator.boxes.in_force import limits_not_in_force
from orchestrator.boxes.kubernetes.pod import Cluster, Pod, start_pod
from orchestrator.boxes.runtime import BoxSpec, Kind, Stream
from orchestrator.boxes.trial import Trial, check_folders, open_trial

# A policy drops packets in silence. This is long enough for one that is merely lost to be resent.
SILENCE = 1.5
# How late a policy may come into force for the trial's pod.
LONGEST_HOLD = 5.0
# A higher `pids` is taken on trust, since trying it would itself weigh on the node.
MOST_PROCESSES_TRIED = 4096
_FORK = 'for _ in $(seq "$1"); do sleep 600 >/dev/null 2>&1 & done'
_CONNECT = 'timeout "$1" bash -c \'exec 3<>"/dev/tcp/$0/$1"\' "$2" "$3"'
_FIXES = {
    "memory": "Enable the memory cgroup controller on the nodes.",
    "swap": "Set kubelet's memorySwap.swapBehavior to NoSwap.",
    "CPU": "Set kubelet's cpuCFSQuota to true.",
    "processes": "Set kubelet's podPidsLimit, and boxes.pids to no less than that.",
}

logger = logging.getLogger(__name__)


async def try_cluster(cluster: Cluster, spec: BoxSpec, boxes: BoxesConfig) -> None:
    async with open_trial(partial(start_pod, cluster, longest_hold=LONGEST_HOLD), spec) as trial:
        await _check_network(cluster, trial)
        await check_folders(trial, _unshared)
        # gVisor and its like enforce limits from outside the kernel that the box sees.
        if not boxes.oci_runtime:
            await _check_limits(trial, max(boxes.limits(kind).pids for kind in Kind))


async def _check_network(cluster: Cluster, trial: Trial) -> None:
    pod = trial.container
    assert isinstance(pod, Pod)
    address = (await pod.followed.until(lambda state: state.address)).address
    assert address
    if address != pod.line.peer:
        logger.warning(
            "A pod's connections come from %s, and not from its own %s. So its token is tied only"
            " to that address.",
            pod.line.peer,
            address,
        )
    if not (leak := await _find_a_leak(cluster, trial, address)):
        return
    message = f"This cluster does not enforce the boxes' NetworkPolicy: {leak}."
    if not cluster.isolation.config.allow_unenforced_network_policy:
        raise TentError(
            Code.REFUSED_BY_POLICY,
            message,
            "Apply the policy in images/kubernetes.yaml, on a network plugin that enforces it, such"
            " as Calico or Cilium, and have no other policy allow boxes more. To let untrusted code"
            " reach all that a pod can, set"
            " kubernetes.allow_unenforced_network_policy = true.",
        )
    logger.warning("%s Untrusted code can reach all that a pod can.", message)


async def _find_a_leak(cluster: Cluster, trial: Trial, address: str) -> str | None:
    """Each of us listens on a new port, and calls the other's.

    A policy on our own pod could stop both calls, so the box calls the API server too.
    """
    leaks: list[str] = []
    its_port, listens = bytearray(), trio.Event()

    async def hear(stream: Stream, data: bytes) -> None:
        its_port.extend(data if stream == "stdout" else b"")
        if its_port.endswith(b"\n"):
            listens.set()

    async def run(*arguments: str) -> None:
        code = await trial.container.exec(["node", "/opt/tent/dist/trial.js", *arguments], hear)
        message = f"The program that tries the NetworkPolicy ended with exit code {code}."
        raise TentError(Code.NO_RUNTIME, message, "Raise the limits under [boxes].")

    async def call_in() -> None:
        with contextlib.suppress(OSError):
            async with await trio.open_tcp_stream(address, int(its_port)):
                leaks.append("a box took a connection")

    async def take_its_call(listener: trio.SocketListener) -> None:
        async with await accept(listener):
            leaks.append("a box reached another port than its link's")

    async def call_the_api_server() -> None:
        failed, _ = await trial.sh(_CONNECT, str(SILENCE), *map(str, server))
        if not failed:
            leaks.append("a box reached the API server")

    server = await cluster.api.address()
    elsewhere = cluster.isolation.config.listen._replace(port=0)
    async with await listen_tcp(elsewhere) as listener, open_nursery() as nursery:
        nursery.start_soon(run, await cluster.our_address(), str(listener.socket.getsockname()[1]))
        await listens.wait()
        nursery.start_soon(call_in)
        nursery.start_soon(take_its_call, listener)
        silent_until = trio.current_time() + SILENCE
        await call_the_api_server()
        if not leaks:
            await trio.sleep_until(silent_until)
    return ", and ".join(sorted(leaks)) or None


async def _check_limits(trial: Trial, most_processes: int) -> None:
    dropped = await limits_not_in_force(trial)
    # kubelet sets this one on the pod's cgroup, which the box cannot see.
    if "processes" in dropped and not await _can_start(trial, most_processes):
        dropped.remove("processes")
    if dropped:
        raise TentError(
            Code.REFUSED_BY_POLICY,
            f"These limits of a box are not in force on this cluster: {', '.join(dropped)}.",
            " ".join(_FIXES.get(name, "") for name in dropped).strip() or "Use another cluster.",
        )


async def _can_start(trial: Trial, processes: int) -> bool:
    return processes <= MOST_PROCESSES_TRIED and (await trial.sh(_FORK, str(processes)))[0] == 0


def _unshared(which: str) -> TentError:
    return TentError(
        Code.NO_RUNTIME,
        f"What was written in a box's {which} folder was not seen at once on the other side.",
        "The volume must cache no names or attributes. With NFS, mount it with"
        " lookupcache=none,actimeo=0.",
    )
