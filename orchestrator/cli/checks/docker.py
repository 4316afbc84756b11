"""Tries Docker, with a box."""

import contextlib
import fcntl
import secrets
from collections.abc import Callable, Iterator

import trio

from orchestrator.base.config import BoxesConfig
from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import Folder, disk_errors, remove_tree
from orchestrator.base.home import Home
from orchestrator.boxes.docker.daemon import ASK_DOCTOR
from orchestrator.boxes.docker.diagnoses import not_our_folder, other_user_ids
from orchestrator.boxes.docker.runtime import DaemonFacts, DockerRuntime, open_docker
from orchestrator.boxes.recipes import RECIPES
from orchestrator.boxes.runtime import BoxSpec, Kind
from orchestrator.boxes.trial import check_folders, open_trial
from orchestrator.cli.checks.limits import check_limits
from orchestrator.cli.checks.machine import check_dockers_data
from orchestrator.cli.images import say_step

Report = Callable[[str, str], None]


def check_docker(home: Home, config: BoxesConfig, report: Report) -> None:
    with _trial_home(home) as trial:
        trio.run(_check, home, trial, config, report)


@contextlib.contextmanager
def _trial_home(home: Home) -> Iterator[Home]:
    """A home of its own, so that a running orchestrator does not take the box for a stray.

    It is always the same one, so that a doctor clears up after one that was killed.
    """
    trial = Home(home.path / "_doctor")
    with Folder.open(home.path) as turn:
        fcntl.flock(turn.descriptor, fcntl.LOCK_EX)
        try:
            yield trial
        finally:
            with disk_errors("delete the trial box's folders"):
                remove_tree(trial.path)


async def _check(home: Home, trial: Home, config: BoxesConfig, report: Report) -> None:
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
    for stray in await runtime.list():
        await runtime.remove(stray.id)
    with disk_errors("make a box's folders"):
        home.path.mkdir(0o700, exist_ok=True)
    began, box_id = trio.current_time(), secrets.token_hex(6)
    spec = BoxSpec(box_id, Kind.BUILD, config.limits(Kind.BUILD), home.path / box_id)
    async with open_trial(runtime.start, spec) as trial:
        report("box", f"a build box started and answered in {trio.current_time() - began:.1f} s")
        report("folders", await check_folders(trial, not_our_folder))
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
