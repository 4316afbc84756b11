"""Projects that misbehave, in their build and in their server. A neighbour goes on answering."""

import json
import socket
import subprocess
import threading
import uuid

import pytest

from tests.support.orchestrator import Orchestrator, containers_of, eventually, write_files

SECRET = "only-the-host-knows"
CONFIG = """
[boxes]
build_timeout = "15s"
call_timeout = "4s"
memory = "400MB"
[boxes.browser]
memory = "1GB"
"""
IMPORTS = """
import child_process from 'node:child_process'
import fs from 'node:fs'
import net from 'node:net'
import os from 'node:os'
"""
SPIN = "while (true) {}"
HANG = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)"
EAT_MEMORY = "const hoard = []; while (true) hoard.push(Buffer.alloc(20e6, 1))"
# The shell takes most of the places, since it forks far more cheaply than Node.
FORK = """
const most = 'for n in $(seq 256); do sleep 600 & done'
child_process.spawnSync('sh', ['-c', most], { detached: true, stdio: 'ignore' })
await new Promise((_, refused) => {
  const fork = () => child_process.spawn('sleep', ['600'], { detached: true, stdio: 'ignore' })
    .on('error', refused).on('spawn', fork)
  fork()
})
"""
DIAL_WITH_NONSENSE = """
net.connect('/box/link/link.sock').write('control\\n{"id": 1, "value": "mine"}\\n')
await new Promise((resolve) => setTimeout(resolve, 3000))
"""


def in_build(code):
    return {"index.html": "<h1>Hi</h1>", "vite.config.mjs": f"{IMPORTS}{code}\nexport default {{}}"}


def in_server(code):
    handler = f"""
    async fetch(request) {{
      if (request.url.endsWith('/fine')) return new Response('fine')
      {code}
      return new Response('done')
    }}"""
    return {"server.js": f"{IMPORTS}export default {{ {handler} }}"}


@pytest.fixture(scope="module")
def tentbox(images, tmp_path_factory):
    home = tmp_path_factory.mktemp("strict") / "home"
    with Orchestrator(home, config=CONFIG, env={"OPERATORS_KEY": SECRET}) as orchestrator:
        yield orchestrator


@pytest.fixture(scope="module")
def neighbour(tentbox):
    workspace = tentbox.create({**in_server(""), "neighbours-file.txt": SECRET}, id="neighbour")
    assert workspace.get("/fine").text == "fine"
    return workspace


@pytest.fixture(scope="module")
def visited(tentbox):
    """For the tests that need a browser box."""
    return tentbox.create(template="server")


@pytest.fixture(scope="module")
def site(tentbox):
    """Each test spoils its build, and sees it work again."""
    return tentbox.create(in_build(""))


@pytest.fixture(scope="module")
def service(tentbox):
    """The same for its server."""
    return tentbox.create(in_server(""))


@pytest.fixture(autouse=True)
def _neighbour_keeps_answering(neighbour):
    answers, finished = [], threading.Event()

    def keep_asking():
        while not finished.wait(0.1):
            answers.append(neighbour.get("/fine").text)

    asker = threading.Thread(target=keep_asking)
    asker.start()
    yield
    finished.set()
    asker.join()
    assert {*answers, neighbour.get("/fine").text} == {"fine"}


@pytest.fixture
def look_around(tentbox, neighbour, tmp_path):
    """Code that tries each wall, aimed only at what this test made, and its expected `seen`."""
    host_file = write_files(tmp_path, {"host.txt": SECRET}) / "host.txt"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        code = f"""
        const attempt = (act) => {{ try {{ return act() ?? 'ok' }} catch (e) {{ return e.code }} }}
        const read = (path) => attempt(() => fs.readFileSync(path, 'utf8'))
        const write = (path) => attempt(() => fs.writeFileSync(path, 'x'))
        const environments = fs.readdirSync('/proc').map((pid) => read(`/proc/${{pid}}/environ`))
        const status = (name) => read('/proc/self/status').match(`${{name}}:\\\\s*(\\\\w+)`)[1]
        const seen = {{
          writes: ['/box/project/new', '/box/link/new', '/opt/tent/new'].map(write),
          reads: {json.dumps([str(host_file), str(neighbour.project / "neighbours-file.txt")])}
            .map(read),
          search: child_process.execSync(
            'find / -xdev -name "neighbours-*" -o -name "tentbox.*" 2>/dev/null;' +
            'find /box /tmp -name "neighbours-*" -o -name "tentbox.*"').toString(),
          environment: environments.some((text) => text.includes('OPERATORS_KEY')),
          interfaces: Object.keys(os.networkInterfaces()),
          network: await new Promise((resolve) => net
            .connect({listener.getsockname()[1]}, '127.0.0.1', () => resolve('connected'))
            .on('error', (error) => resolve(error.code))),
          root: process.getuid() === 0,
          walls: ['CapBnd', 'NoNewPrivs', 'Seccomp'].map(status),
        }}
        """
        yield (
            code,
            {
                "writes": ["EROFS"] * 3,
                "reads": ["ENOENT"] * 2,
                "search": "",
                "environment": False,
                "interfaces": ["lo"],
                "network": "ECONNREFUSED",
                "root": False,
                "walls": ["0" * 16, "1", "2"],
            },
        )
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_build_finds_every_wall_standing(tentbox, look_around):
    code, expected = look_around
    app = tentbox.create(in_build(f"{code}\nconsole.log('seen', JSON.stringify(seen))"))
    assert json.loads(app.log.partition("seen ")[2].splitlines()[0]) == expected


