import os
import signal
import socket
import subprocess

import pytest

from orchestrator.base.config import BoxLimits
from orchestrator.base.home import socket_address
from orchestrator.base.quantities import GB
from orchestrator.boxes.in_force import dropped_limits
from tests.support.compose import docker_socket
from tests.support.docker_proxy import docker_proxy
from tests.support.orchestrator import (
    TENTBOX,
    containers_of,
    eventually,
    remove_containers_of,
    run_tentbox,
    write_files,
)

CGROUP_V2 = {
    "cgroup.controllers": "cpu memory pids\n",
    "memory.max": f"{GB}\n",
    "memory.swap.max": "0\n",
    "cpu.max": "100000 100000\n",
    "pids.max": "256\n",
}


@pytest.fixture
def home(images, tmp_path):
    yield tmp_path / "home"
    assert not remove_containers_of(tmp_path / "home/_doctor")
    assert not (tmp_path / "home/_doctor").exists()


@pytest.fixture
def doctor(home):
    """Runs it on a daemon that has the given faults."""

    def run(**faults):
        with docker_proxy(docker_socket(), **faults) as address:
            env = {**os.environ, "DOCKER_HOST": address}
            return run_tentbox("doctor", "--json", "--home", home, env=env)

    return run


def details(ran):
    assert ran.exit == 0, ran.stdout + ran.stderr
    return {check["name"]: check["detail"] for check in ran.json["value"]["checks"]}


def assert_diagnosis(ran, code, cause, fix):
    assert ran.exit == 1, ran.stdout + ran.stderr
    error = ran.json["error"]
    assert (error["code"], cause in error["message"], fix in error["fix"]) == (code, True, True), (
        error
    )


def mounting(source, target):
    """A fault: the box has `source` at `target`, whatever was asked for."""

    def create(config):
        others = [one for one in config["HostConfig"]["Mounts"] if one["Target"] != target]
        mount = {"Type": "bind", "Source": str(source), "Target": target}
        config["HostConfig"]["Mounts"] = [*others, mount]

    return create


def open_folder(path, files=None):
    """One that a box's user may use, whatever the umask."""
    path.mkdir()
    for one in (write_files(path, files or {}), *path.iterdir()):
        one.chmod(0o777)
    return path


def doctor_after_mount(home, *mount):
    """Runs it where only it sees that mount."""
    script = 'home=$1; shift; mount "$@" && exec "$0" doctor --json --home "$home"'
    return run_tentbox("--mount", "sh", "-c", script, TENTBOX, home, *mount, program="unshare")


def test_doctor_starts_a_box_beside_a_running_orchestrator(tentbox):
    seen = details(tentbox.run("doctor", "--json"))
    assert str(tentbox.port) in seen["orchestrator"]
    assert seen["box"].startswith("a build box started and answered")
    assert seen["limits"].startswith("in force: 1 GB of memory")


def test_a_missing_image_is_built_with_progress_and_a_box_is_tried(doctor, images):
    ran = doctor(missing_images=images.values())
    assert "tent image: Step 1/" in ran.stderr
    assert details(ran)["images"].startswith("browser will be built on first use")
    assert "box" in details(ran)


def test_with_no_docker_it_says_to_install_it(home):
    env = {**os.environ, "DOCKER_HOST": f"unix://{home}/nobody.sock"}
    ran = run_tentbox("doctor", "--json", "--home", home, env=env)
    assert_diagnosis(ran, "T0014", "does not answer", "Install and start")


def test_with_a_trusted_role_it_looks_for_node(home):
    write_files(home, {"tentbox.toml": 'trusted = ["staff"]'})
    said = run_tentbox("doctor", "--json", "--home", home, env={**os.environ, "PATH": ""})
    assert "needs Node 24" in said.json["error"]["message"]


def test_an_unknown_oci_runtime_is_traced_to_its_setting(doctor, home):
    write_files(home, {"tentbox.toml": 'boxes.oci_runtime = "no-such"'})
    assert_diagnosis(doctor(), "T0014", "no-such", "boxes.oci_runtime")


def test_another_refusal_does_not_send_the_user_back_to_doctor(doctor):
    ran = doctor(create=lambda config: config["HostConfig"].update(OomScoreAdj=5000))
    assert_diagnosis(ran, "T0014", "Docker refused", "daemon's log")


def test_a_box_that_ends_at_once_is_quoted(doctor):
    ran = doctor(create=lambda config: config.update(Cmd=["sh", "-c", "echo oops >&2; exit 3"]))
    assert_diagnosis(ran, "T0016", "exit code 3.\noops", "docker rmi")


def dropping(*keys):
    return lambda config: [config["HostConfig"].pop(key) for key in keys]


def test_all_limits_that_were_dropped_without_a_warning_are_named(doctor):
    ran = doctor(create=dropping("Memory", "MemorySwap", "NanoCpus", "PidsLimit", "Ulimits"))
    assert_diagnosis(ran, "T9105", "force: memory, ", "cgroup_enable=memory")
    assert_diagnosis(ran, "T9105", " CPU, ", "cpu cgroup")
    assert_diagnosis(ran, "T9105", " processes, ", "pids cgroup")
    assert_diagnosis(ran, "T9105", " file size.", "--ulimit")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "cause", "fix"),
    [
        (("Memory", "MemorySwap"), "force: memory", "cgroup_enable=memory"),
        (("NanoCpus",), "force: CPU.", "cpu cgroup"),
        (("PidsLimit",), "force: processes.", "pids cgroup"),
        (("Ulimits",), "file size.", "--ulimit"),
    ],
    ids=["memory", "cpu", "pids", "ulimits"],
)
def test_a_limit_that_was_dropped_without_a_warning_is_named(doctor, keys, cause, fix):
    assert_diagnosis(doctor(create=dropping(*keys)), "T9105", cause, fix)


