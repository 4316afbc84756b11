"""A node: containerd, kubelet and kube-proxy under one process, which `node.sh` sets up."""

import json
import shlex
import shutil
from pathlib import Path

import psutil

from tests.kubernetes.cluster import cgroups, network
from tests.kubernetes.cluster.images import PAUSE
from tests.kubernetes.cluster.programs import ENCLOSED, Daemon, flags
from tests.support.orchestrator import eventually, write_files

HERE = Path(__file__).parent


class Node:
    def __init__(self, machine, control):
        self.machine = machine
        self.images = machine.folder / "lib/containerd"
        self.is_on = False
        self._control = control
        # The sweeper knows a run's cgroups by its folder's name.
        self._cgroup = f"{machine.folder.parent.name}/{machine.name}"
        proxy = flags(
            kubeconfig=control.kubeconfig,
            proxy_mode="nftables",
            cluster_cidr=network.PODS,
            oom_score_adj=0,
            # Any other value would be set for the whole machine.
            conntrack_max_per_core=0,
        )
        self.daemon = Daemon(
            machine.folder / "node.log",
            *machine.enter,
            *ENCLOSED,
            *("--uts", "--ipc", "env", f"NODE_IP={machine.address}"),
            *("bash", HERE / "node.sh", machine.name, machine.folder, *proxy),
        )

    def prepare(self, policy):
        folder = self.machine.folder
        plugins = {"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "by-labels"}]}
        files = {
            "containerd.toml": self._containerd(),
            "kubelet.json": json.dumps(self._kubelet()),
            "kubeconfig": self._control.kubeconfig_of(f"system:node:{self.machine.name}"),
            "lib/cni/settings": self._cni(policy),
            "networks/pods.conflist": json.dumps(plugins),
        }
        write_files(folder, files)
        (folder / "log").mkdir()
        (folder / "plugins").mkdir()
        shutil.copy(HERE / "cni.sh", folder / "plugins/by-labels")
        for name in ("host-local", "loopback"):
            (folder / "plugins" / name).symlink_to(f"/usr/lib/cni/{name}")

    def power_on(self):
        cgroups.make(self._cgroup)
        self.machine.set_cable("up")
        self.daemon.start()
        self.is_on = True

    def power_off(self):
        self.is_on = False
        self.machine.set_cable("down")
        (init,) = psutil.Process(self.daemon.process.pid).children()
        init.kill()
        # The kernel lets it end only after every other process of the node.
        eventually(lambda: self.daemon.process.poll() is not None)
        cgroups.remove(self._cgroup)

    def _cni(self, policy):
        ranges = ("BOXES", "ORCHESTRATORS", "OTHER_PODS")
        settings = {
            **{kind: f"{getattr(network, kind)}.{self.machine.number}" for kind in ranges},
            "SERVER": self._control.server,
            "AUTHORITY": str(self._control.authority),
            "TOKEN": self._control.tokens["admin"],
            "NAMESPACE": policy.namespace,
            "BOX_LABELS": policy.boxes,
            "ORCHESTRATOR_LABELS": policy.orchestrators,
        }
        return "".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items())

    def _containerd(self):
        return f"""
        version = 2
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "docker.io/{PAUSE}"
        restrict_oom_score_adj = true
        disable_apparmor = true
        cni.bin_dir = "{self.machine.folder}/plugins"
        cni.conf_dir = "{self.machine.folder}/networks"
        """

    def _kubelet(self):
        return {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {"x509": {"clientCAFile": str(self._control.authority)}},
            "authorization": {"mode": "AlwaysAllow"},
            "cgroupDriver": "cgroupfs",
            "cgroupRoot": f"/{self._cgroup}",
            "evictionHard": {"memory.available": "100Mi"},
            "failCgroupV1": False,
            "failSwapOn": False,
            "imageGCHighThresholdPercent": 100,
            "makeIPTablesUtilChains": False,
            "nodeLeaseDurationSeconds": 12,
            "oomScoreAdj": 0,
            "podPidsLimit": 256,
            "protectKernelDefaults": True,
            "resolvConf": "",
            "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        }
