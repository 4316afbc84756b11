"""From create to the first answer of one Node server, beside `opensandbox-server` on this daemon.

OpenSandbox copies an agent into each sandbox, from an image that only a registry has. An empty file
takes its place here, which spares the peer that copy and the agent's start.
"""

import contextlib
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from tests.bench.measuring import quietly, record
from tests.bench.starts import milliseconds, open_product, tent_image
from tests.support.orchestrator import eventually, tar_of, write_files
from tests.support.outside import LABEL

PACKAGE = "opensandbox-server==1.1.1"
VENV = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "tentbox-bench", PACKAGE).expanduser()
ROUNDS = 8
SERVER = """require('http')
  .createServer((request, response) => response.end('{"count": 0}'))
  .listen(Number(process.env.PORT), '127.0.0.1')"""
NO_AGENT = """FROM {image}
USER root
RUN touch /execd && printf '#!/bin/sh\\nexec "$@"\\n' >/bootstrap.sh && chmod 755 /bootstrap.sh"""
# The host's network is its quickest, and the only one on a daemon without a bridge.
SETTINGS = """
server = {{ host = "127.0.0.1", port = {port}, api_key = "{key}" }}
runtime = {{ type = "docker", execd_image = "{agent}" }}
store = {{ type = "sqlite", path = "{top}/store.db" }}
docker.network_mode = "host"
"""


def installed():
    program = VENV / "bin/opensandbox-server"
    if not program.exists():
        quietly(sys.executable, "-m", "venv", VENV)
        quietly(VENV / "bin/pip", "install", PACKAGE)
    return program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answer_of(client, url):
    with contextlib.suppress(httpx.ConnectError):
        return client.get(url).raise_for_status().json()
    return None


@contextlib.contextmanager
def open_peer(top, image):
    # At its start it removes those that have expired, whoever made them.
    others = quietly("docker", "ps", "--all", "--quiet", "--filter", "label=opensandbox.io/id")
    assert not others, "This daemon has OpenSandbox containers, which are to be left alone."
    port, key = free_port(), secrets.token_hex(16)
    agent = f"tentbox-bench/no-agent:{secrets.token_hex(6)}"
    settings = SETTINGS.format(port=port, key=key, agent=agent, top=top)
    write_files(top, {"peer.toml": settings, "agent/Dockerfile": NO_AGENT.format(image=image)})
    command = [installed(), "--config", top / "peer.toml"]
    with contextlib.ExitStack() as stack:
        quietly(
            "docker", "build", "--network", "none", "--label", LABEL, "-t", agent, top / "agent"
        )
        stack.callback(quietly, "docker", "rmi", agent)
        log = stack.enter_context((top / "peer.log").open("w"))
        env = {**os.environ, "HOME": str(top)}
        process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log, env=env))
        stack.callback(process.terminate)
        options = {"headers": {"open-sandbox-api-key": key}, "timeout": 60, "trust_env": False}
        api = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", **options))
        eventually(lambda: process.poll() is not None or answer_of(api, "/health"))
        assert process.poll() is None, (top / "peer.log").read_text()
        yield api


def peers_turn(api, visitor, image):
    port = free_port()
    sandbox = {
        "image": {"uri": image},
        "entrypoint": ["node", "--eval", SERVER],
        "env": {"PORT": str(port)},
        "resourceLimits": {"cpu": "1", "memory": "1Gi"},
    }
    with contextlib.ExitStack() as stack:

        def create():
            made = api.post("/v1/sandboxes", json=sandbox)
            assert made.is_success, made.text
            stack.callback(
                lambda: api.delete(f"/v1/sandboxes/{made.json()['id']}").raise_for_status()
            )
            return eventually(lambda: answer_of(visitor, f"http://127.0.0.1:{port}"), pause=0.005)

        took, answer = milliseconds(create)
    assert answer == {"count": 0}
    return took


def main():
    image, archive = tent_image(), tar_of({"server.js": SERVER})
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_peer(Path(scratch), image) as api,
        httpx.Client(trust_env=False) as visitor,
        open_product() as product,
    ):

        def create():
            product.count(id := product.create(archive=archive))
            return id

        def one_round():
            product.settle()
            took, id = milliseconds(create)
            product.rm(id)
            product.settle()
            return took, peers_turn(api, visitor, image)

        ours, peer = zip(*[one_round() for _ in range(ROUNDS + 1)][1:], strict=True)
    what = "Create from the user's files, to a Node server's first answer"
    record(what, ours, "OpenSandbox, without its agent", peer, "ms")