def test_a_server_finds_every_wall_standing(tentbox, look_around):
    code, expected = look_around
    assert tentbox.create(in_server(f"{code}\nreturn Response.json(seen)")).get().json() == expected


def test_every_kind_of_box_has_its_limits_and_only_its_own_mounts(tentbox, visited):
    app = visited
    assert app.eval("(await fetch('/api/count')).ok") == "true"
    writable = {
        "build": {"/box/link": False, "/box/project": False, "/box/work": True},
        "room": {"/box/link": False, "/box/project": False},
        "browser": {"/box/link": False},
    }
    assert {box["kind"] for box in app.boxes()} == writable.keys()
    for box in app.boxes():
        (inspected,) = json.loads(subprocess.check_output(["docker", "inspect", box["id"]]))
        host = inspected["HostConfig"]
        mounts = {m["Destination"]: m["RW"] for m in inspected["Mounts"]}
        assert mounts == {"/etc/hosts": False, **writable[box["kind"]]}
        assert (host["NetworkMode"], host["CapDrop"], host["Privileged"]) == (
            "none",
            ["ALL"],
            False,
        )
        assert (host["ReadonlyRootfs"], host["Init"], host["PidsLimit"]) == (True, True, 256)
        assert host["MemorySwap"] == host["Memory"] > 0
        cpu = (0, 500_000, 500_000) if box["kind"] == "browser" else (10**9, 0, 0)
        assert (host["NanoCpus"], host["CpuQuota"], host["CpuPeriod"]) == cpu
        assert "size=" in host["Tmpfs"]["/tmp"]
        assert "max-size" in host["LogConfig"]["Config"]
        assert "nofile" in {limit["Name"] for limit in host["Ulimits"]}
        assert not inspected["Config"]["User"].startswith("0:")


def test_a_page_in_a_browser_box_reaches_only_its_own_workspace(tentbox, visited, neighbour):
    app = visited
    neighbour.save(in_server("console.log('visited')"))
    assert neighbour.build()["ok"]
    assert app.eval(f"(await fetch('{neighbour.url}/', {{ mode: 'no-cors' }})).type") == '"opaque"'
    assert "visited" not in neighbour.log


@pytest.mark.parametrize(
    ("code", "error", "told"),
    [
        ("fs.writeFileSync('/box/project/index.html', 'x')", "T9101", "read-only file system"),
        (HANG, "T0008", "took more than 15 s"),
        pytest.param(SPIN, "T0008", "took more than 15 s", marks=pytest.mark.slow),
        (EAT_MEMORY, "T0037", "400 MB"),
        ("console.error('last words'); process.exit(137)", "T0011", "exit code 137"),
        (FORK, "T0011", "EAGAIN"),
        (DIAL_WITH_NONSENSE, "T0012", "link"),
        ("process.kill(process.ppid, 'SIGKILL')", "T0016", "exit code 137"),
    ],
    ids=["write", "hang", "spin", "memory", "exit", "fork", "nonsense", "kill"],
)
def test_a_build_that_misbehaves_gets_its_own_error_and_the_next_one_works(
    tentbox, site, code, error, told
):
    app, good, mended = site, site.version, f"Mended {uuid.uuid4()}"
    used = {box["id"] for box in app.boxes("build")}
    app.save(in_build(code))
    failed = app.build()["error"]
    assert failed["code"] == error
    assert told in failed["findings"][0]["message"]
    assert failed["findings"] == app.findings
    assert (app.version, app.get().text.count("<h1")) == (good, 1)
    if error == "T0008":  # Docker cannot end an exec, so only the box's end stops the build.
        assert used
        eventually(lambda: used.isdisjoint(row["Id"] for row in containers_of(tentbox.home)))
    app.save({**in_build(""), "index.html": f"<h1>{mended}</h1>"})
    assert app.build()["ok"]
    assert mended in app.get().text


@pytest.mark.parametrize(
    ("code", "error", "told"),
    [
        (SPIN, "T0008", "stuck"),
        (EAT_MEMORY, "T0037", "400 MB"),
        ("console.error('last words'); process.exit(137)", "T0016", "code 137.\nlast words"),
        (f"try {{ {FORK} }} catch (e) {{ console.error(e); process.exit(1) }}", "T0016", "EAGAIN"),
        (DIAL_WITH_NONSENSE, "T0012", "link"),
        (
            """
            const control = process._getActiveHandles().find((one) => one.listenerCount('data'))
            control.write('nonsense\\n')
            await new Promise(() => {})
            """,
            "T0012",
            "nonsense",
        ),
    ],
    ids=["spin", "memory", "exit", "fork", "dial", "control"],
)
def test_a_server_that_misbehaves_gets_its_own_error_and_the_next_request_a_new_room(
    tentbox, service, code, error, told
):
    app, logged = service, service.log.count(error)
    app.save(in_server(code))
    assert app.build()["ok"]
    failed = app.get(headers={"accept": "application/json"}).json()["error"]
    assert failed["code"] == error
    assert told in failed["message"]
    assert app.log.count(error) > logged
    assert app.get("/fine").text == "fine"


