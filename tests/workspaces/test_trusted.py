"""Workspaces of trusted owners, which run as plain processes."""

import contextlib
import json
import socket

import psutil
import pytest

from orchestrator import TentError
from orchestrator.boxes.local.runtime import open_local
from orchestrator.boxes.runtime import Kind
from tests.support.host_node import host_path, processes_in  # noqa: F401
from tests.support.orchestrator import Orchestrator, containers_of, eventually, tar_of, write_files

TRUSTING = 'trusted = ["staff"]\npause_after = "500ms"\n[boxes]\nwarm = 0\n'
WITHOUT_DOCKER = TRUSTING + 'runtime = "none"\n'

ABOVE_THE_HOME = {
    "package.json": "{broken",
    "tsconfig.json": "{broken",
    "pnpm-workspace.yaml": "",
    "postcss.config.js": "throw new Error('above')",
    ".env": "VITE_WORD=above\nWORD=above",
    "node_modules/react/package.json": "{broken",
    "node_modules/left-pad/index.js": "module.exports = 'above'",
    "node_modules/left-pad/pad.css": "p { order: 1 }",
}

PAGES = {
    "index.html": '<!doctype html><script type="module" src="/main.jsx"></script>',
    "main.jsx": """
        import { createRoot } from 'react-dom/client'
        import Worker from './worker.js?worker'
        import './style.css'
        createRoot(document.body).render(<p>{[Worker, import.meta.env.VITE_WORD]}</p>)""",
    "worker.js": "postMessage(1)",
    "style.css": "p { background: url(missing.png) }",
}
MISSING_PACKAGES = {
    "main.jsx": "import './style.css'; import './pad.js'; import './other.js'",
    "pad.js": "import 'left-pad'",
    "other.js": "import 'nowhere'",
    "style.css": "@import 'left-pad/pad.css';",
    "server.js": "require('left-pad')",
}

LISTENER = """const fs = require('fs')
let padding = 'missing'
try { padding = require('left-pad') } catch {}
const server = require('http').createServer(async (request, response) => {
  if (request.url === '/inner') return response.end(fs.readFileSync('name.txt'))
  if (request.url === '/write') fs.writeFileSync('name.txt', 'overwritten')
  const { port } = server.address()
  const name = await (await fetch(`http://localhost:${port}/inner`)).text()
  const seen = [padding, process.env.WORD ?? 'unset', typeof require('react').createElement]
  response.end(JSON.stringify({ name, port, seen }))
}).listen(PORT)"""

# Left by a server that is stopped or killed, and known by nothing but its descent.
LEAVES_A_DAEMON = """
require('child_process').execSync('env -i setsid sleep 600 >/dev/null 2>&1 &')
require('http').createServer((request, response) => response.end('up')).listen(3000)"""


@pytest.fixture(scope="module")
def trusting(host_path, tmp_path_factory):  # noqa: F811
    top = write_files(tmp_path_factory.mktemp("trusting"), ABOVE_THE_HOME)
    home = top / ".deeper than a socket's address" / ("é" * 60) / "home"
    with Orchestrator(home, config=TRUSTING, env={"PATH": host_path}) as orchestrator:
        yield orchestrator
    assert not processes_in(home)


def create(orchestrator, id, files=None, *, template=None, role="staff"):
    if template:
        body = {"id": id, "template": template, "owner": "ann", "roles": [role]}
        made = orchestrator.api("POST", "/workspaces", json=body)
    else:
        path = f"/workspaces/{id}?owner=ann&role={role}"
        made = orchestrator.api("PUT", path, content=tar_of(files))
    assert made.status_code == 201, made.text
    return orchestrator.workspace(id)


def until_paused(workspace):
    eventually(lambda: {box["state"] for box in workspace.boxes()} == {"paused"}, pause=0.05)


def names_of_stopped(home):
    return {one.name() for one in processes_in(home) if one.status() == psutil.STATUS_STOPPED}


def test_a_server_builds_serves_pauses_sleeps_and_goes_with_no_container(trusting):
    workspace = create(trusting, "counter", template="server")
    assert workspace.get("/api/count", method="POST").json() == {"count": 1}
    assert {box["kind"] for box in workspace.boxes()} == {"build", "room"}
    assert containers_of(trusting.home) == []

    until_paused(workspace)
    assert eventually(lambda: names_of_stopped(trusting.home))
    assert workspace.get("/api/count").json() == {"count": 1}

    assert workspace.call("POST", "/sleep")["value"]["state"] == "asleep"
    assert not processes_in(trusting.home)
    assert workspace.get("/api/count").json() == {"count": 0}

    assert workspace.rm()["ok"]
    assert not processes_in(trusting.home)
    assert not list((trusting.home / "_boxes").iterdir())


