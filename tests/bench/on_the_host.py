"""Vite and Chromium as a developer runs them: on the host, with all of its cores."""

import contextlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.host_node import path_with_node
from tests.support.outside import run_npm

# Without hot updates, which a page that is reloaded would only pay for.
DEV_SERVER = """
import { createServer } from 'vite'
const server = await createServer({ logLevel: 'error', server: { host: '127.0.0.1', hmr: false } })
await server.listen()
console.log(server.resolvedUrls.local[0])
"""


@dataclass(frozen=True)
class Vite:
    project: Path
    env: dict[str, str]

    @classmethod
    def of(cls, images, project):
        """For a project with its packages. It runs on the Node that boxes have."""
        return cls(project, {**os.environ, "PATH": path_with_node(images, project.parent / "node")})

    @classmethod
    def of_a_copy(cls, images, workspace, top):
        """For a workspace that uses the image's packages."""
        project = shutil.copytree(workspace.project, top / "peer")
        return cls.of(images, run_npm(images, "cp -r /opt/tent/node_modules .", project))

    def build(self):
        command = ("node", "node_modules/vite/bin/vite.js", "build")
        subprocess.run(command, cwd=self.project, env=self.env, check=True, capture_output=True)

    def has_built(self, text):
        return any(text in file.read_text() for file in self.project.glob("dist/assets/*.js"))

    @contextlib.contextmanager
    def serving(self):
        """The dev server's address."""
        command = ("node", "--input-type=module", "--eval", DEV_SERVER)
        options = {"cwd": self.project, "env": self.env, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **options) as server:
            try:
                yield server.stdout.readline().strip()
            finally:
                server.kill()


def launch_chromium(playwright):
    """The one that browser boxes have."""
    program = shutil.which("chromium-headless-shell")
    assert program, "This benchmark needs `apt-get install chromium-headless-shell`."
    return playwright.chromium.launch(executable_path=program)
