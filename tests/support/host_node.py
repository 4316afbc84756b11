"""A Node for trusted workspaces, copied out of the tent image, so that the host needs none."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.outside import LABEL

# /opt/node in a base made here, /usr/local in the official image.
PACK = """
top=$(node --print 'path.resolve(process.execPath, "../..")')
tar --create --directory "$top" bin lib"""


@pytest.fixture(scope="session")
def host_path(images, tmp_path_factory):
    """A PATH that leads to it. Import this fixture to use it."""
    return path_with_node(images, tmp_path_factory.getbasetemp() / "node")


def path_with_node(images, top):
    if not top.exists():  # each module that imports the fixture has one of its own
        draft = tempfile.mkdtemp(dir=top.parent)
        run = ["docker", "run", "--rm", "--label", LABEL, "--log-driver", "none", images["tent"]]
        with subprocess.Popen([*run, "sh", "-ec", PACK], stdout=subprocess.PIPE) as packing:
            subprocess.run(["tar", "-x", "-C", draft], stdin=packing.stdout, check=True)
        assert packing.returncode == 0
        Path(draft).rename(top)
    return f"{top / 'bin'}{os.pathsep}{os.environ['PATH']}"


def processes_in(folder):
    """What the kernel says is working in a folder, deleted or not, whatever marks it carries."""
    found = []
    for pid in psutil.pids():
        with contextlib.suppress(OSError, psutil.Error):
            if os.readlink(f"/proc/{pid}/cwd").startswith(f"{folder}/"):
                found.append(psutil.Process(pid))
    return found
