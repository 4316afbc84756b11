"""What the tests need from outside Tentbox: npm packages, and a visitor's browser."""

import contextlib
import io
import re
import subprocess
import tarfile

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


@contextlib.contextmanager
def visitors_browser(images):
    """A Chromium that reaches the door over TCP, as a person's does."""
    container = subprocess.check_output(
        [
            *("docker", "run", "--detach", "--label", LABEL, "--network", "host"),
            *("--env", "HOME=/tmp", "--shm-size", "256m", images["browser"]),
            *("chromium-headless-shell", "--no-sandbox", "--remote-debugging-port=0"),
            "--disable-background-networking",
            "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ],
        text=True,
    ).strip()

    def address():
        said = subprocess.check_output(["docker", "logs", container], stderr=subprocess.STDOUT)
        return re.search(rb"ws://\S+", said)

    try:
        with sync_playwright() as playwright:
            yield playwright.chromium.connect_over_cdp(eventually(address, pause=0.1)[0].decode())
    finally:
        subprocess.run(["docker", "rm", "--force", container], capture_output=True, check=True)
