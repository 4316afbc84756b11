"""`doctor`: tries what Tentbox needs, in the order in which it needs it."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import trio

from orchestrator.base.config import BoxesConfig
from orchestrator.base.config_file import load_config
from orchestrator.base.errors import Code, TentError
from orchestrator.base.home import Home
from orchestrator.boxes.docker.daemon import ASK_DOCTOR
from orchestrator.boxes.docker.diagnoses import other_user_ids
from orchestrator.boxes.docker.runtime import DaemonFacts, DockerRuntime, open_docker
from orchestrator.boxes.host import Host
from orchestrator.boxes.local.node import find_node
from orchestrator.boxes.recipes import RECIPES
from orchestrator.boxes.runtime import Kind
from orchestrator.cli.checks.limits import check_limits
from orchestrator.cli.checks.machine import check_dockers_data, check_home, low_inotify_limits
from orchestrator.cli.checks.trial import check_folders, open_trial, trial_home
from orchestrator.cli.images import say_step
from orchestrator.cli.terminal import Invocation, say
from orchestrator.client.blocking import Client

Report = Callable[[str, str], None]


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
        with trial_home(home) as trial:
            trio.run(_check_docker, home, trial, config.boxes, report)
    else:
        report("note", f'boxes.runtime is "{config.boxes.runtime}", so no box was tried.')
    invocation.terminal.answer({"checks": checks}, lambda _: say("All is well."))


def _find_orchestrator(home: Home) -> str:
    try:
        with Client(home=home.path) as orchestrator:
            return f"listening on {orchestrator.status().listening}"
    except TentError:
        return "not running"


async def _check_docker(home: Home, trial: Home, config: BoxesConfig, report: Report) -> None:
    async with open_docker(trial.path, config.oci_runtime, say_step) as runtime:
        with _explaining_refusals():
            report("docker", await runtime.describe())
            facts, placement = await runtime.facts(), await runtime.placement()
            if placement.container:
                there = placement.daemon_path(home.path)
                report("container", f"{placement.container}, whose home Docker has at {there}")
            report("docker's data", check_dockers_data(facts.data))
            report("images", await _prepare_images(runtime))
            with _blaming_user_ids(facts):
                await _try_a_box(runtime, trial, config, report)


async def _prepare_images(runtime: DockerRuntime) -> str:
    """Builds only the one that the trial needs, since the browser's takes minutes."""
    await runtime.prepare(Kind.BUILD)
    missing = {r.name for r in RECIPES.values() if not await runtime.images.exists(r.tag)}
    if not missing:
        return "built"
    return (
        f"{' and '.join(sorted(missing))} will be built on first use, or by `tentbox images build`"
    )


async def _try_a_box(
    runtime: DockerRuntime, home: Home, config: BoxesConfig, report: Report
) -> None:
    began = trio.current_time()
    async with open_trial(runtime, home, config.limits(Kind.BUILD)) as trial:
        report("box", f"a build box started and answered in {trio.current_time() - began:.1f} s")
        report("folders", await check_folders(trial))
        try:
            report("limits", await check_limits(trial))
        except TentError as error:
            if not config.oci_runtime or error.code is not Code.REFUSED_BY_POLICY:
                raise
            # gVisor and its like enforce limits from outside the kernel that the box sees.
            report("note", f"{error.message} {config.oci_runtime} may enforce them out of sight.")


@contextlib.contextmanager
def _blaming_user_ids(facts: DaemonFacts) -> Iterator[None]:
    """Such a daemon is at fault only once something has been denied to a box."""
    try:
        yield
    except TentError as error:
        if (facts.rootless or facts.remaps_users) and "permission denied" in error.message.lower():
            raise other_user_ids(rootless=facts.rootless) from error
        raise


@contextlib.contextmanager
def _explaining_refusals() -> Iterator[None]:
    try:
        yield
    except TentError as error:
        if error.fix != ASK_DOCTOR:
            raise
        fix = "The daemon's log says more: `journalctl -u docker`."
        raise TentError(error.code, error.message, fix) from error
