"""What the door finds at the addresses of a workspace's two sides, and whom it lets in."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.door import Exchange, FrameRule, Request, Traffic
from orchestrator.workspaces.access import Access
from orchestrator.workspaces.entrances.signed_links import ENTER, SignedLinks
from orchestrator.workspaces.records import Record


@dataclass(frozen=True, slots=True)
class Admission:
    record: Record
    access: Access
    links: SignedLinks
    is_open: bool

    async def identify(self, request: Request, *, anonymous: bool) -> Caller | None:
        access, links = self.access, self.links
        known = await access.visitor(request) if access.identify else None
        if request.path == ENTER:
            # Here, so that a bad one takes nothing of the rate.
            await links.check_followed(request, anonymous=anonymous)
            return None
        if anonymous:
            known = None
        elif holder := links.holder(request):
            return holder
        if self.is_open or (known and await access.allows(known, self.record)):
            return known
        raise _private(anonymous=anonymous)


@dataclass(frozen=True, slots=True)
class VisitorsSite:
    frames: FrameRule
    traffic: Traffic
    serve: Callable[[Exchange], Awaitable[None]]
    admission: Admission
    live: bool = False

    def identify(self, request: Request, *, anonymous: bool) -> Awaitable[Caller | None]:
        return self.admission.identify(request, anonymous=anonymous)

    def answer(self, exchange: Exchange) -> Awaitable[None]:
        if exchange.request.path == ENTER:
            return _enter(self.admission.links, exchange)
        return self.serve(exchange)


@dataclass(frozen=True, slots=True)
class BoxsSite:
    """For the workspace's own browser box, which is always let in: as nobody, until `o.as`."""

    frames: FrameRule
    traffic: Traffic
    serve: Callable[[Exchange], Awaitable[None]]
    user: Callable[[], Caller | None]
    live = False

    async def identify(self, request: Request, *, anonymous: bool) -> Caller | None:
        return self.user()

    async def answer(self, exchange: Exchange) -> None:
        await self.serve(exchange)


async def _enter(links: SignedLinks, exchange: Exchange) -> None:
    await exchange.respond(await links.trade(exchange.request))


def _private(*, anonymous: bool) -> TentError:
    if anonymous:
        return TentError(
            Code.FORBIDDEN,
            "This preview is private, and the request came from a page on another origin.",
            "Make the request from one of the preview's own pages.",
        )
    return TentError(
        Code.FORBIDDEN,
        "This preview is private.",
        "Sign in as its owner, or ask for a link: `tentbox url ID --as USER` makes one. If you"
        " have just followed one, the browser did not keep its cookie, which needs HTTPS.",
    )
