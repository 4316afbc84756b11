"""The orchestrator in its own image, from the shipped Compose file."""

import json
import subprocess
import tomllib

import pytest

from tests.support.compose import (
    TOP,
    ComposeProject,
    build_image,
    docker,
    docker_socket,
    find_compose,
)
from tests.support.orchestrator import containers_of, eventually, run_tentbox, write_files
from tests.support.ordinary_user import UID, give_to_user
from tests.support.outside import LABEL

# The first test waits for the image to be built.
pytestmark = [pytest.mark.timeout(600), pytest.mark.slow]

ON_LOOPBACK = 'door.listen = "127.0.0.1:8400"\nboxes.warm = 0\n'


@pytest.fixture(scope="module")
def image(images):
    return build_image()


@pytest.fixture(scope="module")
def compose(images, tmp_path_factory):
    return find_compose(tmp_path_factory.mktemp("tools"))


def run_image(image, *options, command):
    return run_tentbox(
        "run",
        "--rm",
        "--label",
        LABEL,
        "--network",
        "none",
        *options,
        image,
        *command,
        program="docker",
    )


def boxes_of(project):
    return {row["Id"] for row in containers_of(project.home)}


def test_the_main_job_works_from_the_compose_file(compose, image, tmp_path):
    folder = give_to_user(write_files(tmp_path / "site", {"index.html": "<title>One</title>"}))
    with ComposeProject(compose, image, folder, ON_LOOPBACK + "boxes.pids = 321") as project:
        project.up()
        assert "<title>One</title>" in project.get("app").text
        write_files(folder, {"index.html": "<title>Two</title>", "o.eval.js": "document.title"})
        eventually((folder / "o.eval.json").exists)
        assert (folder / "o.eval.json").read_text() == '"Two"'
        written = [folder / "o.eval.json", folder / ".tentbox"]
        assert [path.stat().st_uid for path in written] == [UID, UID]

        project.tentbox("create", "shop", "--template", "server")
        assert project.get("shop", "/api/count").json() == {"count": 0}
        inside = project.tentbox(
            *("box", "exec", "shop", "--", "sh", "-c"),
            "cat /proc/self/oom_score_adj; ls /box/link /box/project/server.ts",
        )
        assert inside["stdout"].split() == [
            "900",
            "/box/project/server.ts",
            "/box/link:",
            "link.sock",
        ]
        project.tentbox("rm", "shop")
        assert [info["id"] for info in project.tentbox("ls")] == ["app"]
        seen = {check["name"]: check["detail"] for check in project.tentbox("doctor")["checks"]}
        assert project.home in seen["container"]
        assert "321 processes" in seen["limits"]

        docker("kill", project.container)
        left = boxes_of(project)
        assert left
        project.up()
        eventually(lambda: not left & boxes_of(project), pause=0.1)
        assert "<title>Two</title>" in project.get("app").text

        project.tentbox("build", "app")
        assert "Traceback" not in project.output
        project.compose("down")
        assert boxes_of(project) == set()


def test_two_projects_with_the_same_path_inside_leave_each_others_boxes(compose, image, tmp_path):
    folders = [write_files(tmp_path / name, {"index.html": name}) for name in ("one", "two")]
    with (
        ComposeProject(compose, image, folders[0], ON_LOOPBACK) as one,
        ComposeProject(compose, image, folders[1], ON_LOOPBACK) as two,
    ):
        one.up()
        first = boxes_of(one)
        two.up()
        assert "two" in two.get("app").text
        assert first
        assert boxes_of(two)
        assert first.isdisjoint(boxes_of(two))
        two.compose("down")
        assert first <= boxes_of(one)


def test_the_compose_file_opens_previews_on_the_hosts_loopback_only(compose, tmp_path, monkeypatch):
    monkeypatch.setenv("TENTBOX_PROJECT", str(tmp_path))
    monkeypatch.setenv("TENTBOX_PORT", "8411")
    command = [*compose, "--file", TOP / "images/compose.yaml", "config", "--format", "json"]
    service = json.loads(subprocess.check_output(command))["services"]["tentbox"]
    (port,) = service["ports"]
    assert (port["host_ip"], port["published"], port["target"]) == ("127.0.0.1", "8411", 8411)
    assert service["command"][-2:] == ["--port", "8411"]
    assert service["stop_grace_period"] == "30s"
    (config,) = (one["source"] for one in service["volumes"] if one["target"].endswith(".toml"))
    with open(config, "rb") as file:
        assert tomllib.load(file) == {"door": {"listen": "0.0.0.0:8400", "open_previews": True}}


def test_a_home_in_no_mount_is_refused_with_what_to_mount(image):
    socket = f"{docker_socket()}:/var/run/docker.sock"
    error = run_image(image, "--volume", socket, command=("doctor", "--json")).json["error"]
    assert (error["code"], "is in no volume" in error["message"]) == ("T0014", True)
    assert "named volume" in error["fix"]


def test_the_image_has_the_locked_versions_and_no_dev_tools(image):
    listed = run_image(image, "--entrypoint", "/opt/venv/bin/pip", command=("freeze",)).stdout
    installed = {line.lower().replace("_", "-") for line in listed.splitlines() if "==" in line}
    assert installed <= set((TOP / "requirements.lock").read_text().split())
    names = {line.split("==")[0] for line in installed}
    assert "trio" in names
    assert names.isdisjoint({"pytest", "mypy", "ruff", "playwright", "hatchling"})
