"""Addresses, signed links and tokens."""

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import OPERATOR, Caller
from orchestrator.workspaces.entrances.addresses import Entrance
from orchestrator.workspaces.entrances.signed_links import check_path
from orchestrator.workspaces.operations.base import Operations


class LinkOperations(Operations):
    async def url(
        self,
        id: str,
        *,
        live: bool = False,
        path: str | None = None,
        as_user: Caller | None = None,
        expires: float | str | None = None,
        caller: Caller | None = None,
    ) -> str:
        """With `as_user`, a signed link that admits its holder once, as that user, to one side."""
        workspace = await self._get(id, caller)
        entrance = Entrance.LIVE if live else Entrance.TEST
        path = "" if path is None else check_path(path)
        if as_user:
            self._grounds.access.check_may_act_as(caller, as_user)
            return workspace.entrances.link(entrance, as_user, path or "/", expires)
        if expires is not None:
            raise TentError(Code.BAD_INPUT, "Only a signed link expires.", "Name its user too.")
        return self._grounds.addresses.url(id, entrance) + path

    async def console(
        self, id: str | None = None, *, as_user: Caller | None = None, caller: Caller | None = None
    ) -> str:
        """A one-time link to the operator's console or, with `id`, to a workspace's playground."""
        if id is None:
            self._grounds.access.check_is_operator(caller or as_user, "open the operator's console")
            return self._grounds.console.for_the_operator()
        workspace, user = await self._get(id, caller), as_user or caller or OPERATOR
        if (as_user or caller) and user.id == OPERATOR.id:  # whose playground may always publish
            message = f"No user may have the id {OPERATOR.id}."
            raise TentError(Code.FORBIDDEN, message, "Name nobody to act as the operator.")
        self._grounds.access.check_may_act_as(caller, user)
        return workspace.entrances.link(Entrance.PLAYGROUND, user)

    async def inspect(self, id: str, origin: str, *, caller: Caller | None = None) -> str:
        """A short-lived token with which a page at `origin` can inspect the preview it frames."""
        return (await self._get(id, caller)).entrances.inspect_token(origin)
