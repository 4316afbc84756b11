"""`doctor`: tries what Tentbox needs, in the order in which it needs it."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import trio

from orchestrator.base.config import Config
from orchestrator.base.config_file import load_config
from orchestrator.base.errors import Code, TentError
from orchestrator.base.home import Home
from orchestrator.base.quantities import GB, format_size
from orchestrator.boxes.docker.recipes import RECIPES
from orchestrator.boxes.docker.runtime import DockerRuntime, open_docker
from orchestrator.boxes.runtime import BoxSpec, Kind
from orchestrator.cli.terminal import Invocation, say
from orchestrator.client.connection import connect

LOW_DISK = GB

Passed = Callable[[str, str], None]


def run_doctor(invocation: Invocation, file: Path | None) -> None:
    """Stops at the first thing that is wrong, whose error says how to mend it."""
    checks: list[dict[str, str]] = []

    def passed(name: str, detail: str) -> None:
        checks.append({"name": name, "detail": detail})
        if not invocation.terminal.as_json:
            say(f"{name:14}{detail}")

    home = invocation.home
    config = load_config(home, file)
    passed("configuration", str(file or (home.config if home.config.exists() else "the defaults")))
    passed("home", _check_home(home))
    passed("orchestrator", _find_orchestrator(home))
    if config.boxes.runtime == "docker":
        trio.run(_check_docker, home, config, passed)
    invocation.terminal.answer({"checks": checks}, lambda _: say("All is well."))


def _check_home(home: Home) -> str:
    home.make()
    free = shutil.disk_usage(home.path).free
    if free < LOW_DISK:
        message = f"Only {format_size(free)} is free at {home.path}."
        raise TentError(Code.DISK, message, "Free some space, or pass another --home.")
    return f"{home.path}, with {format_size(free)} free"


def _find_orchestrator(home: Home) -> str:
    try:
        with connect(home) as orchestrator:
            return f"listening on {orchestrator.status()['listening']}"
    except TentError:
        return "not running"


async def _check_docker(home: Home, config: Config, passed: Passed) -> None:
    # A home of its own, so that a running orchestrator does not take the box for a stray.
    with tempfile.TemporaryDirectory(prefix="_doctor-", dir=home.path) as scratch:
        trial = Home(Path(scratch))
        async with open_docker(trial.path, config.boxes.oci_runtime, lambda _: None) as runtime:
            passed("docker", await runtime.describe())
            missing = {r.name for r in RECIPES.values() if not await runtime.images.exists(r.tag)}
            if missing:
                names = " and ".join(sorted(missing))
                passed(
                    "images", f"{names} will be built on first use, or by `tentbox images build`"
                )
                return
            passed("images", "built")
            passed("box", await _try_a_box(trial, config, runtime))


async def _try_a_box(home: Home, config: Config, runtime: DockerRuntime) -> str:
    began = trio.current_time()
    spec = BoxSpec("trial", Kind.ROOM, config.boxes.limits(Kind.ROOM), home.boxes / "trial")
    spec.given.mkdir(parents=True)
    container = await runtime.start(spec)
    try:
        await (await container.accept()).aclose()
    finally:
        await container.remove()
    return f"a room started and answered in {trio.current_time() - began:.1f} s"
