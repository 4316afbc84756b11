"""The watch on a project folder that rebuilds on edits and answers eval files."""

import contextlib
from dataclasses import dataclass
from functools import partial
from typing import Literal

import trio

from orchestrator.base.errors import TentError
from orchestrator.base.events import Listeners
from orchestrator.base.folders import disk_errors
from orchestrator.base.shapes.watching import Diagnosis
from orchestrator.base.tasks import Background, Job
from orchestrator.base.text import clipped
from orchestrator.evals.diagnostics import Probe
from orchestrator.evals.edit_watch import EditWatch
from orchestrator.evals.evaluator import Evaluator
from orchestrator.evals.files import ABANDONED, EvalFiles
from orchestrator.evals.inbox import Inbox
from orchestrator.evals.reports import Reports
from orchestrator.evals.results import Channel, Result
from orchestrator.evals.subject import Subject
from orchestrator.evals.watcher import Watcher

NOTICE_TEXT = 200


@dataclass(frozen=True, slots=True)
class Notice:
    """A request was taken, or has its result."""

    channel: Channel
    state: Literal["taken", "answered", "failed"]
    text: str


class Share:
    def __init__(
        self, subject: Subject, watcher: Watcher, evaluator: Evaluator, notices: Listeners[Notice]
    ) -> None:
        self._evaluator = evaluator
        self._notices = notices
        self._inboxes = {
            one: Inbox(EvalFiles(subject.project, one), partial(self._run, one), subject.log)
            for one in Channel
        }
        self.watch = EditWatch(subject, watcher, self._inboxes.values())
        self.reports = Reports(subject, evaluator)
        self._for_unanswered: Result | None = ABANDONED
        self._probe: Probe | None = None
        self._diagnosing: Job[list[Diagnosis]] | None = None
        self._started = trio.Event()
        self._background: Background | None = None

    async def start(self, background: Background) -> Job[None]:
        """First answers what an earlier orchestrator took. Fails if the folder is read-only."""
        with disk_errors("write in the shared folder"):
            for inbox in self._inboxes.values():
                inbox.files.settle(ABANDONED)
        serving = background.start(self._serve)
        with trio.CancelScope(shield=True):  # Or nobody would hold what has begun to serve.
            await self._started.wait()
        return serving

    def disown(self) -> None:
        """When this share ends, it is by choice, and its runs write nothing."""
        self._for_unanswered = None

    async def diagnose(self) -> list[Diagnosis]:
        """A second call joins the one that runs."""
        assert self._background
        if not self._diagnosing or self._diagnosing.done.is_set():
            self._diagnosing = self._background.start(self._diagnose)
        return await self._diagnosing.result()

    async def _serve(self) -> None:
        try:
            with self.reports.following():
                async with trio.open_nursery() as nursery:
                    self._background = Background(nursery)
                    nursery.start_soon(self.watch.serve)
                    nursery.start_soon(self.reports.keep_fresh)
                    for inbox in self._inboxes.values():
                        nursery.start_soon(inbox.serve)
                    self._started.set()
        finally:
            self._started.set()
            for inbox in self._inboxes.values():
                with contextlib.suppress(OSError):
                    inbox.files.settle(self._for_unanswered)

    async def _run(self, channel: Channel, source: str) -> Result | None:
        if (probe := self._probe) and source == probe.source:
            self._probe = None  # Its text can be sent again, and is then anybody's.
            return await probe.run_request()
        self._notices.tell(Notice(channel, "taken", clipped(source, NOTICE_TEXT)))
        with contextlib.suppress(TentError):  # The run has the same error for its result.
            self._evaluator.furnish()
        result = await self._evaluator.run(channel, source)
        self.reports.flush()  # A client that has its result may read them next.
        text = clipped(result.text, NOTICE_TEXT)
        self._notices.tell(Notice(channel, "failed" if result.failed else "answered", text))
        return result

    async def _diagnose(self) -> list[Diagnosis]:
        found = []
        for channel, inbox in self._inboxes.items():
            self._probe = Probe(channel, inbox, self._evaluator)
            found.append(await self._probe.diagnose())
        self._probe = None
        return found
