"""The cluster as the tests see it."""

import contextlib
import json
import signal

from orchestrator.base.home import shipped
from tests.kubernetes.cluster import images, network
from tests.kubernetes.cluster.control_plane import ControlPlane
from tests.kubernetes.cluster.node import Node
from tests.kubernetes.cluster.programs import run
from tests.support.orchestrator import eventually, write_files

MANIFEST = shipped() / "images/kubernetes.yaml"


class Cluster:
    """Has all of the manifest but the orchestrator, and enforces no NetworkPolicy."""

    nodes = ("node-1", "node-2")

    def __init__(self, folder):
        self.folder = folder
        self.credentials = folder / "credentials"
        self.volume = folder / "volume"
        control = network.Machine("control", 2, folder)
        machines = [network.Machine(name, n, folder) for n, name in enumerate(self.nodes, 11)]
        network.connect(control, machines)
        self._control = ControlPlane(control, self.nodes)
        self._nodes = {machine.name: Node(machine, self._control) for machine in machines}
        self.server = self._control.server

    def start(self, tags):
        images.provide(tags, [node.images for node in self._nodes.values()], self.folder)
        self._control.start()
        self._make_volume()
        documents = MANIFEST.read_text().split("\n---\n")
        self.apply("\n---\n".join(one for one in documents if "kind: StatefulSet" not in one))
        self._policy = network.Policy.read(*self.get("networkpolicies"))
        for node in self._nodes.values():
            node.prepare(self._policy)
            node.power_on()
        token = self.kubectl("create", "token", "tentbox", "--duration=24h").strip()
        authority = self._control.authority.read_text()
        write_files(self.credentials, {"token": token, "ca.crt": authority, "namespace": "tentbox"})
        self._await_nodes()
        self.kubectl("wait", "--for=jsonpath={.status.phase}=Bound", "pvc/tentbox-boxes")

    def close(self):
        for daemon in (*(node.daemon for node in self._nodes.values()), *self._control.daemons):
            daemon.kill()

    def kubectl(self, *arguments, input=None):
        """As the admin, in the namespace `tentbox`. A failure is an `AssertionError`."""
        own = ["--kubeconfig", self._control.kubeconfig, "--cache-dir", self.folder / "kubectl"]
        return run("kubectl", *own, *arguments, input=input)

    def get(self, kind, *arguments):
        return json.loads(self.kubectl("get", kind, *arguments, "--output=json"))["items"]

    def apply(self, manifest):
        text = manifest if isinstance(manifest, str) else json.dumps(manifest)
        return self.kubectl("apply", "--validate=strict", "--filename=-", input=text)

    def add_volume(self, name, claim, access, source):
        """Storage for one claim, which a real cluster's provisioner would make."""
        spec = {
            "capacity": {"storage": "1Ti"},
            "accessModes": [access],
            "claimRef": {"namespace": "tentbox", "name": claim},
            **source,
        }
        kind = {"apiVersion": "v1", "kind": "PersistentVolume"}
        self.apply({**kind, "metadata": {"name": name}, "spec": spec})

    @contextlib.contextmanager
    def enforcing(self):
        """Connections that are open already stay so."""
        with contextlib.ExitStack() as stack:
            for node in self._nodes.values():
                nft = [*node.machine.enter, "nft"]
                run(*nft, "--file", "-", input=self._policy.rules)
                stack.callback(run, *nft, "delete table inet enforcer")
            yield

    @contextlib.contextmanager
    def without_node(self, name):
        """A power cut. Afterwards the node boots again, with what was on its disk."""

        def last_heard():
            leases = self.get("leases", "--namespace=kube-node-lease", only)
            return [lease["spec"]["renewTime"] for lease in leases]

        only = f"--field-selector=metadata.name={name}"
        self._nodes[name].power_off()
        try:
            yield
        finally:
            before = last_heard()
            self._nodes[name].power_on()
            eventually(lambda: last_heard() != before, pause=0.5)
            self._await_nodes()

    @contextlib.contextmanager
    def without_api(self):
        self._control.api.kill()
        try:
            yield
        finally:
            self._control.start_api()
            self._await_nodes()

    @contextlib.contextmanager
    def frozen_api(self):
        self._control.api.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._control.api.process.send_signal(signal.SIGCONT)
            self._await_nodes()

    def _make_volume(self):
        self.volume.mkdir()
        self.volume.chmod(0o777)
        # No hard link crosses mounts, even those of one file system.
        run("mount", "--bind", self.volume, self.volume)
        source = {"hostPath": {"path": str(self.volume)}}
        self.add_volume("boxes", "tentbox-boxes", "ReadWriteMany", source)

    def _await_nodes(self):
        def takes_pods(node):
            conditions = {one["type"]: one["status"] for one in node["status"]["conditions"]}
            return conditions["Ready"] == "True" and not node["spec"].get("taints")

        def all_take_pods():
            for daemon in (*self._control.daemons, *(self._nodes[name].daemon for name in on)):
                daemon.check()
            return on <= {one["metadata"]["name"] for one in self.get("nodes") if takes_pods(one)}

        on = {name for name, node in self._nodes.items() if node.is_on}
        eventually(all_take_pods, seconds=120, pause=0.5)
