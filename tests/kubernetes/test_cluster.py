"""The test cluster does what the other tests take for granted."""

import contextlib
import errno
import json
import os
import socket

import httpx
import pytest

from orchestrator.boxes.recipes import TENT
from tests.kubernetes.cluster.network import TESTS
from tests.support.orchestrator import eventually

LISTEN = "for (const port of [8402, 9000]) require('net').createServer(c => c.end()).listen(port)"
DIAL = """
const reaches = ([host, port]) => new Promise(tell => {
  require('net').connect({ host, port, timeout: 3000 })
    .on('connect', () => tell(true)).on('timeout', () => tell(false)).on('error', () => tell(false))
})
Promise.all(JSON.parse(process.argv[1]).map(reaches))
  .then(all => { console.log(JSON.stringify(all)); process.exit() })
"""


def pod(name, component, node):
    container = {
        "name": "main",
        "image": TENT.tag,
        "command": ["node", "-e", LISTEN],
        "readinessProbe": {"tcpSocket": {"port": 9000}, "periodSeconds": 1},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "runAsNonRoot": True,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    labels = {"app.kubernetes.io/component": component, "test": "cluster"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": labels},
        "spec": {"nodeName": node, "containers": [container], "terminationGracePeriodSeconds": 0},
    }


@pytest.fixture(scope="module")
def pods(cluster):
    """Their addresses by name."""
    first, second = cluster.nodes
    cluster.apply(pod("box", "box", first))
    cluster.apply(pod("neighbour", "box", first))
    cluster.apply(pod("orchestrator", "orchestrator", second))
    cluster.kubectl("wait", "--for=condition=Ready", "pods", "-ltest=cluster", "--timeout=60s")
    found = cluster.get("pods", "-ltest=cluster")
    yield {one["metadata"]["name"]: one["status"]["podIP"] for one in found}
    cluster.kubectl("delete", "pods", "-ltest=cluster")


def test_the_rules_leave_a_box_nothing_but_the_link_port(cluster, pods):
    def reached(name, places):
        dial = ["node", "-e", DIAL, json.dumps(places)]
        return json.loads(cluster.kubectl("exec", name, "--", *dial))

    links = [(pods["orchestrator"], 8402), (TESTS, 8409)]
    others = [(pods["orchestrator"], 9000), (TESTS, 9000), (pods["neighbour"], 8402)]
    with socket.create_server((TESTS, 8409)), socket.create_server((TESTS, 9000)):
        with cluster.enforcing():
            assert reached("box", links + others) == [True, True, False, False, False]
            assert reached("orchestrator", [(pods["box"], 9000), (TESTS, 9000)]) == [False, True]
        assert all(reached("box", links + others))
        assert all(reached("orchestrator", [(pods["box"], 9000)]))


def test_no_hard_link_reaches_the_volume(cluster, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match=os.strerror(errno.EXDEV)):
        os.link(tmp_path / "file", cluster.volume / "file")


def test_the_api_server_can_be_away_or_frozen(cluster):
    def ask():
        return httpx.get(f"{cluster.server}/livez", verify=False, trust_env=False, timeout=2)

    with cluster.without_api(), pytest.raises(httpx.ConnectError):
        ask()
    with cluster.frozen_api(), pytest.raises(httpx.TimeoutException):
        ask()
    assert ask().is_success


def test_a_node_goes_silent_and_comes_back(cluster, pods):
    def runs_commands():
        with contextlib.suppress(AssertionError):
            return cluster.kubectl("exec", "orchestrator", "--", "echo", "back")

    with cluster.without_node(cluster.nodes[1]):
        with pytest.raises(OSError, match=r"timed out|No route"):
            socket.create_connection((pods["orchestrator"], 9000), timeout=2)
        socket.create_connection((pods["box"], 9000)).close()
    assert eventually(runs_commands, pause=1) == "back\n"
