"""One bridge in the tests' own namespace, and a namespace on it for each machine.

A pod's address tells what the NetworkPolicy takes it for (`cni.sh`), so fixed rules can stand in
for an enforcer, and they cover a pod from its first packet.
"""

import socket
from dataclasses import dataclass

from tests.kubernetes.cluster.programs import run

TESTS = "10.99.0.1"
SERVICES, API_SERVICE = "10.96.0.0/24", "10.96.0.1"
PODS = "10.100.0.0/14"
BOXES, ORCHESTRATORS, OTHER_PODS = "10.101", "10.102", "10.103"
# The tests' own orchestrators share one address.
TESTS_LINK_PORTS = "8402-8409"


class Machine:
    def __init__(self, name, number, folder):
        self.name = name
        self.number = number
        self.address = f"10.99.0.{number}"
        self.folder = folder / name
        self.folder.mkdir()
        self._namespace = self.folder / "net"
        self.enter = ["nsenter", f"--net={self._namespace}"]

    def plug_in(self):
        self._namespace.touch()
        run("unshare", f"--net={self._namespace}", "true")
        _ip(
            f"link add {self.name} type veth peer name eth0 netns {self._namespace}",
            f"link set {self.name} master cluster up",
        )
        up = ["link set lo up", "link set eth0 up", f"address add {self.address}/24 dev eth0"]
        _ip(*up, enter=self.enter)

    def set_cable(self, state):
        _ip(f"link set {self.name} {state}")


def connect(control, nodes):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "This network is not our own."
    _ip(
        "link set lo up",
        "link add cluster up address 02:00:00:00:00:01 type bridge",
        f"address add {TESTS}/24 dev cluster",
    )
    for machine in (control, *nodes):
        machine.plug_in()
    for machine in (None, control, *nodes):
        routes = [
            f"route add {kind}.{node.number}.0/24 via {node.address}"
            for node in nodes
            for kind in (BOXES, ORCHESTRATORS, OTHER_PODS)
            if node is not machine
        ]
        way = "dev eth0" if machine in nodes else f"via {nodes[0].address}"
        _ip(*routes, f"route add {SERVICES} {way}", enter=machine.enter if machine else ())


def _ip(*commands, enter=()):
    run(*enter, "ip", "-batch", "-", input="\n".join(commands) + "\n")


@dataclass(frozen=True)
class Policy:
    """A NetworkPolicy of the one shape that the rules can stand in for."""

    namespace: str
    boxes: str
    orchestrators: str
    port: int

    @classmethod
    def read(cls, policy):
        match policy["spec"]:
            case {
                "podSelector": {"matchLabels": boxes},
                "policyTypes": ["Ingress", "Egress"],
                "egress": [
                    {
                        "to": [{"podSelector": {"matchLabels": peers}, **wider}],
                        "ports": [{"protocol": "TCP", "port": port, **more_ports}],
                    }
                ],
                **ingress,
            } if not (wider or more_ports or ingress):
                selectors = (",".join(map("=".join, one.items())) for one in (boxes, peers))
                return cls(policy["metadata"]["namespace"], *selectors, port)
        raise AssertionError(f"The test cluster cannot enforce {policy['spec']}")

    @property
    def rules(self):
        boxes, orchestrators = f"{BOXES}.0.0/16", f"{ORCHESTRATORS}.0.0/16"
        return f"""
        table inet enforcer {{
            chain judge {{
                ct state established,related accept
                ip saddr {boxes} ip daddr {orchestrators} tcp dport {self.port} accept
                ip saddr {boxes} ip daddr {TESTS} tcp dport {TESTS_LINK_PORTS} accept
                ip saddr {boxes} drop
                ip daddr {boxes} drop
                meta nfproto ipv6 drop
            }}
            chain forward {{ type filter hook forward priority filter; jump judge; }}
            chain input {{ type filter hook input priority filter; jump judge; }}
        }}
        """