def test_limits_are_read_from_the_files_of_cgroup_v2_too(doctor, tmp_path):
    cgroup = open_folder(tmp_path / "cgroup", CGROUP_V2)
    assert "limits" in details(doctor(create=mounting(cgroup, "/sys/fs/cgroup")))
    write_files(cgroup, {"cpu.max": "max 100000\n", "pids.max": "max\n"})
    ran = doctor(create=mounting(cgroup, "/sys/fs/cgroup"))
    assert_diagnosis(ran, "T9105", "force: CPU, processes.", "pids cgroup")


@pytest.mark.parametrize(
    ("said", "can_swap"),
    [
        ("memory.swap.max:0", False),
        ("memory.swap.max:max", True),
        (f"memory/memory.memsw.limit_in_bytes:{GB}", False),
        (f"memory/memory.memsw.limit_in_bytes:{2 * GB}", True),
        ("", True),
    ],
)
def test_a_swap_limit_is_missed_only_on_a_host_that_has_swap(said, can_swap):
    assert ("swap" in dropped_limits(said, BoxLimits(), has_swap=True)) == can_swap
    assert "swap" not in dropped_limits(said, BoxLimits(), has_swap=False)


def test_a_socket_that_does_not_cross_points_to_compose_in_dev_too(doctor, home, tmp_path):
    # As a virtual machine sees it: the file is there, and nothing listens behind it.
    link = open_folder(tmp_path / "link")
    with socket.socket(socket.AF_UNIX) as dead, socket_address(link / "link.sock") as address:
        dead.bind(address)
    (link / "link.sock").chmod(0o666)
    fault = mounting(link, "/box/link")
    assert_diagnosis(doctor(create=fault), "T0014", "do not cross", "compose.yaml")

    app = write_files(tmp_path / "app", {"index.html": ""})
    with docker_proxy(docker_socket(), create=fault) as address:
        env = {**os.environ, "DOCKER_HOST": address}
        dev = run_tentbox("dev", app, "--port", 0, "--json", "--home", home, env=env, timeout=90)
    assert_diagnosis(dev, "T0014", "do not cross", "compose.yaml")
    assert containers_of(home) == []


@pytest.mark.parametrize("folder", ["link", "project", "work"])
def test_a_mount_that_is_not_our_folder_points_to_compose(doctor, tmp_path, folder):
    ran = doctor(create=mounting(open_folder(tmp_path / "other"), f"/box/{folder}"))
    assert_diagnosis(ran, "T0014", f"its {folder} folder is not the folder", "compose.yaml")


def test_a_daemon_that_lacks_our_folders_points_to_compose(doctor, tmp_path):
    ran = doctor(create=mounting(tmp_path / "not-there", "/box/link"))
    assert_diagnosis(ran, "T0014", "does not see Tentbox's home", "compose.yaml")


@pytest.mark.parametrize(
    ("option", "code", "cause", "fix"),
    [
        ("name=rootless", "T0014", "Rootless Docker", "runs as root"),
        ("name=userns", "T0014", "userns-remap", "daemon.json"),
        ("name=cgroupns", "T0022", "cannot write in its work folder", "local disk"),
    ],
    ids=["rootless", "userns-remap", "neither"],
)
def test_a_work_folder_that_the_box_cannot_write_is_traced(doctor, option, code, cause, fix):
    ran = doctor(
        create=lambda config: config.update(User="4321:4321"),
        info={"SecurityOptions": [option]},
    )
    assert_diagnosis(ran, code, cause, fix)


def test_a_rootless_daemon_whose_boxes_work_is_not_blamed(doctor, tmp_path):
    info = {"SecurityOptions": ["name=rootless"], "DockerRootDir": str(tmp_path / "elsewhere")}
    assert details(doctor(info=info))["docker's data"].endswith("cannot be seen from here")


def test_low_disk_for_dockers_data_is_named(doctor):
    ran = doctor(info={"DockerRootDir": "/proc"})  # which has no free blocks
    assert_diagnosis(ran, "T0022", "free for Docker's data", "docker system df")


def test_a_disk_below_the_configured_floor_is_named(doctor, home):
    write_files(home, {"tentbox.toml": 'boxes.min_free_disk = "9999TB"'})
    assert_diagnosis(doctor(), "T0022", "nearly full", "boxes.min_free_disk")


@pytest.mark.needs_root
def test_low_disk_for_the_home_is_named(home):
    home.mkdir()
    ran = doctor_after_mount(home, "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs", home)
    assert_diagnosis(ran, "T0022", "Only 8 MB is free for the home folder", "--home")


@pytest.mark.needs_root
def test_a_low_inotify_limit_is_only_a_note(home, tmp_path):
    write_files(tmp_path, {"low": "8192\n"})
    limit = "/proc/sys/fs/inotify/max_user_watches"
    ran = doctor_after_mount(home, "--bind", tmp_path / "low", limit)
    assert details(ran)["note"].startswith("fs.inotify.max_user_watches is only 8192")


def test_the_box_of_a_doctor_that_was_killed_is_removed_by_the_next(doctor, home):
    with subprocess.Popen([TENTBOX, "doctor", "--home", home], stdout=subprocess.DEVNULL) as first:
        eventually(lambda: containers_of(home / "_doctor"))
        first.kill()
    assert first.returncode == -signal.SIGKILL
    assert "box" in details(doctor())
    assert containers_of(home / "_doctor") == []
