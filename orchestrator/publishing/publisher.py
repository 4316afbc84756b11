"""One workspace's releases: publishing, going back and taking down, one at a time."""

import contextlib
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import trio

from orchestrator.base.bundle import Bundle
from orchestrator.base.config import Config
from orchestrator.base.errors import Code, TentError
from orchestrator.base.events import Events
from orchestrator.base.names import Caller
from orchestrator.base.shapes.publishing import Published, Release
from orchestrator.base.shapes.turns import now
from orchestrator.base.text import printable
from orchestrator.builds.bundles import Bundles
from orchestrator.publishing import candidates
from orchestrator.publishing.candidates import Candidate
from orchestrator.publishing.live import LiveSide
from orchestrator.publishing.records import ReleaseRecords, ReleaseRow
from orchestrator.publishing.source import Source
from orchestrator.publishing.switching import Switching

MAX_MESSAGE = 2000
MOST_WAITING = 32
DRY_RUNS_REMEMBERED = 8

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Setting:
    """Where a publisher works."""

    url: str
    scratch: Path
    config: Config
    events: Events
    check_space: Callable[[], None]
    on_change: Callable[[], None]
    """Told when another version is live, or none."""
    releasing: trio.StrictFIFOLock
    """It is free during builds and uploads, so nobody has to wait for all that are queued."""


