"""Puts a stored bundle in place of what is live. All of that happens, or none.

A release that changes no table goes live with one write to the database. One that does is written
down as pending first, and the store's own commit then decides: after a crash, the version that
the tables are at is the one that is live.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import trio

from orchestrator.base.bundle import Bundle
from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.shapes.publishing import Effect
from orchestrator.engine.store import Changing
from orchestrator.publishing.live import LiveSide
from orchestrator.publishing.records import ReleaseRecords, ReleaseRow
from orchestrator.publishing.source import Source

MOST_EFFECTS_TOLD = 100


@dataclass(frozen=True, slots=True)
class Switching:
    """For the holder of the workspace's `releasing`. Only `impact` does without."""

    live: LiveSide
    records: ReleaseRecords
    source: Source
    releases_kept: int

    async def impact(self, bundle: Bundle, *, going_back: bool) -> tuple[Effect, ...]:
        """Raises if the tables cannot be changed at all."""
        effects = await self.live.holdings.impact(
            bundle.description.definitions, setting_aside=going_back
        )
        return effects or ()

    async def switch(
        self, bundle: Bundle, row: ReleaseRow, *, accept_impact: bool
    ) -> tuple[Effect, ...]:
        """Try the server, take a snapshot, change the tables, swap, drain."""
        live, going_back = self.live, row.returns_to is not None
        definitions = bundle.description.definitions
        effects = await live.holdings.impact(definitions, setting_aside=going_back)
        changes_tables, impact = effects is not None, effects or ()

        def vet(effects: Sequence[Effect]) -> None:
            nonlocal impact
            impact = tuple(effects)
            if not accept_impact:
                _refuse_what_hides(impact)

        async def commit() -> None:
            if not changes_tables:
                await self._finish(row, begun=False)
                return
            await self.records.write(self.records.beginning(row))
            # Asked again under the store's lock, since visitors have written meanwhile.
            await live.holdings.change_tables(definitions, Changing(going_back, vet))
            with contextlib.suppress(TentError):  # It is live, and `settle` writes that down.
                await self._finish(row, begun=True)

        vet(impact)
        live.dependencies.forgive()
        async with live.engine.trial(bundle) as room:
            await live.take_snapshot(row.number)
            await live.engine.switch(bundle, room, commit, changes_tables=changes_tables)
        return impact

    async def settle(self) -> None:
        """Finish or give up a release that is still pending, and serve what is live."""
        live, records = self.live, self.records
        for row in await records.in_state("pending"):
            definitions = (await live.load(row.version)).description.definitions
            if await live.holdings.store.is_at(definitions):
                live.engine.restore(row.version)
                await self._finish(row, begun=True)
            else:
                await records.write(records.giving_up())
        for row in await records.in_state("live"):
            live.engine.restore(row.version)

    async def tidy(self) -> None:
        with trio.CancelScope(shield=True), contextlib.suppress(TentError):  # The next one will.
            await self.settle()
            earlier = {row.version for row in await self.records.in_state("earlier")}
            await self.live.tidy(earlier, await self.records.with_snapshots())

    async def _finish(self, row: ReleaseRow, *, begun: bool) -> None:
        records = self.records
        await records.write(
            *([] if begun else [records.beginning(row)]),
            *records.finishing(row, self.releases_kept),
            self.source.noting(f"Version {row.version} was published."),
        )


def _refuse_what_hides(impact: Sequence[Effect]) -> None:
    if grave := [one for one in impact if one.needs_accepting]:
        code = Code.NOT_PUBLISHED
        raise TentError(
            code,
            "Nothing was published: this version hides live data, or changes who sees it.",
            "If that is meant, publish with --accept-impact, or accept_impact=True.",
            [Finding(code.value, "error", one.words) for one in grave[:MOST_EFFECTS_TOLD]],
        )
