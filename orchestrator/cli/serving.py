"""`serve` and `dev`: an orchestrator that runs until it is told to stop."""

from __future__ import annotations

import logging
import resource
import shlex
import signal
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from orchestrator.base.config_file import load_config
from orchestrator.base.errors import Code, TentError
from orchestrator.base.home import Home
from orchestrator.base.tasks import open_nursery
from orchestrator.base.worker import forked_worker
from orchestrator.cli.loading import loading
from orchestrator.cli.log_printer import LogPrinter
from orchestrator.cli.scheduling import ask_for_short_slices
from orchestrator.cli.systemd import say_ready
from orchestrator.cli.terminal import BOLD, DIM, Invocation, say

if TYPE_CHECKING:
    from orchestrator.library import Info, Workspaces

_STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM]
# A closed terminal stops it too, unless it was started with nohup.
if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
    _STOP_SIGNALS.append(signal.SIGHUP)


def run_serve(invocation: Invocation, config: Path | None, port: int | None) -> None:
    async def begin(workspaces: Workspaces, printer: LogPrinter) -> None:
        await _announce(invocation, workspaces, None)

    _run(invocation, config, port, begin)


def run_dev(
    invocation: Invocation, config: Path | None, port: int | None, folder: Path, id: str | None
) -> None:
    async def begin(workspaces: Workspaces, printer: LogPrinter) -> None:
        if not printer.as_json:  # the workspace's own log says the same, for people
            printer.addFilter(lambda record: not hasattr(record, "event"))
        info = await workspaces.dev(folder, id=id, on_log=printer.show)
        await trio.to_thread.run_sync(printer.flush)
        for finding in info.findings:
            # No edit will mend these, so there is nothing to wait for.
            if info.version is None and finding.code in (Code.NO_RUNTIME, Code.NO_IMAGE):
                raise TentError(Code(finding.code), finding.message, finding.fix or "")
        await _announce(invocation, workspaces, info)
        if not invocation.terminal.as_json:
            _say_how_to_go_on(info, folder, invocation.home)

    invocation.home.project_folder(folder)
    _run(invocation, config, port, begin)


async def _announce(invocation: Invocation, workspaces: Workspaces, info: Info | None) -> None:
    status = await workspaces.status()
    listening, to = status.listening, sys.stderr if invocation.terminal.as_json else sys.stdout
    if status.api:
        say(f"API on {status.api}", to=to)
    say(f"listening on {listening}", to=to)
    say_ready()
    about = {"id": info.id, "url": info.url, "project": str(info.project)} if info else {}
    api = {"api": status.api} if status.api else {}
    invocation.terminal.answer({"listening": listening, **api, **about}, lambda _: None)


def _say_how_to_go_on(info: Info, folder: Path, home: Home) -> None:
    home_option = "" if home == Home.find() else f" --home {shlex.quote(str(home.path))}"
    request, result = (shlex.quote(str(folder / name)) for name in ("o.eval.js", "o.eval.json"))
    say(f"\n  {info.url}\n", BOLD)
    say("Save a file, and the page reloads. To ask the running page a question:\n")
    say(f"  echo 'document.title' > {request}\n  cat {result}  # a moment later\n")
    say(f"To watch and edit in a page: tentbox console {info.id}{home_option}\n")
    say("Ctrl-C stops it.", DIM)


def _run(
    invocation: Invocation,
    config: Path | None,
    port: int | None,
    begin: Callable[[Workspaces, LogPrinter], Awaitable[None]],
) -> None:
    async def main() -> None:
        # Held to the very end, so that a further Ctrl-C cannot cut the removal of boxes short.
        with trio.open_signal_receiver(*_STOP_SIGNALS) as signals:
            serving = trio.CancelScope()

            async def stop_on_signal() -> None:
                if await anext(signals) == signal.SIGTERM:
                    logger.info("Draining. Another signal stops at once.")
                    serving.cancel()
                    await anext(signals)
                nursery.cancel_scope.cancel()

            async with open_nursery() as nursery:
                nursery.start_soon(stop_on_signal)
                async with open_workspaces(home.path, config=config, port=port) as opened:
                    with serving:
                        await begin(opened, printer)
                        await trio.sleep_forever()

    home = invocation.home
    as_json = load_config(home, config).log_format == "json"
    # Only now, so that a wrong folder or setting is reported without the wait.
    with loading():
        from orchestrator.library import open_workspaces

    logger = logging.getLogger("orchestrator")
    logger.setLevel(logging.INFO)
    # trio sends a signal again that nobody has read, once it gives the handler back.
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    # Every visitor and every box takes descriptors, and the usual 1,024 do not go far.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # After each system call, the door waits this long for a thread that computes. Usually 5 ms.
    sys.setswitchinterval(0.0005)
    ask_for_short_slices()
    with forked_worker():
        printer = LogPrinter(as_json=as_json)
        logging.getLogger().addHandler(printer)  # for trio's complaints too
        try:
            trio.run(main)
        finally:
            printer.flush()
