import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.orchestrator import containers_of, eventually, write_files


def test_after_kill_9_all_is_whole_no_box_leaks_and_no_client_waits(start_tentbox):
    tentbox = start_tentbox()
    app = tentbox.create(template="server")
    app.share()
    app.request("window.held = await fetch('/api/count'); await new Promise(() => {})")
    eventually(lambda: app.eval("'held' in window") == "true")
    version, old_boxes = app.version, {box["id"] for box in app.boxes()}
    assert len(old_boxes) == 3

    tentbox.kill()
    app.save({"o.eval.json.crswap": "half", "io.eval.js": "'waited'"})
    assert tentbox.run("ls", "--json").json["error"]["code"] == "T0006"
    tentbox.start()

    assert app.result().startswith("Error: The eval was cut short, because the orchestrator")
    assert app.result("io") == '"waited"'
    assert (app.version, app.get("/api/count").json()) == (version, {"count": 0})
    assert app.boxes("build") == []
    eventually(lambda: old_boxes.isdisjoint(row["Id"] for row in containers_of(tentbox.home)))


def test_a_container_that_is_not_ours_survives_a_start(start_tentbox, images, tmp_path):
    label = f"tentbox.home={tmp_path}/home-of-another"
    create = ["docker", "create", "--network", "none", "--label", label, images["tent"], "true"]
    stranger = subprocess.check_output(create, text=True).strip()
    try:
        write_files(tmp_path / "home", {"_boxes/stray/in/file": ""})
        start_tentbox()
        eventually(lambda: not (tmp_path / "home/_boxes/stray").exists())
    finally:
        subprocess.run(["docker", "rm", stranger], check=True, capture_output=True)


def test_without_docker_files_are_served_and_builds_say_why_not(start_tentbox, tmp_path):
    tentbox = start_tentbox()
    tentbox.create({"index.html": "<h1>Still here</h1>"}, id="site")
    tentbox.stop()
    no_docker = start_tentbox(env={"DOCKER_HOST": f"unix://{tmp_path}/nobody.sock"})
    site = no_docker.workspace("site")
    assert site.build()["error"]["code"] == "T0014"
    assert "Still here" in site.get().text


@pytest.mark.slow
def test_lost_bundles_are_built_again(start_tentbox):
    tentbox = start_tentbox()
    app = tentbox.create({"index.html": "<title>Back</title>"})
    tentbox.stop()
    shutil.rmtree(tentbox.home / app.id / "bundles")
    tentbox.start()
    assert (app.version, app.findings[0]["code"]) == (None, "T0022")
    assert app.eval("document.title") == '"Back"'


def test_a_second_orchestrator_on_one_home_is_refused(tentbox):
    second = tentbox.run("serve", "--port", "0", "--json")
    assert (second.exit, second.json["error"]["code"]) == (1, "T0007")
    assert tentbox.run("ls").exit == 0


def test_a_stray_that_appears_later_is_removed_too(start_tentbox, images):
    tentbox = start_tentbox()
    label = f"tentbox.home={tentbox.home}"
    create = ["docker", "create", "--network", "none", "--label", label, images["tent"], "true"]
    subprocess.run(create, check=True, capture_output=True)
    eventually(lambda: not containers_of(tentbox.home), pause=0.1)


def test_a_stop_right_after_a_start_leaves_no_stray(start_tentbox, images):
    tentbox = start_tentbox()
    tentbox.stop()
    label = f"tentbox.home={tentbox.home}"
    create = ["docker", "create", "--network", "none", "--label", label, images["tent"], "true"]
    for _ in range(4):
        subprocess.run(create, check=True, capture_output=True)
    tentbox.start()
    tentbox.stop()
    assert containers_of(tentbox.home) == []


def test_a_paused_box_and_a_first_build_are_seen_to_after_kill_9(start_tentbox):
    tentbox = start_tentbox(config='pause_after = "200ms"\nboxes.warm = 0')
    idle = tentbox.create({"index.html": ""})
    eventually(lambda: idle.states() == {"build": "paused"})
    (paused,) = idle.boxes()
    with ThreadPoolExecutor() as threads, tentbox.follow("/events") as events:
        threads.submit(tentbox.create, {"index.html": "<h1>Late</h1>"}, id="late")
        next(event for event in events if event["type"] == "build")
        tentbox.kill()
    tentbox.start()
    eventually(lambda: tentbox.workspace("late").version)
    eventually(lambda: f"Removed the stray box {paused['id'][:12]}, of {idle.id}" in tentbox.output)
    assert paused["id"] not in {row["Id"] for row in containers_of(tentbox.home)}


def test_a_build_that_docker_missed_is_done_once_it_is_back(start_tentbox, tmp_path):
    socket = tmp_path / "docker.sock"
    tentbox = start_tentbox(env={"DOCKER_HOST": f"unix://{socket}"})
    app = tentbox.create({"index.html": "<h1>Back</h1>"})
    assert app.findings[0]["code"] == "T0014"
    socket.symlink_to(os.environ["DOCKER_HOST"].removeprefix("unix://"))
    eventually(lambda: app.version)


def test_a_lost_file_of_a_sleeping_workspace_is_built_again(start_tentbox):
    tentbox = start_tentbox()
    app = tentbox.create({"index.html": "<h1>Whole</h1>"})
    app.sleep()
    shutil.rmtree(tentbox.home / app.id / "bundles/files")
    assert app.get().status_code == 507
    eventually(lambda: "Whole" in app.get().text, pause=0.1)