@pytest.mark.slow
def test_pages_build_on_the_host_and_only_their_browser_has_a_container(trusting):
    workspace = create(trusting, "pages", template="react")
    assert containers_of(trusting.home) == []
    assert json.loads(workspace.eval("document.querySelector('h1').textContent")) == "A React app"
    assert [row["Labels"]["tentbox.kind"] for row in containers_of(trusting.home)] == ["browser"]

    (before,) = workspace.boxes("build")
    by_hand = workspace.exec("tent", "build", "--dev", "--out", "../work/by-hand", "--json")
    assert by_hand.json["value"] == {"version": workspace.version}
    workspace.save({"public/new.txt": "new"})
    workspace.build()
    assert workspace.get("/new.txt").text == "new"
    assert [box["id"] for box in workspace.boxes("build")] == [before["id"]]


def test_an_owner_without_the_role_gets_a_container_and_the_same_build(trusting):
    trusted = create(trusting, "trusted", PAGES)
    boxed = create(trusting, "boxed", PAGES, role="guest")
    assert [row["Id"] for row in containers_of(trusting.home)] == [boxed.boxes()[0]["id"]]
    assert trusted.version, trusted.findings
    assert (trusted.version, trusted.findings) == (boxed.version, boxed.findings)

    for workspace in (trusted, boxed):
        workspace.save(MISSING_PACKAGES)
        workspace.build()
    assert [finding["code"] for finding in trusted.findings] == ["T1004"] * 4
    assert trusted.findings == boxed.findings


def test_rooms_share_no_port_with_the_host_and_no_file_with_their_bundle(trusting):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        server = LISTENER.replace("PORT", str(port))
        one, two = (
            create(trusting, name, {"server.js": server, "name.txt": name}) for name in ("a", "b")
        )
        seen = ["missing", "unset", "function"]
        assert one.get().json() == {"name": "a", "port": port, "seen": seen}
        assert two.get().json()["name"] == "b"
        two.save({"name.txt": "newer"})
        two.build()
        assert two.get().json()["name"] == "newer"
    for process in processes_in(trusting.home):
        with contextlib.suppress(psutil.NoSuchProcess):  # the old room's
            assert psutil.CONN_LISTEN not in {each.status for each in process.net_connections()}

    assert one.get("/write").json()["name"] == "overwritten"
    one.call("POST", "/sleep")
    assert one.get().json()["name"] == "a"


def test_a_build_that_leaves_a_process_behind_costs_its_box(trusting):
    leak = LEAVES_A_DAEMON.splitlines()[1]
    workspace = create(trusting, "leaky", {"index.html": "<p>", "vite.config.cjs": leak})
    assert workspace.version, workspace.findings
    eventually(lambda: not workspace.boxes())
    assert not processes_in(trusting.home)


def test_no_docker_is_needed_and_nothing_outlives_kill_9(start_tentbox, host_path):  # noqa: F811
    tentbox = start_tentbox(config=WITHOUT_DOCKER, env={"PATH": host_path})
    refused = tentbox.api("POST", "/workspaces", json={"id": "other", "template": "server"})
    assert refused.json()["error"]["code"] == "T9105"

    workspace = create(tentbox, "kept", {"server.js": LEAVES_A_DAEMON})
    assert workspace.get().text == "up"
    until_paused(workspace)
    tentbox.kill()
    eventually(lambda: "sleep" in names_of_stopped(tentbox.home))

    tentbox.start()
    eventually(lambda: not processes_in(tentbox.home))
    assert workspace.get().text == "up"
    assert workspace.rm()["ok"]
    assert not processes_in(tentbox.home)


def test_without_a_right_node_nothing_is_built_anywhere(start_tentbox, tmp_path):
    programs = tmp_path / "programs"
    tentbox = start_tentbox(config=TRUSTING, env={"PATH": str(programs)})
    workspace = create(tentbox, "stuck", template="server")
    (finding,) = workspace.findings
    assert finding["code"] == "T0014"
    assert "Node 24 or later on the host, and there is none on PATH" in finding["message"]

    write_files(programs, {"node": '#!/bin/sh\necho 22.20.0 "$0"'})
    (programs / "node").chmod(0o755)
    assert "node is version 22.20.0" in str(workspace.build())
    assert workspace.version is None
    assert containers_of(tentbox.home) == []


@pytest.mark.parametrize(
    ("home", "kind", "cause"),
    [("c#", Kind.BUILD, "end of a path"), ("home", Kind.BROWSER, "never run as a plain process")],
)
async def test_what_cannot_work_on_the_host_is_refused_with_its_cause(tmp_path, home, kind, cause):
    async with open_local(tmp_path / home, print) as runtime:
        with pytest.raises(TentError, match=cause):
            await runtime.prepare(kind)
