"""Whether a workspace is shared, and its share if that is running."""

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.events import Listeners
from orchestrator.base.shapes.watching import Diagnosis
from orchestrator.base.tasks import Background, Job
from orchestrator.evals.evaluator import Evaluator
from orchestrator.evals.publish_limit import PublishLimit
from orchestrator.evals.share import Notice, Share
from orchestrator.evals.subject import Subject
from orchestrator.evals.watcher import Watcher


class Sharing:
    def __init__(
        self, subject: Subject, evaluator: Evaluator, watcher: Watcher, background: Background
    ) -> None:
        self.shared = False
        """Set for a share that an earlier orchestrator had, which `resume` takes up."""
        self.allows_publish = False
        self.publish_limit = PublishLimit()
        self.notices = Listeners[Notice]()
        self._subject = subject
        self._evaluator = evaluator
        self._watcher = watcher
        self._background = background
        self._current: tuple[Share, Job[None]] | None = None
        self._turn = trio.Lock()
        self._trouble: str | None = None

    @property
    def _running(self) -> Share | None:
        """One that a fault of ours has ended is none, and `resume` starts another."""
        return self._current[0] if self._current and not self._current[1].done.is_set() else None

    async def share(self, *, allow_publish: bool = False) -> None:
        async with self._turn:
            await self._end()
            await self._begin()
            self.allows_publish = allow_publish
            self._evaluator.show_new_version(waking=True)
            self._evaluator.furnish()

    async def unshare(self) -> None:
        async with self._turn:
            await self._end()

    async def resume(self) -> None:
        """If it fails, it may be tried again."""
        if not self.shared or self._running:
            return
        async with self._turn:
            try:
                if self.shared and not self._running:
                    await self._begin()
            except TentError as error:
                if error.message != self._trouble:
                    self._subject.log.write("share", f"{error.code}: {error.message} {error.fix}")
                self._trouble = error.message

    async def catch_up(self) -> bool:
        """Ask for a build if anything has been saved. False if nothing is watching."""
        if share := self._running:
            await share.watch.catch_up()
        return bool(share and share is self._running)

    def flush_reports(self) -> None:
        if share := self._running:
            share.reports.flush()

    async def shot(self) -> bytes:
        share = self._running
        return await (share.reports if share else self._evaluator).shot()

    async def diagnose(self) -> list[Diagnosis]:
        await self.resume()
        if share := self._running:
            try:
                return await share.diagnose()
            except TentError:
                if share is self._running:
                    raise
        raise TentError(
            Code.NOT_SHARED,
            f"The workspace {self._subject.id} is not shared, or its share has just ended.",
            f"Run `tentbox share {self._subject.id}`, and try again.",
        )

    async def _begin(self) -> None:
        share = Share(self._subject, self._watcher, self._evaluator, self.notices)
        self._current = share, await share.start(self._background)
        self.shared = True
        self._subject.changes.tell()
        await share.watch.catch_up()

    async def _end(self) -> None:
        self.shared = self.allows_publish = False
        if self._current:
            (share, serving), self._current = self._current, None
            share.disown()
            await serving.cancel()
            self._subject.changes.tell()
