"""Nodes, pods and the API server go away."""

import base64
import contextlib
import json
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from orchestrator import Code, TentError
from orchestrator.base.config_kubernetes import KubernetesConfig
from orchestrator.boxes.kubernetes.api import open_api
from orchestrator.boxes.kubernetes.commands import run_command
from tests.kubernetes.cluster import network
from tests.kubernetes.cluster.programs import run
from tests.support.on_kubernetes import box_pods, pod_of, serving_on, settings_for
from tests.support.orchestrator import eventually
from tests.support.projects import JSON, SERVER


@pytest.fixture(scope="module")
def tentbox(cluster):
    with serving_on(
        cluster, 'pause_after = "10m"\nboxes.warm = 0', allow_unenforced_network_policy=True
    ) as opened:
        yield opened


def node_of(cluster, app):
    return pod_of(cluster, app)["spec"]["nodeName"]


def pod_names(cluster):
    return {pod["metadata"]["name"] for pod in box_pods(cluster)}


@contextlib.contextmanager
def refusing_pods(cluster, folder):
    """An admission webhook. Gives a list of statuses, each of which refuses one pod."""
    refusals, asked = [], threading.Event()

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["content-length"])))
            answer = {"uid": review.pop("request")["uid"], "allowed": not refusals}
            answer |= {"status": refusals.pop()} if refusals else {}
            asked.set()
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({**review, "response": answer}).encode())

    def is_asked():
        with contextlib.suppress(AssertionError):
            cluster.kubectl(
                "run", "none", "--image=none", "--dry-run=server", "--namespace=default"
            )
        return asked.is_set()

    certificate, key = folder / "webhook.pem", folder / "webhook.key"
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=webhook"),
        *("-addext", f"subjectAltName=IP:{network.TESTS}", "-out", certificate, "-keyout", key),
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ThreadingHTTPServer((network.TESTS, 0), Webhook) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
        webhook = {
            "name": "refusing.tentbox.test",
            "rules": [{**pods, "operations": ["CREATE"]}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Ignore",
            "clientConfig": {
                "url": f"https://{network.TESTS}:{server.server_port}",
                "caBundle": base64.b64encode(certificate.read_bytes()).decode(),
            },
        }
        kind = "ValidatingWebhookConfiguration"
        about = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "refusing"}}
        try:
            cluster.apply({**about, "kind": kind, "webhooks": [webhook]})
            eventually(is_asked)
            yield refusals
        finally:
            server.shutdown()
            cluster.kubectl("delete", kind, "refusing")


def test_a_conflict_is_not_taken_for_a_pod_that_was_made(tentbox, cluster, tmp_path):
    # As when pods that are made at once collide in the count of a ResourceQuota.
    conflict = {"code": 409, "reason": "Conflict", "message": "the object has been modified"}
    app = tentbox.create(SERVER)
    with refusing_pods(cluster, tmp_path) as refusals:
        refusals += [conflict] * 3
        assert "has been modified" in app.get(headers=JSON).json()["error"]["message"]
        refusals += [conflict] * 2
        assert (app.get().status_code, refusals) == (200, [])


async def test_a_command_that_cannot_reach_its_pod_is_no_failure_of_the_cluster(cluster):
    async with open_api(KubernetesConfig(**settings_for(cluster))) as api:
        with pytest.raises(TentError) as caught:
            await run_command(api, "tentbox-gone", ["true"], print)
    assert caught.value.code is Code.BOX_STOPPED


def test_a_folder_that_cannot_be_deleted_is_named_and_shields_no_other(tentbox, cluster):
    app = tentbox.create(SERVER)
    home = cluster.volume / pod_of(cluster, app, "build")["metadata"]["labels"]["tentbox.home"]
    stuck, stray = home / "a-stuck", home / "z-stray"

    def is_mounted():  # The reaper may come between the two steps.
        stuck.mkdir(exist_ok=True)
        with contextlib.suppress(AssertionError):
            return run("mount", "--bind", stuck, stuck) == ""

    eventually(is_mounted)
    try:
        stray.mkdir()
        assert str(stuck) in tentbox.run("box", "prune", "--json").json["error"]["message"]
        assert not stray.exists()
    finally:
        run("umount", stuck)
    assert tentbox.run("box", "prune", "--json").json["ok"]


def test_a_silent_link_is_kept_alive(tentbox, cluster):
    app = tentbox.create(SERVER)
    address = pod_of(cluster, app, "build")["status"]["podIP"]

    def all_are_timed():
        sockets = run("ss", "-Htno", "state", "established", "dst", address).splitlines()
        return sockets and all("timer:(keepalive," in one for one in sockets)

    eventually(all_are_timed)


