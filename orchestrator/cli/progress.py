"""Shows that long work is going on, and how far an image or an installation is."""

import contextlib
import sys
import threading
from collections.abc import Iterator

from orchestrator.base.errors import TentError
from orchestrator.base.home import Home
from orchestrator.base.text import printable
from orchestrator.cli.terminal import DIM, say
from orchestrator.client.blocking import Client

PATIENCE = 1.0


@contextlib.contextmanager
def showing_progress(home: Home, doing: str, workspace: str | None = None) -> Iterator[None]:
    finished = threading.Event()
    reporter = threading.Thread(
        target=_report, args=(home, doing, workspace, finished), daemon=True
    )
    reporter.start()
    try:
        yield
    finally:
        finished.set()
        reporter.join(timeout=2)


def _report(home: Home, doing: str, workspace: str | None, finished: threading.Event) -> None:
    if finished.wait(PATIENCE):
        return
    with contextlib.suppress(TentError), Client(home=home.path) as orchestrator, _spinner(doing):
        shown = None
        while not finished.is_set():
            status = orchestrator.status()
            step = status.preparing or status.installing.get(workspace or "")
            if step and step != shown:
                say(shown := step, DIM, to=sys.stderr)
            finished.wait(PATIENCE)


def _spinner(doing: str) -> contextlib.AbstractContextManager[object]:
    if not sys.stderr.isatty():
        return contextlib.nullcontext()
    from rich.console import Console
    from rich.text import Text

    return Console(stderr=True).status(Text(printable(doing)))
