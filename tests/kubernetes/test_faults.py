"""Nodes, pods and the API server go away."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.on_kubernetes import box_pods, pod_of, serving_on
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
