"""Installing tent on the host, with a script in npm's place."""

import subprocess
import sys

import pytest
import trio

from orchestrator import Code, TentError
from orchestrator.boxes.local.install import install_tent, tent_folder
from tests.support.orchestrator import eventually, write_files

NPM = """#!/bin/sh
here=$(dirname "$0")
echo "$1" >> "$here/calls"
while [ -e "$here/hold" ]; do sleep 0.01; done
if [ -e "$here/fail" ]; then echo "no registry"; exit 1; fi
if [ "$1" = run ]; then mkdir dist && cp src/tent.ts dist/tent.js; fi
"""
INSTALL = """
import pathlib, sys, trio
from orchestrator.boxes.local.install import install_tent
trio.run(install_tent, pathlib.Path(sys.argv[1]), print)
"""


@pytest.fixture
def node(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write_files(tmp_path, {"npm": NPM, "calls": ""})
    (tmp_path / "npm").chmod(0o755)
    return tmp_path / "node"


def calls(tmp_path):
    return (tmp_path / "calls").read_text().split()


def cached():
    return {path.name for path in tent_folder().parent.iterdir()} - {"install.lock"}


async def test_it_is_installed_once_however_many_ask(node, tmp_path):
    async with trio.open_nursery() as nursery:
        for _ in range(3):
            nursery.start_soon(install_tent, node, print)
    told = []
    folder = await install_tent(node, told.append)
    assert (calls(tmp_path), told) == (["ci", "run"], [])
    assert (folder / "bin" / "tent").is_file()


async def test_a_failure_says_what_npm_said_and_leaves_nothing(node, tmp_path):
    write_files(tmp_path, {"fail": ""})
    told = []
    with pytest.raises(TentError, match="no registry") as caught:
        await install_tent(node, told.append)
    assert caught.value.code is Code.NO_RUNTIME
    assert "Installing tent" in told[0]
    assert told[-1] is None
    assert cached() == set()


def test_an_installation_that_was_killed_is_done_anew(node, tmp_path):
    write_files(tmp_path, {"hold": ""})
    with subprocess.Popen([sys.executable, "-c", INSTALL, node]) as first:
        try:
            eventually(lambda: calls(tmp_path))
        finally:
            first.kill()
    write_files(tmp_path, {"hold": None})
    assert not tent_folder().exists()
    folder = trio.run(install_tent, node, print)
    assert calls(tmp_path) == ["ci", "ci", "run"]
    assert cached() == {folder.name}