def test_an_evicted_pod_is_a_box_that_died(tentbox, cluster):
    app = tentbox.create(SERVER)
    born = app.get().text
    name = pod_of(cluster, app)["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    path = f"/api/v1/namespaces/tentbox/pods/{name}/eviction"
    cluster.kubectl("create", "--raw", path, "--filename=-", input=json.dumps(eviction))
    eventually(lambda: "The cluster took the room away. Eviction API" in app.log)
    answer = app.get()
    assert (answer.status_code, answer.text != born) == (200, True)


def test_with_the_api_server_away_boxes_go_on_and_what_was_missed_is_learnt(tentbox, cluster):
    kept, dying, asleep = (tentbox.create(SERVER) for _ in range(3))
    born, _ = kept.get().text, dying.get()
    (room,) = kept.boxes("room")
    dead = pod_of(cluster, dying)["metadata"]["name"]
    with cluster.without_api():
        assert dying.get("/exit").status_code == 502
        assert asleep.get(headers=JSON).json()["error"]["code"] == "T0014"
        assert tentbox.run("box", "prune", "--json").json["error"]["code"] == "T0014"
        assert kept.get().text == born
    assert kept.get().text == born
    assert kept.boxes("room") == [room]
    eventually(lambda: dead not in pod_names(cluster))
    for app in (dying, asleep):
        eventually(lambda app=app: app.get().status_code == 200)

    # The watch has resumed.
    cluster.kubectl("delete", "pod", f"tentbox-{room['id'][:12]}", "--wait=false")
    eventually(lambda: "The cluster took the room away. Its pod was deleted." in kept.log)


def test_a_frozen_api_server_is_not_taken_for_an_empty_one(tentbox, cluster):
    app = tentbox.create(SERVER)
    born, boxes = app.get().text, app.boxes()
    with cluster.frozen_api():
        assert tentbox.run("box", "prune", "--json").json["error"]["code"] == "T0014"
        assert app.get().text == born
    assert (app.get().text, app.boxes()) == (born, boxes)


def test_a_node_that_is_taken_for_lost_only_for_a_moment_keeps_its_boxes(tentbox, cluster):
    app = tentbox.create(SERVER)
    born, node = app.get().text, node_of(cluster, app)
    cluster.kubectl("taint", "node", node, "node.kubernetes.io/unreachable:NoExecute")
    eventually(lambda: not any(one["spec"].get("taints") for one in cluster.get("nodes")))
    assert "deletionTimestamp" not in pod_of(cluster, app)["metadata"]
    assert app.get().text == born


def test_workspaces_land_on_both_nodes_and_outlive_one_with_their_data(tentbox, cluster):
    apps = [tentbox.create(template="guestbook") for _ in range(4)]
    for app in apps:
        assert app.invoke("sign", {"body": f"In {app.id}"}, user="ann")["ok"]
    streaming, late = tentbox.create(SERVER), tentbox.create(SERVER)
    assert streaming.get().status_code == 200
    lost = node_of(cluster, streaming)
    (left,) = set(cluster.nodes) - {lost}
    assert {node_of(cluster, app) for app in apps} == {lost, left}

    def notes(app):
        answer = app.invoke("latest")
        return answer["ok"] and [row["body"] for row in answer["value"]]

    with streaming.stream("/ticks") as ticks, ThreadPoolExecutor() as visitors:
        assert next(ticks) == "0"
        cluster.kubectl("cordon", left)  # so that the next pod is given to the lost node
        with cluster.without_node(lost):
            held = visitors.submit(late.get)
            eventually(
                lambda: [
                    pod
                    for pod in box_pods(cluster)
                    if pod["status"]["phase"] == "Pending" and pod["spec"].get("nodeName")
                ]
            )
            cluster.kubectl("uncordon", left)
            with pytest.raises(httpx.RemoteProtocolError):
                list(ticks)
            assert held.result().status_code == 200
            for app in apps:
                assert eventually(lambda app=app: notes(app)) == [f"In {app.id}"]
                assert node_of(cluster, app) == left
            streaming.save({"index.html": "Built elsewhere"})
            assert eventually(lambda: streaming.build()["ok"])
            assert streaming.get().text == "Built elsewhere"
            eventually(lambda: {pod["spec"]["nodeName"] for pod in box_pods(cluster)} == {left})
