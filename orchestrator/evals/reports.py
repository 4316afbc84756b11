"""What a share keeps in its folder beside the results: console, picture, status and guide."""

import contextlib
import json
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NoReturn

import trio

from orchestrator.base.events import listening
from orchestrator.base.folders import Folder, disk_errors
from orchestrator.base.plain import plain
from orchestrator.base.project import share_folder
from orchestrator.base.shapes.turns import now
from orchestrator.base.shapes.watching import LogLine
from orchestrator.evals.evaluator import Evaluator
from orchestrator.evals.subject import Subject

CONSOLE, PICTURE, STATUS, GUIDE = "📜.json", "📷.png", "status.json", "README.md"
FORMAT = 1
SERVER_LINES = 20
RENEWAL = 30.0
# Changes come in bursts, and a picture takes the browser longer than ten evals.
LULL, LONGEST_WAIT_FOR_A_LULL = 0.1, 1.0


class Reports:
    def __init__(self, subject: Subject, evaluator: Evaluator) -> None:
        self._subject = subject
        self._evaluator = evaluator
        self._server_lines = deque[str](maxlen=SERVER_LINES)
        self._outdated: set[Callable[[Folder], None]] = {
            self._write_guide,
            self._write_status,
            self._write_console,
        }
        self._news = trio.Event()
        self._repainted = trio.Event()
        self._picturing = trio.StrictFIFOLock()
        self._alive = True

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        """Write the reports, note what outdates them, and at the end say that it is over."""
        subject, evaluator = self._subject, self._evaluator
        for line in subject.log.lines():
            self._on_log(line)
        self.flush()
        try:
            with (
                listening(subject.changes, lambda: self._outdate(self._write_status)),
                listening(subject.log.listeners, self._on_log),
                listening(
                    evaluator.console.listeners, lambda _: self._outdate(self._write_console)
                ),
                listening(evaluator.repaints, lambda: self._repainted.set()),
            ):
                yield
        finally:
            self._alive = False
            self._outdate(self._write_status)
            self.flush()

    async def keep_fresh(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._keep_the_picture)
            while True:
                with trio.move_on_after(RENEWAL):
                    await self._news.wait()
                self._outdated.add(self._write_status)
                await trio.sleep(LULL)
                self._news = trio.Event()
                self.flush()

    def flush(self) -> None:
        """Write what is outdated. What the disk will not take is tried again later."""
        if self._outdated:
            with contextlib.suppress(OSError), Folder.open(self._subject.project) as project:
                for write in list(self._outdated):
                    with contextlib.suppress(OSError):
                        write(project)
                        self._outdated.remove(write)

    async def shot(self) -> bytes:
        """A new picture, which is in its file by the time that this returns."""
        async with self._picturing:
            picture = await self._evaluator.shot()
            with disk_errors(f"write {PICTURE}"):
                await trio.to_thread.run_sync(self._write_picture, picture)
            return picture

    async def _keep_the_picture(self) -> NoReturn:
        while True:
            await self._repainted.wait()
            with trio.move_on_after(LONGEST_WAIT_FOR_A_LULL):
                while self._repainted.is_set() or self._evaluator.is_in_output_eval:
                    self._repainted = trio.Event()
                    await trio.sleep(LULL)
            self._repainted = trio.Event()
            async with self._picturing:
                picture = await self._evaluator.glance()
                with contextlib.suppress(OSError):
                    await trio.to_thread.run_sync(self._write_picture, picture)

    def _on_log(self, line: LogLine) -> None:
        if line.source == "room":
            self._server_lines.append(line.text)
            self._outdate(self._write_status)

    def _outdate(self, write: Callable[[Folder], None]) -> None:
        self._outdated.add(write)
        self._news.set()

    def _write_status(self, project: Folder) -> None:
        status = {
            "format": FORMAT,
            "alive": self._alive,
            "renewed": now(),
            "workspace": self._subject.id,
            "url": self._subject.url,
            "build": self._subject.build,
            "progress": self._subject.progress,
            "server_log": list(self._server_lines),
        }
        with share_folder(project) as ours:
            text = json.dumps(status, indent=2, ensure_ascii=False, default=plain)
            ours.replace(STATUS, f"{text}\n".encode(errors="replace"))
            # Someone may have cleaned the folder out.
            if not ours.status(GUIDE):
                self._write_guide(project)
        if not project.status(CONSOLE):
            self._write_console(project)

    def _write_console(self, project: Folder) -> None:
        """An entry to a line, for `tail` and `grep`."""
        entries = (json.dumps(one, ensure_ascii=False) for one in self._evaluator.console.entries)
        lines = ",".join(f"\n  {entry}" for entry in entries)
        project.replace(CONSOLE, f'{{"format": {FORMAT}, "entries": [{lines}\n]}}\n'.encode())

    def _write_guide(self, project: Folder) -> None:
        with share_folder(project) as ours:
            ours.replace(GUIDE, _guide())

    def _write_picture(self, picture: bytes | None) -> None:
        """No picture is better than an old one."""
        if self._alive:
            with Folder.open(self._subject.project) as project:
                if picture:
                    project.replace(PICTURE, picture)
                else:
                    project.discard(PICTURE)


@cache
def _guide() -> bytes:
    return Path(__file__).with_name("guide.md").read_bytes()
