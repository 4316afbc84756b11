"""The commands with which an operator looks after boxes."""

import json
import signal
import subprocess
import tarfile

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.orchestrator import TENTBOX, containers_of, eventually
from tests.support.projects import SERVER, building_with


def value(tentbox, *arguments):
    answer = tentbox.run(*arguments, "--json").json
    assert answer["ok"], answer
    return answer["value"]


def test_sleep_removes_the_boxes_and_wake_starts_what_answers(tentbox):
    for files, kind in ((SERVER, "room"), ({"index.html": ""}, "build")):
        app = tentbox.create(files)
        (box,) = app.boxes()
        assert tentbox.run("sleep", app.id).stdout == f"{app.id} is asleep.\n"
        assert box["id"] not in {row["Id"] for row in containers_of(tentbox.home)}
        assert value(tentbox, "wake", app.id)["state"] == "awake"
        assert app.states() == {kind: "running"}


@pytest.mark.slow
def test_a_box_of_any_kind_can_be_measured_restarted_and_stopped(tentbox):
    app = tentbox.create({**SERVER, "index.html": ""})
    assert app.eval("(await fetch('/born')).ok") == "true"
    measured = value(tentbox, "box", "stats", app.id)
    assert {box["kind"] for box in measured} == {"build", "room", "browser"}
    assert "MB / 1 GB" in tentbox.run("box", "stats").stdout
    for old in measured:
        assert 0 < old["memory"] < old["memory_limit"]
        assert min(old["cpu_seconds"], old["pids"]) > 0
        assert (old["disk"] > 0) == (old["kind"] == "build")
        new = value(tentbox, "box", "restart", old["id"][:12])
        assert (new["id"] != old["id"], app.boxes(old["kind"])) == (True, [new])
    (room,) = app.boxes("room")
    app.sleep()
    assert tentbox.run("box", "stop", room["id"], "--json").json["error"]["code"] == "T0001"
    app.wake()
    assert tentbox.run("box", "stop", app.boxes("room")[0]["id"]).exit == 0
    assert (app.boxes(), app.get("/born").status_code) == ([], 200)


@pytest.mark.parametrize("box", ["", "a", "../../workspaces", "\udcff"], ids=repr)
def test_what_is_not_a_boxs_id_stops_nothing(tentbox, box):
    assert tentbox.run("box", "stop", box, "--json").json["error"]["code"] == "T0002"


@pytest.mark.slow
def test_twenty_quick_restarts_leave_one_room(tentbox):
    app = tentbox.create(SERVER)
    app.wake()
    ids = [app.boxes("room")[0]["id"]]
    for _ in range(20):
        ids.append(tentbox.api("POST", f"/boxes/{ids[-1]}/restart").json()["value"]["id"])
    assert len(set(ids)) == 21
    assert set(ids) & {row["Id"] for row in containers_of(tentbox.home)} == {ids[-1]}


def test_prune_takes_strays_and_on_request_idle_boxes_but_none_in_use(start_tentbox, images):
    tentbox = start_tentbox()
    app = tentbox.create(SERVER)
    label = f"tentbox.home={tentbox.home}"
    create = ["docker", "create", "--network", "none", "--label", label, images["tent"], "true"]
    with app.stream("/ticks"):
        subprocess.run(create, check=True, capture_output=True)
        assert tentbox.run("box", "prune").exit == 0
        assert len(containers_of(tentbox.home)) == len(app.boxes()) == 2
        assert [box["kind"] for box in value(tentbox, "box", "prune", "--idle")["idle"]] == [
            "build"
        ]
        assert app.states() == {"room": "running"}


def test_export_writes_the_sources_and_follows_no_link(tentbox, tmp_path):
    files = {"index.html": b"<h1>Hi</h1>", "é/deep/data.bin": bytes(range(256)) * 5000}
    app = tentbox.create(files)
    app.save({"o.eval.json": "1", "node_modules/x.js": ""})
    (tmp_path / "secret").write_text("the host's")
    (app.project / "link").symlink_to(tmp_path / "secret")
    exported = value(tentbox, "export", app.id, tmp_path / "out.tar")
    assert [finding["where"]["file"] for finding in exported["findings"]] == ["link"]
    with tarfile.open(tmp_path / "out.tar") as archive:
        assert {member.name: archive.extractfile(member).read() for member in archive} == files

    before = (tmp_path / "out.tar").read_bytes()
    assert "T0001" in tentbox.run("export", "nobody", tmp_path / "out.tar").stderr
    assert (tmp_path / "out.tar").read_bytes() == before
    for target in (tmp_path, tmp_path / "no/such/out.tar"):
        assert "T0022" in tentbox.run("export", app.id, target).stderr


def test_logs_f_prints_old_and_new_lines_until_ctrl_c_or_rm(tentbox):
    app = tentbox.create(building_with("console.log('old')"))
    command = [TENTBOX, "logs", "-f", app.id, "--home", tentbox.home]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as one, subprocess.Popen(command, **options) as other:
        for follower in (one, other):
            assert follower.stdout.readline().endswith(" old\n")
        other.send_signal(signal.SIGINT)
        assert (other.wait(), other.stderr.read().strip()) == (130, "")
        app.save(building_with("console.log('new \\x1b[2J')"))
        app.build()
        app.rm()
        assert " new \\u001b[2J\n" in one.stdout.read()
        assert one.wait() == 0
    assert tentbox.run("logs", "-f", "nobody").stderr.startswith("error T0001")
    assert tentbox.run("logs", "-f", "nobody", "--json").exit == 2


def test_events_metrics_and_the_json_log_tell_the_same_story(start_tentbox):
    tentbox = start_tentbox(config='log_format = "json"\nboxes.warm = 0')
    with tentbox.follow("/events") as events:
        app = tentbox.create(SERVER, id="app")
        app.get("/exit")
        eventually(lambda: not app.boxes("room"))
        app.save({"server.js": "let = = 1"})
        app.build()
        app.rm()
        seen = [next(events)]
        while seen[-1]["state"] != "removed":
            seen.append(next(events))

    def states(what):
        return [e["state"] for e in seen if e["data"].get("kind", e["type"]) == what]

    assert states("workspace") == ["created", "removed"]
    assert states("room") == ["starting", "running", "stopping", "gone"]
    started, succeeded, _, failed = (event for event in seen if event["type"] == "build")
    assert (started["state"], succeeded["state"]) == ("started", "succeeded")
    assert failed["data"]["findings"][0]["where"]["file"] == "server.js"

    families = text_string_to_metric_families(tentbox.run("metrics").stdout)
    samples = {(s.name, *s.labels.values()): s.value for one in families for s in one.samples}
    assert samples["tentbox_build_seconds_count", "failed"] == 1
    assert samples["tentbox_boxes_ended_total", "T0016", "room"] == 1

    tentbox.stop()
    listening, *lines = tentbox.output.splitlines()
    logged = [json.loads(line) for line in lines]
    assert listening.startswith("listening on")
    assert [line["state"] for line in logged if "state" in line] == [e["state"] for e in seen]
    (warning,) = (line for line in logged if line["level"] == "warning")
    assert (warning["workspace"], warning["error"]["code"]) == ("app", "T0016")
