"""The host's Node."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.text import clipped, printable

# box/tent calls RegExp.escape, which came with this version.
OLDEST = 24
ANSWER_TIMEOUT = 30.0

_ASK = ("--print", "process.versions.node + ' ' + process.execPath")


async def find_node() -> Path:
    """The program itself: what is on PATH may be a shim, which needs our environment."""
    found = shutil.which("node")
    if not found:
        raise _no_node("there is none on PATH")
    said = await _ask(os.path.abspath(found))  # noqa: ASYNC240
    answer = re.search(r"^((\d+)\.\S+) (/.+)$", said, re.MULTILINE)
    if not answer:
        raise _no_node(f"{found} did not tell its version: {clipped(printable(said).strip(), 400)}")
    if int(answer[2]) < OLDEST:
        raise _no_node(f"{found} is version {answer[1]}")
    return Path(answer[3])


async def _ask(node: str) -> str:
    with trio.move_on_after(ANSWER_TIMEOUT):
        try:
            ran = await trio.run_process(
                [node, *_ASK], capture_stdout=True, stderr=subprocess.STDOUT, check=False, cwd="/"
            )
        except OSError as error:
            return str(error)
        return os.fsdecode(ran.stdout)
    return f"{ANSWER_TIMEOUT:g} s passed"


def _no_node(why: str) -> TentError:
    return TentError(
        Code.NO_RUNTIME,
        f"A trusted workspace needs Node {OLDEST} or later on the host, and {why}.",
        f"Put Node {OLDEST} first on the orchestrator's PATH, or take the owner's role out of"
        " `trusted`.",
    )
