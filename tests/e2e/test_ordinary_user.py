"""The orchestrator needs no root: being in Docker's group is enough."""

import os
import socket

import pytest

from orchestrator.base.home import socket_address
from tests.support.compose import docker_socket
from tests.support.orchestrator import containers_of, run_tentbox, write_files
from tests.support.ordinary_user import UID, users_tentbox

pytestmark = pytest.mark.needs_root

# Locked at every level, on the way back up.
LEAVE_A_MESS = """
const fs = require('node:fs')
process.chdir('/box/work')
for (let n = 0; n < 90; n++) { fs.mkdirSync('deep'); process.chdir('deep') }
fs.writeFileSync('file', '', { mode: 0 })
for (let n = 0; n < 90; n++) { process.chdir('..'); fs.chmodSync('deep', 0) }
fs.chmodSync('.', 0)
setTimeout(() => {}, 60_000)
"""


@pytest.fixture
def in_dockers_group(images, tmp_path):
    write_files(tmp_path, {"app/index.html": "<title>One</title>"})
    return users_tentbox(tmp_path, groups=[os.stat(docker_socket()).st_gid])


def test_the_main_job_works_for_a_user_in_dockers_group(in_dockers_group, start_tentbox, tmp_path):
    tentbox = start_tentbox(None, command=("dev", tmp_path / "app"), program=in_dockers_group)
    assert os.stat(f"/proc/{tentbox.process.pid}").st_uid == UID != 0
    app = tentbox.workspace("app")
    assert "<title>One</title>" in app.get().text
    app.save({"index.html": "<title>Two</title>"})
    assert app.eval_file("document.title") == '"Two"'

    assert tentbox.run("create", "shop", "--template", "server").exit == 0
    shop = tentbox.workspace("shop")
    assert shop.get("/api/count").json() == {"count": 0}
    assert shop.exec("id", "-u").stdout == f"{UID}\n"
    assert shop.exec("touch", "/box/work/shops").exit == 0
    (work,) = (mark.parent for mark in tentbox.home.glob("_boxes/*/work/shops"))
    # What cannot be measured is over the quota.
    assert "T7102" in tentbox.run("box", "exec", "shop", "--", "node", "-e", LEAVE_A_MESS).stderr

    assert tentbox.run("rm", "shop").exit == 0
    assert not work.exists()
    assert not (tentbox.home / "shop").exists()
    assert tentbox.run("doctor").stdout.endswith("All is well.\n")
    tentbox.stop()
    assert containers_of(tentbox.home) == []
    assert list(tentbox.home.glob("_boxes/*")) == []


def test_doctor_tells_a_user_outside_dockers_group_to_join_it(images, tmp_path, monkeypatch):
    if os.geteuid() != 0:  # who cannot leave a group, and so is shown a socket that is closed
        with socket.socket(socket.AF_UNIX) as closed, socket_address(tmp_path / "s") as address:
            closed.bind(address)
        (tmp_path / "s").chmod(0)
        monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/s")
    program = users_tentbox(tmp_path, groups=[])
    ran = run_tentbox("doctor", "--home", tmp_path / "home", program=program)
    assert ran.exit == 1
    assert "error T0014: This user may not use Docker" in ran.stderr
    assert "usermod -aG docker" in ran.stderr


def test_doctor_names_a_home_that_the_user_cannot_write_in(in_dockers_group, tmp_path):
    home = write_files(tmp_path / "home", {"other.txt": ""})
    home.chmod(0o555)
    error = run_tentbox("doctor", "--json", "--home", home, program=in_dockers_group).json["error"]
    assert (error["code"], "may not write in the home" in error["message"]) == ("T0022", True)
