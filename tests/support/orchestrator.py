"""A real `tentbox serve` or `tentbox dev`, used through its command, API, door and files."""

import base64
import contextlib
import io
import itertools
import json
import os
import re
import signal
import subprocess
import tarfile
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import docker
import httpx

from orchestrator.base.home import socket_address
from tests.support import forks
from tests.support.forks import TENTBOX

PATIENCE = 90


def eventually(look, seconds=PATIENCE, pause=None):
    """The first true thing that `look` returns.

    Without a `pause` it looks less often as it waits, to leave the CPU to what it waits for.
    """
    began = time.monotonic()
    while not (seen := look()):
        waited = time.monotonic() - began
        assert waited < seconds, f"Still not so after {seconds} s: {look}"
        time.sleep(min(0.05 + waited / 20, 0.2) if pause is None else pause)
    return seen


def write_files(folder, files):
    """Text or bytes by path; None removes a file."""
    for name, content in files.items():
        path = folder / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def tar_of(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def containers_of(home):
    """What Docker itself says of a home's containers."""
    client = docker.from_env()
    try:
        return client.api.containers(all=True, filters={"label": f"tentbox.home={home}"})
    finally:
        client.close()


def remove_containers_of(home):
    left = [row["Id"] for row in containers_of(home)]
    if left:
        subprocess.run(["docker", "rm", "--force", *left], capture_output=True, check=False)
    return left


@dataclass
class Ran:
    exit: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


def run_tentbox(*arguments, program=TENTBOX, check=False, input="", timeout=None, **options):
    with contextlib.ExitStack() as stack:
        stdin, stdout, stderr = (stack.enter_context(tempfile.TemporaryFile("w+")) for _ in "012")
        stdin.write(input)
        stdin.seek(0)
        command = [program, *arguments]
        process = forks.start(command, stdin=stdin, stdout=stdout, stderr=stderr, **options)
        try:
            process.wait(timeout)
        finally:
            process.kill()
            process.wait()
        for stream in (stdout, stderr):
            stream.seek(0)
        ran = Ran(process.returncode, stdout.read(), stderr.read())
    assert not (check and ran.exit), ran
    return ran


class Orchestrator:
    def __init__(self, home, *, config=None, command=("serve",), program=TENTBOX, env=None):
        self.home = home
        self.workspaces = {}
        self._command = [program, *map(str, command), "--home", str(home)]
        self._program = program
        self._env = {**os.environ, **(env or {})}
        self._numbers = itertools.count(1)
        self._output = home.with_name(f"{home.name}.log")
        if config:
            write_files(home, {"tentbox.toml": config})

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            remove_containers_of(self.home)
            raise
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            self.kill()
            left = remove_containers_of(self.home)
        assert not left, "The orchestrator left containers behind."
        assert self.output.count("Traceback") == self.output.count("accept returned"), self.output

    @property
    def output(self):
        return self._output.read_text()

    def start(self, port=0):
        with self._output.open("a") as output, open(os.devnull) as nothing:
            earlier = output.tell()
            streams = {"stdin": nothing, "stdout": output, "stderr": output}
            self.process = forks.start(
                [*self._command, "--port", str(port)],
                **streams,
                env=self._env,
                cwd=self.home.parent,
            )

        def listening():
            assert self.process.poll() is None, self.output
            said = self._output.read_bytes()[earlier:]
            return re.search(rb"listening on http://\S+:(\d+)\n", said)

        self.port = int(eventually(listening, seconds=200, pause=0.02)[1])

    def stop(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            assert self.process.wait(PATIENCE) == 0, self.output

    def kill(self):
        self.process.kill()
        self.process.wait()

    def run(self, *arguments, **options):
        return run_tentbox("--home", self.home, *arguments, program=self._program, **options)

    def api(self, method, path, **options):
        with socket_address(self.home / "tentbox.sock") as address:
            transport = httpx.HTTPTransport(uds=address, verify=False)
            with httpx.Client(transport=transport, timeout=200, trust_env=False) as client:
                return client.request(method, f"http://tentbox/v1{path}", **options)

    @contextlib.contextmanager
    def follow(self, path):
        """The items of one of the API's streams, which is listening by the time of the block."""
        with (
            socket_address(self.home / "tentbox.sock") as address,
            httpx.Client(
                transport=httpx.HTTPTransport(uds=address, verify=False),
                timeout=PATIENCE,
                trust_env=False,
            ) as client,
            client.stream("GET", f"http://tentbox/v1{path}") as response,
        ):
            assert response.headers["content-type"] == "text/event-stream"
            yield (json.loads(line[6:]) for line in response.iter_lines() if line[:6] == "data: ")

    def metric(self, name):
        text = self.api("GET", "/../metrics").text
        return float(re.search(f"^{re.escape(name)} (.*)$", text, re.MULTILINE)[1])

    def create(self, files=None, *, template=None, id=None):
        """A new workspace, built. The `tentbox` fixture removes it after the test that made it."""
        id = id or f"w{next(self._numbers)}"
        if template:
            made = self.api("POST", "/workspaces", json={"id": id, "template": template})
        else:
            made = self.api("PUT", f"/workspaces/{id}", content=tar_of(files or {}))
        assert made.status_code == 201, made.text
        return self.workspace(id)

    def workspace(self, id):
        return self.workspaces.setdefault(id, Workspace(self, id))

    def visit(self, url, method="GET", *, headers=(), **options):
        """Through the door, with no name to resolve and no cookie kept."""
        parts = urlsplit(url)
        target = parts._replace(netloc=f"127.0.0.1:{self.port}").geturl()
        sent = [("host", parts.netloc), *dict(headers).items()]
        with httpx.Client(verify=False, timeout=PATIENCE, trust_env=False) as client:
            return client.request(method, target, headers=sent, **options)


class Workspace:
    """Methods named after an operation return the API's whole answer, `ok` and all."""

    def __init__(self, orchestrator, id):
        self.orchestrator = orchestrator
        self.id = id
        self.project = Path(self.info["project"])

    def call(self, method, operation="", **options):
        return self.orchestrator.api(method, f"/workspaces/{self.id}{operation}", **options).json()

    @property
    def info(self):
        return self.call("GET")["value"]

    @property
    def url(self):
        return f"http://{self.id}.localhost:{self.orchestrator.port}"

    @property
    def version(self):
        return self.info["version"]

    @property
    def findings(self):
        return self.info["findings"]

    @property
    def log(self):
        return "\n".join(line["text"] for line in self.call("GET", "/logs").get("value", ()))

    def boxes(self, kind=None):
        boxes = self.orchestrator.api("GET", f"/boxes?workspace={self.id}").json()["value"]
        return [box for box in boxes if kind in (None, box["kind"])]

    def save(self, files):
        write_files(self.project, files)

    def build(self):
        return self.call("POST", "/build")

    def check(self):
        return self.call("POST", "/check")

    def share(self):
        return self.call("POST", "/share")

    def unshare(self):
        return self.call("POST", "/unshare")

    def sleep(self):
        return self.call("POST", "/sleep")

    def wake(self):
        return self.call("POST", "/wake")

    def states(self):
        return {box["kind"]: box["state"] for box in self.boxes()}

    def rm(self):
        del self.orchestrator.workspaces[self.id]
        return self.call("DELETE")

    def exec(self, *command):
        path = f"/workspaces/{self.id}/exec"
        lines = self.orchestrator.api("POST", path, json={"command": command}).text.splitlines()
        *chunks, answer = map(json.loads, lines)
        assert answer["ok"], answer

        def text(stream):
            parts = (base64.b64decode(one["data"]) for one in chunks if one["stream"] == stream)
            return b"".join(parts).decode(errors="replace")

        return Ran(answer["value"]["exit"], text("stdout"), text("stderr"))

    def get(self, path="/", *, navigate=False, method="GET", headers=(), **options):
        accept = {"accept": "text/html"} if navigate else {}
        sent = {**accept, **dict(headers)}
        return self.orchestrator.visit(self.url + path, method, headers=sent, **options)

    def invoke(self, name, input=None, *, user=None, roles=()):
        """One of its functions, through the API."""
        body = {"name": name, "input": input, "as": user, "roles": list(roles)}
        return self.call("POST", "/call", json=body)

    def rows(self, table):
        return self.call("GET", "/rows", params={"table": table, "limit": 1000})["value"]["rows"]

    def session(self, user, *roles):
        """The headers of a visitor who has followed a signed link."""
        link = self.call("GET", "/url", params={"as": user, "role": roles})["value"]
        return {"cookie": self.orchestrator.visit(link).headers["set-cookie"].partition(";")[0]}

    @contextlib.contextmanager
    def stream(self, path):
        """The lines of a response that is still coming."""
        url = f"http://127.0.0.1:{self.orchestrator.port}{path}"
        options = {"timeout": PATIENCE, "trust_env": False, "verify": False}
        with httpx.stream("GET", url, headers={"host": f"{self.id}.localhost"}, **options) as got:
            assert got.status_code == 200, got.read()
            yield got.iter_lines()

    def eval(self, source, channel="o"):
        """The result's text, be it a value or an error. Needs no share."""
        body = json.dumps({"source": source, "io": channel == "io"})
        answer = self.call(
            "POST", "/eval", content=body, headers={"content-type": "application/json"}
        )
        return answer["value"] if answer["ok"] else answer["error"]["message"]

    def eval_file(self, source, channel="o"):
        """The same through a shared folder, by the protocol."""
        self.request(source, channel)
        return self.result(channel)

    def request(self, source, channel="o"):
        self.save({f"{channel}.eval.js.tmp": source})
        (self.project / f"{channel}.eval.js.tmp").rename(self.project / f"{channel}.eval.js")

    def result(self, channel="o"):
        request, result, swap = (
            self.project / f"{channel}.eval.{ending}" for ending in ("js", "json", "json.crswap")
        )
        eventually(lambda: not request.exists(), pause=0.001)
        eventually(lambda: result.exists() and not swap.exists(), pause=0.001)
        return result.read_bytes().decode()
