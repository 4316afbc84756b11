"""Who is calling, and whether they may."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.tasks import called
from orchestrator.door import Request
from orchestrator.workspaces.records import Record

Identify = Callable[[Request], Awaitable[Caller | None] | Caller | None]
May = Callable[[Caller, str], bool | Awaitable[bool]]


@dataclass(frozen=True, slots=True)
class Access:
    identify: Identify | None
    may: May | None
    previews_are_open: bool

    async def check(self, caller: Caller | None, workspace: Record) -> None:
        if not await self.allows(caller, workspace):
            raise TentError(
                Code.FORBIDDEN,
                f"The workspace {workspace.id} is not this caller's.",
                "Act as its owner, or admit the caller with the `may` hook.",
            )

    def check_is_operator(self, caller: Caller | None, what: str) -> None:
        if caller:
            raise TentError(Code.FORBIDDEN, f"No caller may {what}.", "Leave `caller` out.")

    def check_may_act_as(self, caller: Caller | None, user: Caller) -> None:
        if caller and (caller.id != user.id or not set(user.roles) <= set(caller.roles)):
            raise TentError(
                Code.FORBIDDEN,
                "A caller can act only as themselves, with roles that they hold.",
                "Leave `caller` out to make a link or a call for somebody else.",
            )

    async def allows(self, caller: Caller | None, workspace: Record) -> bool:
        """No caller means the product itself, or the operator."""
        if caller is None or (workspace.owner and workspace.owner.id == caller.id):
            return True
        return bool(self.may and await called(self.may(caller, workspace.id)))

    async def visitor(self, request: Request) -> Caller | None:
        return await called(self.identify(request)) if self.identify else None
