"""What a server gets while its room is on trial: a copy of the data, changed to its tables."""

import contextlib
import os
from collections.abc import Mapping

import trio

from orchestrator.base.definitions import Definitions
from orchestrator.base.errors import Code, TentError
from orchestrator.engine.holdings import Holdings
from orchestrator.engine.store import Changing, View


class Trial:
    """Few servers ask for anything before a request, so the copy is made only when one does."""

    def __init__(self, holdings: Holdings) -> None:
        self.is_used = False
        """Then the room believes what is not so, and must not take over."""
        self._path = holdings.scratch / f"trial-{os.urandom(8).hex()}.db"
        self.store = holdings.spare_store(self._path)
        self.copying = trio.Lock()
        self._holdings = holdings
        self._is_copied = False

    async def view(self, definitions: Definitions) -> View:
        async with self.copying:
            if not self._is_copied and self._holdings.has_store:
                await self._holdings.store.snapshot(self._path)
            self._is_copied = True
            # Whether the real tables may change in this way is decided elsewhere.
            return await self.store.apply(definitions, Changing(setting_aside=True))

    async def throw_away(self) -> None:
        def delete() -> None:
            with contextlib.suppress(OSError):  # The next start clears up.
                for file in self._path.parent.glob(f"{self._path.name}*"):
                    file.unlink()

        with trio.CancelScope(shield=True):
            await self.store.close()
            if self.is_used:
                await trio.to_thread.run_sync(delete)


def check_changes_nothing(ask: Mapping[str, object]) -> None:
    """What went out for the copy's rows would go out again for the real ones."""
    if ask["op"] == "mail" or ask.get("method") not in ("GET", "HEAD"):
        raise TentError(
            Code.FORBIDDEN,
            "A server that is on trial sends no mail, and only GET and HEAD to services.",
            "Catch this, since it starts anew once it has taken over. Or wait for a request.",
        )
