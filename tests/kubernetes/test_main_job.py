"""What users do, with every box a pod."""

import json

import pytest

from tests.support.on_kubernetes import box_pods, pod_of, serving_on
from tests.support.orchestrator import eventually
from tests.support.projects import JSON, SERVER, building_with
from tests.support.raw_visitors import Visitors, read_until
from tests.support.registry import open_registry, server_using

HEADING = """while (!document.querySelector('h1')) await new Promise((go) => setTimeout(go, 20))
document.querySelector('h1').innerText"""
SPINNING = {
    "server.js": """export default { fetch() {
      setTimeout(() => { for (;;); }, 200)
      return new Response()
    } }"""
}


@pytest.fixture(scope="module")
def registry():
    with open_registry() as opened:
        yield opened


@pytest.fixture(scope="module")
def tentbox(cluster, registry):
    config = f"""
        packages.registry = "{registry.url}"
        network.allow = ["127.0.0.1:{registry.server_port}"]
        boxes.room.memory = "200MB"
        boxes.build.disk = "50MB"
        """
    with cluster.enforcing(), serving_on(cluster, config) as opened:
        yield opened


def test_a_workspace_is_built_served_questioned_put_to_sleep_and_woken(tentbox, cluster):
    app = tentbox.create(template="react")
    assert app.findings == []
    assert '<div id="root">' in app.get().text
    app.share()
    assert app.eval_file(HEADING) == '"A React app"'

    source = (app.project / "src/App.tsx").read_text()
    app.save({"src/App.tsx": source.replace("A React app", "From a pod")})
    assert app.eval_file(HEADING) == '"From a pod"'

    app.unshare()
    names = {f"tentbox-{box['id'][:12]}" for box in app.boxes()}
    assert len(names) == 2
    assert names <= {pod["metadata"]["name"] for pod in box_pods(cluster)}
    app.sleep()
    assert app.info["state"] == "asleep"
    assert not names & {pod["metadata"]["name"] for pod in box_pods(cluster)}
    assert "From a pod" in app.get("/src/App.tsx").text
    assert app.eval(HEADING) == '"From a pod"'


def test_calls_keep_their_rows_through_a_sleep_and_a_publish_has_its_own(tentbox, cluster):
    app = tentbox.create(template="guestbook")
    assert app.invoke("sign", {"body": "Hello"}, user="ann")["ok"]
    app.sleep()
    assert [row["body"] for row in app.invoke("latest")["value"]] == ["Hello"]
    published = app.call("POST", "/publish", json={})
    assert published["ok"], published
    live = app.call("POST", "/call", json={"name": "latest", "live": True})
    assert live["value"] == []
    assert not [*cluster.volume.rglob("*.db"), *cluster.volume.rglob("*.db-wal")]


def test_packages_are_installed_and_a_room_reaches_only_allowed_hosts(tentbox, registry):
    registry.publish("left")
    app = tentbox.create(server_using("left", dependencies={"left": "1.0.0"}))
    assert app.get().text == "left@1.0.0"

    relay = """export default {
      fetch: (request) => fetch(new URL(request.url).searchParams.get('to'))
        .then((answer) => answer.text(), (error) => error.cause.message)
        .then((text) => new Response(text)),
    }"""
    app = tentbox.create({"server.js": relay})
    assert json.loads(app.get(params={"to": f"{registry.url}left"}).text)["name"] == "left"
    assert "network.allow" in app.get(params={"to": f"http://127.0.0.1:{tentbox.port}/"}).text


def test_what_a_room_prints_and_how_it_ends_are_told(tentbox):
    server = """export default { fetch(request) {
      console.log('on stdout')
      console.error('on stderr')
      if (request.url.endsWith('/exit')) process.exit(3)
      for (const held = []; request.url.endsWith('/grow'); ) held.push(Buffer.alloc(1e7, 1))
      return new Response('fine')
    } }"""
    app = tentbox.create({"server.js": server})
    error = app.get("/exit", headers=JSON).json()["error"]
    assert error["code"] == "T0016"
    assert error["message"].endswith("exit code 3.\non stderr")
    assert "on stdout" in app.log
    assert app.get("/grow", headers=JSON).json()["error"]["code"] == "T0037"
    assert app.get().text == "fine"


def test_a_build_is_held_to_its_quota_on_the_shared_volume(tentbox):
    filling = "for (let n = 0; n < 8; n++) fs.writeFileSync(`/box/work/${n}`, Buffer.alloc(1e7))"
    app = tentbox.create(building_with(filling))
    assert [finding["code"] for finding in app.findings] == ["T7102"]
    app.save(building_with(""))
    assert app.build()["ok"]


def test_a_crowd_wakes_one_room_and_all_are_answered(tentbox):
    app = tentbox.create(SERVER)
    app.sleep()
    with Visitors(app) as visitors:
        for connection in [visitors.ask("GET /ticks") for _ in range(800)]:
            read_until(connection, b"\r\n0\n")
    assert len(app.boxes("room")) == 1


def test_the_operators_commands_work_on_pods(tentbox):
    app = tentbox.create(SERVER)
    born = app.get().text
    assert app.exec("sh", "-c", "cat server.js; exit 4").exit == 4
    too_long = {"command": ["echo", "{}" * 20_000]}
    assert "T7102" in tentbox.api("POST", f"/workspaces/{app.id}/exec", json=too_long).text
    (room,) = app.boxes("room")
    stats = tentbox.run("box", "stats", "--json", check=True).json["value"]
    (of_the_room,) = [one for one in stats if one["id"] == room["id"]]
    assert 5e6 < of_the_room["memory"] < of_the_room["memory_limit"]
    tentbox.run("box", "restart", room["id"][:12], check=True)
    assert app.get().text != born
    seen = tentbox.run("doctor", "--json", check=True).json["value"]["checks"]
    assert {"kubernetes", "box", "network"} <= {one["name"] for one in seen}


def test_an_idle_pod_is_removed_where_a_container_would_be_paused(tentbox, cluster):
    with serving_on(cluster, 'pause_after = "1s"\nboxes.warm = 0') as brief:
        app = brief.create(SERVER)
        with app.stream("/ticks?n=25") as lines:
            assert len(list(lines)) == 25
        eventually(lambda: app.info["state"] == "asleep")
        assert app.get().status_code == 200


def test_a_start_removes_the_pods_that_a_killed_one_left_and_no_others(tentbox, cluster):
    neighbour = tentbox.create(SERVER)
    born = neighbour.get().text
    with serving_on(cluster) as crashing:
        app = crashing.create(SPINNING)
        app.get()
        stray = pod_of(cluster, app)["metadata"]["name"]
        crashing.kill()
        assert stray in {pod["metadata"]["name"] for pod in box_pods(cluster)}
        crashing.start()
        eventually(lambda: stray not in {pod["metadata"]["name"] for pod in box_pods(cluster)})
        assert app.get().status_code == 200
    assert neighbour.get().text == born
