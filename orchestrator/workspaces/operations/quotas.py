"""What an owner has used of their quotas."""

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller, check_caller
from orchestrator.base.shapes.quotas import OwnerQuotas, Use
from orchestrator.workspaces.operations.base import Operations


class QuotaOperations(Operations):
    async def quotas(
        self, owner: str | None = None, *, caller: Caller | None = None
    ) -> OwnerQuotas:
        """What an owner has, and may have. Without `owner`, the caller's own."""
        if not (whose := caller if owner is None else check_caller(Caller(owner))):
            raise TentError(Code.BAD_INPUT, "Only an owner has quotas.", "Name one.")
        if caller and caller.id != whose.id:
            self._grounds.access.check_is_operator(caller, "see another owner's quotas")
        pool = self._grounds.pool
        account = pool.accounts.of(whose.id)
        await account.measure(account.held)
        for_more = self._grounds.config.quotas.of(caller.roles) if caller else account.quotas
        quotas = account.quotas if account.held else for_more
        return OwnerQuotas(
            owner=whose.id,
            workspaces=Use(len(account.held), for_more.workspaces),
            boxes=Use(len(pool.admission.boxes_of(whose.id)), quotas.boxes),
            disk=Use(account.bytes, quotas.disk),
            turns=Use(account.turns, quotas.turns),
        )