def test_a_server_that_prints_without_end_is_held_back(tentbox):
    flood = "setInterval(() => console.log('\\x1b]0;title\\x07'.repeat(500)), 0)"
    app = tentbox.create(in_server(flood))
    assert app.get().text == "done"
    assert eventually(lambda: len(app.log.splitlines()) > 100)
    assert "\x1b" not in tentbox.run("logs", app.id).stdout
    assert app.rm()["ok"]


def test_links_in_a_project_are_never_followed(tentbox, tmp_path):
    host_file = write_files(tmp_path / "host", {"secret.txt": SECRET}) / "secret.txt"
    folder = write_files(tmp_path / "linked", {"index.html": "<h1>Hi</h1>"})

    def make_links(project):
        (project / "file.txt").symlink_to(host_file)
        (project / "public").symlink_to(host_file.parent)

    make_links(folder)
    created = tentbox.run("create", "linked", "--from", folder, "--json").json["value"]
    app = tentbox.workspace("linked")
    make_links(app.project)
    for findings in (created["findings"], app.build()["value"]["findings"]):
        assert {(one["code"], one["where"]["file"]) for one in findings} == {
            ("T0023", "file.txt"),
            ("T0023", "public"),
        }
    for path in ("/file.txt", "/secret.txt", "/public/secret.txt"):
        assert app.get(path).status_code == 404
    assert app.exec("ls", "-A", "/box/project").stdout == "index.html\n"
    app.rm()
    assert host_file.read_text() == SECRET


@pytest.mark.parametrize(
    ("plant", "told"),
    [
        ("fs.rmSync(file); fs.symlinkSync(HOST, file)", "is a link"),
        ("fs.rmSync(file); child_process.execFileSync('mkfifo', [file])", "is a pipe"),
        ("fs.rmSync(description); fs.symlinkSync(HOST, description)", "is a link"),
        ("fs.rmSync(description); child_process.execFileSync('mkfifo', [description])", "a pipe"),
        ("fs.renameSync(out, `${out}x`); fs.symlinkSync(`${HOST}/..`, out)", "cannot be read"),
    ],
    ids=["link", "pipe", "linked description", "piped description", "linked folder"],
)
def test_a_bundle_with_a_link_or_a_pipe_is_refused(tentbox, tmp_path, plant, told):
    host_file = write_files(tmp_path, {"secret.txt": SECRET}) / "secret.txt"
    # The description is written last, which is the moment to spoil the bundle.
    app = tentbox.create(
        in_build(f"""
        const HOST = {json.dumps(str(host_file))}, write = fs.writeFileSync
        fs.writeFileSync = (description, ...rest) => {{
          write(description, ...rest)
          if (!String(description).endsWith('/description.json')) return
          const out = description.replace('/description.json', '')
          const file = `${{out}}/files/${{fs.readdirSync(`${{out}}/files`)[0]}}`
          {plant}
        }}""")
    )
    (finding,) = app.findings
    assert (app.version, finding["code"]) == (None, "T0013")
    assert told in finding["message"]
    assert SECRET not in app.get().text
    assert host_file.read_text() == SECRET


def test_a_build_cannot_ask_for_an_eval(tentbox, visited):
    drop = (
        "for (const at of ['.', '/box/work']) fs.writeFileSync(`${at}/io.eval.js`, 'window.b = 1')"
    )
    app = visited
    app.share()
    app.save(in_build(drop))
    assert app.build()["ok"]
    assert app.eval_file("'b' in window", "io") == "false"


def test_rm_takes_whatever_a_box_left(tentbox):
    app = tentbox.create({"index.html": "<h1>Hi</h1>"})
    (box,) = app.boxes()
    (label,) = (row["Labels"] for row in containers_of(tentbox.home) if row["Id"] == box["id"])
    nest = "for (let n = 0; n < 1500; n++) { fs.mkdirSync('d'); process.chdir('d') }"
    script = f'cd /box/work && mkfifo pipe && ln -s / top && node -e "{nest}" && chmod 0 d .'
    tentbox.api("POST", f"/workspaces/{app.id}/exec", json={"command": ["sh", "-c", script]})
    assert "folders deep" in app.log
    assert app.rm()["ok"]
    assert box["id"] not in {row["Id"] for row in containers_of(tentbox.home)}
    assert not (tentbox.home / "_boxes" / label["tentbox.box"]).exists()
    assert not (tentbox.home / app.id).exists()
