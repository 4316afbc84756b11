"""What the tests need from outside Tentbox: npm packages, and a visitor's browser."""

import contextlib
import io
import os
import re
import secrets
import subprocess
import tarfile
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.orchestrator import eventually

LABEL = "tentbox.tests=1"


def npm_package(images, name, into):
    """Fetched by the npm of the tent image, so that the host needs no Node."""
    script = f"cd /tmp && npm pack --silent {name} >&2 && cat ./*.tgz"
    run = ["docker", "run", "--rm", "--label", LABEL, "--network", "host", "--env", "HOME=/tmp"]
    packed = subprocess.check_output([*run, images["tent"], "sh", "-c", script])
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        for member in archive:
            if member.isfile() and ".." not in member.name:
                (into / member.name).parent.mkdir(parents=True, exist_ok=True)
                (into / member.name).write_bytes(archive.extractfile(member).read())
    return into / "package"


def run_npm(images, script, into):
    """Runs a shell script in the folder `into`, with the tent image's npm and the registry."""
    into.mkdir(parents=True, exist_ok=True)
    settings = ("yes=true", "ignore_scripts=true", "audit=false", "fund=false", "loglevel=error")
    command = [
        *("docker", "run", "--rm", "--label", LABEL, "--network", "host", "--env", "HOME=/tmp"),
        *(f"--env=npm_config_{setting}" for setting in settings),
        *("--user", f"{os.getuid()}:{os.getgid()}", "--volume", f"{into}:/work"),
        *("--workdir", "/work", images["tent"], "sh", "-ec", script),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return into


def files_in(folder):
    """A generated project's bytes by path, as `create` takes them."""
    paths = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {
        str(name): path.read_bytes()
        for name, path in paths.items()
        if not {"node_modules", ".git"} & set(name.parts)
    }


@contextlib.contextmanager
def visitors_browser(images):
    """A Chromium that reaches the door over TCP, as a person's does."""
    name = f"tentbox-tests-{secrets.token_hex(6)}"
    # Attached, so that Ctrl-C ends it even while Playwright is too busy to let us clean up.
    command = [
        *("docker", "run", "--rm", "--init", "--name", name, "--label", LABEL),
        *("--network", "host", "--env", "HOME=/tmp", "--env", "TINI_KILL_PROCESS_GROUP=1"),
        *("--shm-size", "256m", images["browser"]),
        *("chromium-headless-shell", "--no-sandbox", "--remote-debugging-port=0"),
        "--disable-background-networking",
        "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with tempfile.NamedTemporaryFile() as said, subprocess.Popen(command, stderr=said):
        try:
            address = eventually(lambda: re.search(r"(ws://\S+)\n", Path(said.name).read_text()))
            with sync_playwright() as playwright:
                yield playwright.chromium.connect_over_cdp(address[1])
        finally:
            subprocess.run(["docker", "rm", "--force", name], capture_output=True, check=False)
