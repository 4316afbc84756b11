"""What answers at the console's address. Its power rests on a token, and never on a cookie."""

import contextlib
import dataclasses

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.watching import LogLine
from orchestrator.door import AssetCache, Exchange, FrameRule, Request, Traffic
from orchestrator.pages import built
from orchestrator.pages.calls import Call, answer_call, call, nothing_here
from orchestrator.workspaces.entrances.signed_links import ENTER, SignedLinks
from orchestrator.workspaces.workspaces import Workspaces

CALLS = "/_t/console/"


class ConsoleSite:
    frames = FrameRule((), live=False)
    live = False

    def __init__(self, workspaces: Workspaces, links: SignedLinks, assets: AssetCache) -> None:
        # With no limit: anyone may ask for the empty page, and could use the operator's share up.
        self.traffic = Traffic()
        self._workspaces = workspaces
        self._links = links
        self._assets = assets
        self._calls: dict[str, Call] = {
            "overview": self._overview,
            "logs": self._logs,
            "sleep": self._sleep,
            "wake": self._wake,
            "rm": self._rm,
            "playground": self._playground,
        }

    async def identify(self, request: Request, *, anonymous: bool) -> Caller | None:
        if request.path == ENTER:
            await self._links.check_followed(request, anonymous=anonymous)
        if not request.path.startswith(CALLS):
            return None
        if not anonymous and (operator := self._links.bearer(request)):
            return operator
        raise TentError(
            Code.FORBIDDEN,
            "The console needs the operator's key, and this one has none, or one that has expired.",
            "Open it with a new link from `tentbox console`.",
        )

    async def answer(self, exchange: Exchange) -> None:
        path = exchange.request.path
        if path.startswith(CALLS):
            await answer_call(exchange, self._calls.get(path.removeprefix(CALLS)))
        elif path.startswith(built.PREFIX):
            await built.send_asset(exchange, self._assets)
        elif path == ENTER:
            operator, _ = await self._links.redeem(exchange.request)
            await exchange.respond(
                built.page("console", {"token": self._links.token_for(operator)})
            )
        elif path == "/":
            await exchange.respond(built.page("console", {"token": None}))
        else:
            raise nothing_here()

    @call
    async def _overview(self, /) -> dict[str, object]:
        measured = {}
        with contextlib.suppress(TentError):  # When Docker is down, the list is needed most.
            measured = {box.id: box for box in await self._workspaces.box_stats()}
        unknown = {"memory": None, "memory_limit": None}
        boxes = [
            measured.get(box.id) or dataclasses.asdict(box) | unknown
            for box in await self._workspaces.box_ls(all=True)
        ]
        return {"workspaces": await self._workspaces.ls(), "boxes": boxes}

    @call
    async def _logs(self, /, id: str) -> list[LogLine]:
        return await self._workspaces.logs(id)

    @call
    async def _sleep(self, /, id: str) -> None:
        await self._workspaces.sleep(id)

    @call
    async def _wake(self, /, id: str) -> None:
        await self._workspaces.wake(id)

    @call
    async def _rm(self, /, id: str) -> None:
        await self._workspaces.rm(id)

    @call
    async def _playground(self, /, id: str) -> str:
        return await self._workspaces.console(id)
