"""What answers at a playground's address. Who may ask is settled before it gets here."""

from collections.abc import Sequence
from functools import partial

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.events import Listeners, listening
from orchestrator.base.quantities import MB
from orchestrator.door import AssetCache, Exchange
from orchestrator.pages import built
from orchestrator.pages.calls import Call, answer_call, nothing_here
from orchestrator.playground.calls import BoxsCalls, Calls, Edited
from orchestrator.playground.news import PAUSE, PAUSE_IN_A_BOX, News

CALLS = "/_t/playground/"
# The largest text, with a fair share of it escaped.
LARGE_BODY = 6 * MB
# What an eval imports or fetches obeys the page's policy, so a box's leaves that open.
_POLICY_IN_A_BOX = "object-src 'none'; base-uri 'none'; form-action 'none'"


class Playground:
    def __init__(self, workspace: Edited, assets: AssetCache) -> None:
        self._workspace = workspace
        self._assets = assets
        self._streams = Listeners[()]()
        self._hung_up = False
        self._reading = trio.StrictFIFOLock()

    def hang_up(self) -> None:
        """End the streams, which would otherwise never end."""
        self._hung_up = True
        self._streams.tell()

    async def show(
        self,
        exchange: Exchange,
        output: str,
        token: str | None,
        *,
        in_box: bool = False,
        headers: Sequence[tuple[bytes, bytes]] = (),
    ) -> None:
        """The page. Without a `token`, it has whatever power its tab has kept."""
        settings = {
            "workspace": self._workspace.id,
            "output": output,
            "inBox": in_box,
            "token": token,
            "openFile": self._workspace.open_file if in_box else None,
        }
        policy = _POLICY_IN_A_BOX if in_box else built.STRICT_POLICY
        page = built.page("playground", settings, policy=policy, headers=headers, bare=in_box)
        await exchange.respond(page)

    async def answer(self, exchange: Exchange, calls: Calls | None, *, may_act: bool) -> None:
        """All but the page. `calls` is None for a request that holds no token."""
        request = exchange.request
        if request.path.startswith(built.PREFIX):
            await built.send_asset(exchange, self._assets)
            return
        if (name := request.path.removeprefix(CALLS)) == request.path:
            raise nothing_here()
        if calls is None:
            raise TentError(
                Code.FORBIDDEN,
                "This playground has no key to the workspace, or its key has expired.",
                f"Open it with a new link from `tentbox console {self._workspace.id}`.",
            )
        if name == "news":
            await self._tell_news(exchange, calls)
        elif name in calls.reading:
            await answer_call(exchange, partial(self._in_turn, calls.reading[name]))
        elif name not in calls.acting:
            raise nothing_here()
        elif may_act:
            await answer_call(exchange, calls.acting[name], LARGE_BODY)
        else:
            raise TentError(
                Code.FORBIDDEN,
                "A browser box may do this only while an `io` eval is running.",
                "Await the call, so that the eval lasts until it is done.",
            )

    async def _in_turn(self, method: Call, /, **arguments: object) -> object:
        """Or one workspace could take all the threads."""
        async with self._reading:
            return await method(**arguments)

    async def _tell_news(self, exchange: Exchange, calls: Calls) -> None:
        news = News(self._workspace, await self._workspace.read_log(), calls.chat)
        if self._hung_up:
            news.end()
        with listening(self._streams, news.end):
            await news.serve(exchange, PAUSE_IN_A_BOX if isinstance(calls, BoxsCalls) else PAUSE)