class Publisher:
    """`publish`, `back`, `unpublish` and `change_env` outlast a caller who gives up."""

    def __init__(
        self, live: LiveSide, records: ReleaseRecords, source: Source, setting: Setting
    ) -> None:
        self._turn = trio.StrictFIFOLock()
        self._live = live
        self._records = records
        self._source = source
        self._setting = setting
        self._switching = Switching(live, records, source, setting.config.releases_kept)
        self._began = 0.0
        self._tried = deque[tuple[str, str | None]](maxlen=DRY_RUNS_REMEMBERED)
        """The versions and the sources of dry runs."""

    @property
    def version(self) -> str | None:
        return self._live.version

    @property
    def url(self) -> str:
        return self._setting.url

    async def can_go_back(self) -> bool:
        return bool(await self._records.in_state("earlier"))

    async def releases(self, limit: int = 100) -> list[Release]:
        return [row.shown() for row in await self._records.listed(limit)]

    async def resume(self) -> None:
        """Go on with what an earlier orchestrator left."""
        async with self._setting.releasing:
            await self._switching.settle()

    async def publish(
        self,
        *,
        message: str | None = None,
        dry_run: bool = False,
        accept_impact: bool = False,
        expect: str | None = None,
        caller: Caller | None = None,
    ) -> Published:
        """`expect`, here and in `back`, is a dry run's version. No other sources go live."""

        async def publish() -> Published:
            async with self.candidate(message, dry_run) as candidate:
                if dry_run:
                    self._tried.append((candidate.bundle.version, candidate.sources))
                # A build that writes the time into its pages never gives one version twice.
                elif (expect, candidate.sources) not in self._tried:
                    _check_is_expected(candidate.bundle.version, expect)
                return await self.go_live(
                    candidate,
                    message=message,
                    dry_run=dry_run,
                    accept_impact=accept_impact,
                    caller=caller,
                )

        return await self._to_the_end(publish)

    async def back(
        self,
        *,
        message: str | None = None,
        dry_run: bool = False,
        accept_impact: bool = False,
        leaving: str | None = None,
        expect: str | None = None,
        caller: Caller | None = None,
    ) -> Published:
        """With `leaving`, it does nothing unless that version is live, so it can be repeated."""
        message = checked_message(message)

        async def back() -> Published:
            async with self._in_turn():
                live = await self._records.in_state("live")
                if leaving is not None and live and live[0].version != leaving:
                    version, point, url = live[0].version, live[0].point, self._setting.url
                    return Published(
                        version=version, previous=leaving, url=url, point=point, dry_run=dry_run
                    )
                with self._watched(dry_run):
                    earlier = await self._the_one_before()
                    _check_is_expected(earlier.version, expect)
                    candidate = Candidate(await self._live.load(earlier.version), earlier.point)
                    said = message or f"Back to release {earlier.number}"
                    return await self._release(
                        candidate,
                        said,
                        caller,
                        dry_run=dry_run,
                        accept_impact=accept_impact,
                        returns_to=earlier.number,
                    )

        return await self._to_the_end(back)

    async def unpublish(self) -> None:
        async def unpublish() -> None:
            async with self._in_turn(), self._setting.releasing:
                if previous := self.version:
                    await self._records.write(self._records.taking_down())
                    await self._live.engine.withdraw()
                    self._tell("unpublished", previous=previous)
                    self._setting.on_change()
                    await self._live.rooms.stop_all()

        await self._to_the_end(unpublish)

    async def change_env(
        self, values: Callable[[], Mapping[str, str]], store: Callable[[], Awaitable[None]]
    ) -> None:
        """`store` is called only once a room has started with the `values`, if there is a room."""

        async def change() -> None:
            async with self._in_turn():
                engine, env = self._live.engine, values()
                if not (bundle := await engine.bundle()):
                    await store()
                    return
                async with engine.trial(bundle, env) as room:
                    await engine.switch(bundle, room, store, changes_tables=False)

        await self._to_the_end(change)

    @contextlib.asynccontextmanager
    async def candidate(self, message: str | None, dry_run: bool) -> AsyncIterator[Candidate]:
        """The project as a checked release. The block has the turn."""
        checked_message(message)
        async with self._with_scratch(dry_run) as bundles:
            folder = self._setting.scratch
            yield await candidates.build(self._source, folder, bundles, dry_run=dry_run)

    @contextlib.asynccontextmanager
    async def received(
        self, seal: Callable[[Bundles], Bundle], dry_run: bool = False
    ) -> AsyncIterator[Candidate]:
        """The same for a bundle from elsewhere. `seal` blocks, and is given empty `Bundles`."""
        if self._live.boxes.tenant.trusted:
            message = (
                "A trusted workspace runs outside boxes, so it takes no bundle from elsewhere."
            )
            raise TentError(Code.REFUSED_BY_POLICY, message, "Publish to another id.")
        async with self._with_scratch(dry_run) as bundles:
            yield Candidate(await trio.to_thread.run_sync(seal, bundles), None)

    async def go_live(
        self,
        candidate: Candidate,
        *,
        message: str | None = None,
        dry_run: bool = False,
        accept_impact: bool = False,
        caller: Caller | None = None,
    ) -> Published:
        """Inside the block that gave the candidate. What is live already is no second release."""
        return await self._release(
            candidate,
            checked_message(message),
            caller,
            dry_run=dry_run,
            accept_impact=accept_impact,
        )

    async def note_sent(self, target: str, version: str) -> None:
        """For undo's `kept` and the events: this has gone live at a target."""
        with trio.CancelScope(shield=True), contextlib.suppress(TentError):  # It has, even so.
            words = f"Version {version} was published to {target}."
            await self._records.write(self._source.noting(words))
        self._tell("succeeded", version=version, target=target)

    async def note_perhaps_sent(self, target: str, version: str) -> None:
        with trio.CancelScope(shield=True), contextlib.suppress(TentError):
            words = f"Version {version} was sent to {target}, and may have gone live."
            await self._records.write(self._source.noting(words))

    async def _release(
        self,
        candidate: Candidate,
        message: str | None,
        caller: Caller | None,
        *,
        dry_run: bool,
        accept_impact: bool,
        returns_to: int | None = None,
    ) -> Published:
        bundle, previous, switching = candidate.bundle, self.version, self._switching
        if dry_run or bundle.version == previous:
            impact = await switching.impact(bundle, going_back=returns_to is not None)
            if not dry_run:  # This puts back whichever of its files the live side has lost.
                async with self._setting.releasing:
                    await self._live.adopt(bundle)
        else:
            number, by = await self._records.next_number(), caller.id if caller else None
            row = ReleaseRow(
                number, "pending", bundle.version, now(), candidate.point, message, by, returns_to
            )
            async with self._setting.releasing:
                try:
                    bundle = bundle if returns_to else await self._live.adopt(bundle)
                    impact = await switching.switch(bundle, row, accept_impact=accept_impact)
                finally:
                    await switching.tidy()
                    self._setting.on_change()
            self._live.boxes.log.write("tentbox", f"Release {number} is live: {bundle.version}")
        if not dry_run:
            seconds = round(trio.current_time() - self._began, 3)
            self._tell("succeeded", version=bundle.version, previous=previous, seconds=seconds)
        return Published(
            version=bundle.version,
            previous=previous,
            url=self._setting.url,
            point=candidate.point,
            impact=impact,
            findings=candidate.findings,
            dry_run=dry_run,
        )

    async def _the_one_before(self) -> ReleaseRow:
        if earlier := await self._records.in_state("earlier"):
            return earlier[0]
        id = self._live.boxes.workspace
        raise TentError(
            Code.NOT_PUBLISHED,
            f"{id} has no earlier version to go back to.",
            f"`tentbox releases {id}` shows what has been live. Publish the version that you want.",
        )

    @contextlib.asynccontextmanager
    async def _with_scratch(self, dry_run: bool) -> AsyncIterator[Bundles]:
        setting = self._setting
        async with self._in_turn():
            with self._watched(dry_run):
                async with candidates.scratch(setting.scratch):
                    yield Bundles(setting.scratch / "bundles", setting.check_space)

    @contextlib.asynccontextmanager
    async def _in_turn(self) -> AsyncIterator[None]:
        if self._turn.statistics().tasks_waiting >= MOST_WAITING:
            message = f"{MOST_WAITING} changes to this live side are waiting already."
            raise TentError(Code.OVER_LIMIT, message, "Try again once they have ended.")
        async with self._turn:
            with self._live.visits:
                await self.resume()
                yield

    @contextlib.contextmanager
    def _watched(self, dry_run: bool) -> Iterator[None]:
        if dry_run:
            yield
            return
        self._began = trio.current_time()
        self._tell("started")
        try:
            yield
        except TentError as error:
            self._tell("failed", error=error.to_json())
            raise

    def _tell(self, state: str, **data: object) -> None:
        self._setting.events.emit("publish", self._live.boxes.workspace, state, **data)

    def _to_the_end(self, work: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        return self._live.boxes.background.start(work).result()


def _check_is_expected(version: str, expected: str | None) -> None:
    if expected not in (None, version):
        raise TentError(
            Code.CHANGED_MEANWHILE,
            "Nothing was published: the files or the releases have changed since the dry run.",
            "Check again.",
        )


def checked_message(message: str | None) -> str | None:
    if message is not None and (not isinstance(message, str) or len(message) > MAX_MESSAGE):
        fix = f"Give a text of up to {MAX_MESSAGE:,} characters, or leave it out."
        raise TentError(Code.BAD_INPUT, f"{message!r:.80} cannot be a release's message.", fix)
    return printable(message).strip() or None if message else None
