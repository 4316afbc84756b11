"""`doctor`: tries what Tentbox needs, in the order in which it needs it."""

from pathlib import Path

import trio

from orchestrator.base.config_file import load_config
from orchestrator.base.errors import TentError
from orchestrator.base.home import Home
from orchestrator.boxes.host import Host
from orchestrator.boxes.local.node import find_node
from orchestrator.cli.checks.docker import check_docker
from orchestrator.cli.checks.kubernetes import check_kubernetes
from orchestrator.cli.checks.machine import check_home, low_inotify_limits
from orchestrator.cli.terminal import Invocation, say
from orchestrator.client.blocking import Client


def run_doctor(invocation: Invocation, file: Path | None) -> None:
    """Stops at the first thing that is wrong, whose error says how to mend it."""
    checks: list[dict[str, str]] = []

    def report(name: str, detail: str) -> None:
        checks.append({"name": name, "detail": detail})
        if not invocation.terminal.as_json:
            say(f"{name:15}{detail}")

    home = invocation.home
    report("home", check_home(home))
    config = load_config(home, file)
    report("configuration", str(file or (home.config if home.config.exists() else "the defaults")))
    Host(home.path, config.boxes).check_space()
    report("orchestrator", _find_orchestrator(home))
    for note in low_inotify_limits():
        report("note", note)
    if config.trusted:
        report("node", f"{trio.run(find_node)}, for trusted workspaces")
    if config.boxes.runtime == "docker":
        check_docker(home, config.boxes, report)
    elif config.boxes.runtime == "kubernetes":
        check_kubernetes(home, config, report)
    else:
        report("note", f'boxes.runtime is "{config.boxes.runtime}", so no box was tried.')
    invocation.terminal.answer({"checks": checks}, lambda _: say("All is well."))


def _find_orchestrator(home: Home) -> str:
    try:
        with Client(home=home.path) as orchestrator:
            return f"listening on {orchestrator.status().listening}"
    except TentError:
        return "not running"
