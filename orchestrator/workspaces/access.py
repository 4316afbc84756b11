"""Who is calling, and whether they may."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.turns import Amounts
from orchestrator.base.tasks import called
from orchestrator.door import Request
from orchestrator.workspaces.records import Record

Identify = Callable[[Request], Awaitable[Caller | None] | Caller | None]
May = Callable[[Caller, str], bool | Awaitable[bool]]


class KeyHolder(Caller):
    """The owner of an API key. No product stands between them and the operations."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Access:
    identify: Identify | None
    may: May | None
    previews_are_open: bool
    trusted_roles: Sequence[str] = ()

    def trusts(self, user: Caller | None) -> bool:
        return bool(user and set(user.roles) & set(self.trusted_roles))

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
        if isinstance(caller, KeyHolder) and self._would_gain_the_host(caller, workspace):
            return False
        if caller is None or (workspace.owner and workspace.owner.id == caller.id):
            return True
        return bool(self.may and await called(self.may(caller, workspace.id)))

    def check_may_run_commands(self, caller: Caller | None, workspace: Record) -> None:
        if caller and self._would_gain_the_host(caller, workspace):
            raise TentError(
                Code.FORBIDDEN,
                f"{workspace.id} is trusted, so its commands run on the host.",
                "Act as a caller who holds a trusted role.",
            )

    def check_may_spend(self, caller: Caller | None, budget: Amounts, agents_own: Amounts) -> None:
        for unit, most in agents_own.items():
            if isinstance(caller, KeyHolder) and budget.get(unit, most) > most:
                raise TentError(
                    Code.FORBIDDEN,
                    f"This key cannot give a turn more than its agent's budget of {most:,} {unit}.",
                    "Ask for less. The operator can raise the agent's budget.",
                )

    async def visitor(self, request: Request) -> Caller | None:
        return await called(self.identify(request)) if self.identify else None

    def _would_gain_the_host(self, caller: Caller, workspace: Record) -> bool:
        return self.trusts(workspace.owner) and not self.trusts(caller)
