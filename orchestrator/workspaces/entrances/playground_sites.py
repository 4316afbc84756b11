"""Who has a playground's powers: whoever sends its token, which no cookie ever holds."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.door import Exchange, FrameRule, Request, Traffic
from orchestrator.playground.calls import BoxsCalls, Edited, PersonsCalls
from orchestrator.playground.routes import Playground
from orchestrator.workspaces.entrances.signed_links import ENTER, bearer_token
from orchestrator.workspaces.entrances.sites import Admission

_NOT_FRAMED = FrameRule((), live=False)


@dataclass(frozen=True, slots=True)
class PersonsPlayground:
    """Those who may see the preview may see the page. A link adds the token."""

    workspace: Edited
    playground: Playground
    traffic: Traffic
    admission: Admission
    frame_for: Callable[[Caller], dict[str, str]]
    frames = _NOT_FRAMED
    live = False

    async def identify(self, request: Request, *, anonymous: bool) -> Caller | None:
        if not anonymous and (holder := self.admission.links.bearer(request)):
            return holder
        return await self.admission.identify(request, anonymous=anonymous)

    async def answer(self, exchange: Exchange) -> None:
        request, output, links = exchange.request, self.workspace.url, self.admission.links
        if request.path == ENTER:
            user, _ = await links.redeem(request)
            token, cookie = links.token_for(user), links.cookie_for(user)
            await self.playground.show(exchange, output, token, headers=[cookie])
        elif request.path == "/":
            await self.playground.show(exchange, output, None)
        else:
            # A request from another origin has no caller, whatever it holds.
            holder = links.bearer(request) if exchange.caller else None
            calls = PersonsCalls(self.workspace, holder, self.frame_for) if holder else None
            await self.playground.answer(exchange, calls, may_act=True)


@dataclass(frozen=True, slots=True)
class BoxsPlayground:
    """The output shares its box, but is another origin, and cannot read the page with the token."""

    workspace: Edited
    playground: Playground
    traffic: Traffic
    output: str
    token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    frames = _NOT_FRAMED
    live = False

    async def identify(self, request: Request, *, anonymous: bool) -> None:
        if anonymous:
            raise TentError(
                Code.FORBIDDEN,
                "The playground answers only its own page.",
                "Use an `io` eval.",
            )

    async def answer(self, exchange: Exchange) -> None:
        if exchange.request.path == "/":
            await self.playground.show(exchange, self.output, self.token, in_box=True)
        else:
            has_token = secrets.compare_digest(bearer_token(exchange.request), self.token.encode())
            calls = BoxsCalls(self.workspace) if has_token else None
            may_act = self.workspace.evaluator.is_in_io_eval
            await self.playground.answer(exchange, calls, may_act=may_act)
