"""The Runtime interface, on Kubernetes."""

import contextlib
import hashlib
import re
import socket
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import trio

from orchestrator.base.config import Config
from orchestrator.base.errors import Code, TentError
from orchestrator.base.tasks import Background, open_nursery
from orchestrator.boxes.failures import UnfitError
from orchestrator.boxes.kubernetes import isolation
from orchestrator.boxes.kubernetes.api import open_api
from orchestrator.boxes.kubernetes.pod import Cluster, Pod, remove_pod, start_pod
from orchestrator.boxes.kubernetes.switchboard import open_switchboard
from orchestrator.boxes.kubernetes.verdict import TRIAL_BOX, Verdict
from orchestrator.boxes.kubernetes.watch import Watch
from orchestrator.boxes.runtime import BoxSpec, Kind, Listed, OnProgress

MEASURED_AT_ONCE = 16


class KubernetesRuntime:
    is_on_this_host = False

    def __init__(self, cluster: Cluster, folder: Path, verdict: Verdict) -> None:
        self.folder = folder
        self.verdict = verdict
        self._cluster = cluster

    async def refusal(self) -> TentError | None:
        try:
            await self.verdict.require()
        except TentError as error:
            return error if error.code is Code.REFUSED_BY_POLICY else None
        return None

    async def prepare(self, kind: Kind) -> None:
        await self.verdict.require()  # The images are the operator's to push.

    async def start(self, spec: BoxSpec) -> Pod:
        try:
            return await start_pod(self._cluster, spec)
        except UnfitError:
            self.verdict.reopen()
            raise

    async def list(self) -> Sequence[Listed]:
        pods = await self._cluster.api.list(self._cluster.isolation.selector)
        found = filter(None, map(isolation.as_listed, pods["items"]))
        return [one for one in found if not (one.box == TRIAL_BOX and self.verdict.is_pending)]

    async def remove(self, container_id: str) -> None:
        await remove_pod(self._cluster, isolation.pod_name(container_id))


@contextlib.asynccontextmanager
async def open_kubernetes(
    home: Path, config: Config, on_progress: OnProgress
) -> AsyncIterator[KubernetesRuntime]:
    """Needs no answer from the API server: assets are served while it is away."""
    settings = config.kubernetes
    walls = isolation.Isolation(_name_of(home), settings, config.boxes.oci_runtime)
    async with contextlib.AsyncExitStack() as stack:
        enter = stack.enter_async_context
        api = await enter(open_api(settings))
        folder, trial_folder = (settings.volume / f"{walls.home}{end}" for end in ("", ".trial"))
        for one in (folder, trial_folder):
            _make_passable(one)
        switchboard = await enter(open_switchboard(settings.listen))
        watch = Watch(api, walls.selector)
        measuring = trio.CapacityLimiter(MEASURED_AT_ONCE)
        cluster = Cluster(api, watch, switchboard, walls, config.boxes.queue_timeout, measuring)
        nursery = await enter(open_nursery())
        nursery.start_soon(switchboard.run)
        nursery.start_soon(watch.run)
        # Within that, since a trial's pod is removed under the watch.
        trials = Background(await enter(open_nursery()))
        verdict = Verdict(cluster, trial_folder, config.boxes, trials, on_progress)
        yield KubernetesRuntime(cluster, folder, verdict)


def _name_of(home: Path) -> str:
    """As a label's value. The pods of a StatefulSet keep their host names, and differ in them."""
    host = socket.gethostname()
    digest = hashlib.sha256(b"%s\0%s" % (host.encode(), bytes(home))).hexdigest()
    return f"{re.sub('[^a-z0-9]+', '-', host.lower())[:50]}-{digest[:8]}".lstrip("-")


def _make_passable(folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
        folder.chmod(0o711)  # kubelet must get through, and NFS may take its root for nobody.
    except OSError as error:
        raise TentError(
            Code.DISK,
            f"{folder.parent} cannot hold the boxes' folders: {error.strerror}.",
            "Mount the boxes' claim there, writable for this user, or set kubernetes.volume.",
        ) from error
