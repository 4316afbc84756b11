"""Somebody who types what a page shows, at a running orchestrator."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from tests.support.api import KEYS, api_url
from tests.support.docs import examples
from tests.support.forks import TENTBOX
from tests.support.orchestrator import PATIENCE, eventually, run_tentbox

A_TURN = r"\bt[0-9a-f]{12}\b"


def commands_of(page):
    """A block of `tentbox` commands gives one for each line. Any other script stays whole."""
    found = []
    for block in examples(page, "sh", "console"):
        if prompted := re.findall(r"^\$ (.*)", block, re.M):
            found += prompted
        elif all(re.match("tentbox |#", line) for line in block.splitlines()):
            found += [line for line in block.splitlines() if not line.startswith("#")]
        else:
            found.append(block)
    return found


class Reader:
    def __init__(self, tentbox, folder, **env):
        self.tentbox = tentbox
        self.folder = folder
        self.env = {
            **os.environ,
            "PATH": f"{Path(TENTBOX).parent}:{os.environ['PATH']}",
            "TENTBOX_HOME": str(tentbox.home),
            **env,
        }
        if "API on" in tentbox.output:
            self.env |= {"TENTBOX_API": api_url(tentbox), "TENTBOX_KEY": KEYS["product"]}

    def types(self, command):
        """With this orchestrator's ports, and the id of the turn that it last printed."""
        command = command.replace(":8400", f":{self.tentbox.port}")
        command = command.replace("http://127.0.0.1:8401", self.env.get("TENTBOX_API", ""))
        command = re.sub(f"TURN|{A_TURN}", lambda _: self._turn, command)
        said = self._run(command)
        if "a moment later" in command:
            said = eventually(lambda: (again := self._run(command))[0] == 0 and again)
        assert said[0] == 0, f"{command}\n{said[1]}"
        assert not re.search(r'"ok": ?false|error T\d', said[1]), f"{command}\n{said[1]}"
        if turn := re.search(A_TURN, said[1]):
            self._turn = turn[0]
        return said[1]

    def runs(self, program):
        command = ["python", "-W", "error", "-c", program]
        done = self._start(command)
        assert (done.returncode, done.stderr) == (0, ""), program
        return done.stdout

    def _run(self, command):
        if command.startswith("tentbox ") and not re.search("[$<>|&\n]", command):
            arguments = shlex.split(command, comments=True)[1:]
            ran = run_tentbox(*arguments, env=self.env, cwd=self.folder, timeout=PATIENCE)
            return ran.exit, ran.stdout + ran.stderr
        done = self._start(["bash", "-ec", command])
        return done.returncode, done.stdout + done.stderr

    def _start(self, command):
        options = {"env": self.env, "cwd": self.folder, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
