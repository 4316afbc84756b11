"""The shipped Compose file, run with what it takes on a daemon that has no bridge."""

import json
import os
import re
import secrets
import shutil
import subprocess
from pathlib import Path

import httpx
import trio

from orchestrator.boxes.docker.runtime import open_docker
from orchestrator.boxes.recipes import BROWSER, Recipe
from tests.support.orchestrator import PATIENCE, Ran, eventually, remove_containers_of
from tests.support.outside import LABEL

TOP = Path(__file__).parents[2]
ORCHESTRATOR = Recipe(
    "orchestrator",
    BROWSER.base,
    "orchestrator",
    also=("box", "docs", "images", "pyproject.toml", "requirements.lock", "README.md", "LICENSE"),
)


def build_image():
    """As the boxes' images are built, which finds a base where there is no registry."""

    async def build():
        async with open_docker(Path(), None, lambda step: None) as runtime:
            await runtime.images.ensure(ORCHESTRATOR)

    trio.run(build)
    return ORCHESTRATOR.tag


def find_compose(scratch):
    """The machine's own Compose, or else conda-forge's. Debian's is too old for the file."""
    if subprocess.run(["docker", "compose", "version"], capture_output=True).returncode == 0:
        return ["docker", "compose"]
    assert shutil.which("micromamba"), "Install Docker's Compose plugin, or micromamba."
    create = ["micromamba", "create", "--quiet", "--yes", "--prefix", scratch / "compose"]
    channel = ["--override-channels", "--channel", "conda-forge"]
    subprocess.run([*create, *channel, "docker-compose"], check=True)
    return [str(scratch / "compose/bin/docker-compose")]


def docker(*arguments):
    return subprocess.check_output(["docker", *arguments], text=True).strip()


def docker_socket():
    return os.environ["DOCKER_HOST"].removeprefix("unix://")


class ComposeProject:
    """Serves `folder` on the host's network, so its configuration must listen on loopback."""

    def __init__(self, compose, image, folder, config):
        self.name = f"tentbox-tests-{secrets.token_hex(4)}"
        self.folder = folder
        service = {
            "image": image,
            "network_mode": "host",
            "hostname": "not-its-id",
            "labels": [LABEL],
            "command": ["dev", "/app", "--port", "0"],
        }
        override, settings = (folder.with_name(f"{folder.name}.{end}") for end in ("yaml", "toml"))
        lines = [f"{key}: {json.dumps(value)}" for key, value in service.items()]
        lines += ["ports: !reset []", "build: !reset null"]
        override.write_text("services:\n  tentbox:\n" + "".join(f"    {one}\n" for one in lines))
        settings.write_text(config)
        settings.chmod(0o644)
        files = ["--file", TOP / "images/compose.yaml", "--file", override]
        self._command = [*compose, "--project-name", self.name, *files]
        self._env = {
            **os.environ,
            "TENTBOX_PROJECT": str(folder),
            "TENTBOX_CONFIG": str(settings),
            "TENTBOX_DOCKER_SOCKET": docker_socket(),
        }
        self.home = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print(self.output)
        self.compose("down", check=False)
        if self.home:
            remove_containers_of(self.home)
        self.compose("down", "--volumes")

    def compose(self, *arguments, check=True):
        command = [*self._command, *arguments]
        done = subprocess.run(command, env=self._env, input="", capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return Ran(done.returncode, done.stdout, done.stderr)

    @property
    def container(self):
        return f"{self.name}-tentbox-1"

    @property
    def output(self):
        return self.compose("logs", "--no-log-prefix").stdout

    def up(self):
        def ports():
            return re.findall(r"listening on http://\S+:(\d+)\n", self.output)

        def new_port():
            assert docker("inspect", "--format", "{{.State.Running}}", self.container) == "true"
            return ports()[earlier:]

        earlier = len(ports())
        self.compose("up", "--detach")
        # As the daemon names it, which is what the boxes' label holds.
        self.home = docker("volume", "inspect", "--format", "{{.Mountpoint}}", f"{self.name}_home")
        (self.port,) = eventually(new_port, pause=0.3)

    def tentbox(self, *arguments):
        """The command's value."""
        return self.compose("exec", "-T", "tentbox", "tentbox", "--json", *arguments).json["value"]

    def get(self, workspace, path="/"):
        host = {"host": f"{workspace}.localhost:{self.port}"}
        url = f"http://127.0.0.1:{self.port}{path}"
        return httpx.get(url, headers=host, timeout=PATIENCE, trust_env=False)
