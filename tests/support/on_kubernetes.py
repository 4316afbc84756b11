"""Orchestrators whose boxes are pods of the test cluster."""

import contextlib
import json
import socket
import tempfile
from pathlib import Path

from tests.support.orchestrator import Orchestrator, eventually

# Those that the cluster's stand-in for an enforcer lets a box reach.
LINK_PORTS = range(8402, 8410)


def _is_free(port):
    with contextlib.suppress(OSError), socket.create_server(("", port)):
        return True


def settings_for(cluster, **more):
    """The `[kubernetes]` table. In a pod, the defaults are enough."""
    return {
        "server": cluster.server,
        "credentials": str(cluster.credentials),
        "volume": str(cluster.volume),
        "listen": f"0.0.0.0:{next(filter(_is_free, LINK_PORTS))}",
        **more,
    }


def config_for(cluster, rest="boxes.warm = 0", **more):
    table = [f"{key} = {json.dumps(value)}" for key, value in settings_for(cluster, **more).items()]
    return "\n".join(['boxes.runtime = "kubernetes"', rest, "[kubernetes]", *table])


def box_pods(cluster):
    return cluster.get("pods", "--selector=app.kubernetes.io/component=box")


def pod_of(cluster, workspace, kind="room"):
    (box,) = workspace.boxes(kind)

    def reported():
        (pod,) = cluster.get("pods", f"--field-selector=metadata.name=tentbox-{box['id'][:12]}")
        return pod["status"].get("podIP") and pod

    return eventually(reported)


@contextlib.contextmanager
def serving_on(cluster, rest="boxes.warm = 0", **more):
    with tempfile.TemporaryDirectory() as top:
        others = set(cluster.volume.iterdir())
        with Orchestrator(Path(top, "home"), config=config_for(cluster, rest, **more)) as tentbox:
            its_folders = set(cluster.volume.iterdir()) - others
            try:
                yield tentbox
            except BaseException:
                print(tentbox.output[-4000:])
                raise
    assert not [left for folder in its_folders for left in folder.iterdir()]
    homes = {pod["metadata"]["labels"].get("tentbox.home") for pod in box_pods(cluster)}
    assert not homes & {folder.name for folder in its_folders}, "It left pods behind."
