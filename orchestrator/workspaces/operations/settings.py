"""A workspace's env, secrets and allowed hosts."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from orchestrator.base.names import Caller
from orchestrator.base.shapes.workspaces import Info, SecretInfo, Side
from orchestrator.workspaces.operations.base import Operations, side_of, to_the_end
from orchestrator.workspaces.workspace import Workspace


class SettingsOperations(Operations):
    async def env_set(
        self,
        id: str,
        values: Mapping[str, str],
        *,
        live: bool = False,
        caller: Caller | None = None,
    ) -> Info:
        """Give one side values over its .env files, as one step. A failed build is no error."""
        workspace = await self._get(id, caller)
        return await _change_env(
            workspace, live, lambda side: workspace.settings.env_with(side, values)
        )

    async def env_ls(
        self, id: str, *, live: bool = False, caller: Caller | None = None
    ) -> dict[str, str]:
        return (await self._get(id, caller)).settings.env(side_of(live))

    async def env_rm(
        self, id: str, names: Sequence[str], *, live: bool = False, caller: Caller | None = None
    ) -> Info:
        workspace = await self._get(id, caller)
        return await _change_env(
            workspace, live, lambda side: workspace.settings.env_without(side, names)
        )

    async def allow_add(
        self, id: str, hosts: Sequence[str], *, caller: Caller | None = None
    ) -> list[str]:
        """Let it reach hosts besides the operator's. No caller may, not even its owner."""
        self._grounds.access.check_is_operator(caller, "add to the allowed hosts")
        workspace = await self._get(id, caller)
        await to_the_end(workspace, lambda: workspace.settings.add_hosts(hosts))
        return list(workspace.settings.allowed_hosts)

    async def allow_ls(self, id: str, *, caller: Caller | None = None) -> list[str]:
        """The hosts that were added for it, without the operator's."""
        return list((await self._get(id, caller)).settings.allowed_hosts)

    async def allow_rm(
        self, id: str, hosts: Sequence[str], *, caller: Caller | None = None
    ) -> list[str]:
        workspace = await self._get(id, caller)
        await to_the_end(workspace, lambda: workspace.settings.remove_hosts(hosts))
        return list(workspace.settings.allowed_hosts)

    async def secret_set(
        self,
        id: str,
        name: str,
        value: str,
        *,
        host: str | None = None,
        live: bool = False,
        caller: Caller | None = None,
    ) -> list[SecretInfo]:
        """Give one side's services a value that no box gets. With `host`, it goes only there."""
        workspace, side = await self._get(id, caller), side_of(live)
        await to_the_end(workspace, lambda: workspace.secrets.set(side, name, value, host))
        return await workspace.secrets.listed(side)

    async def secret_ls(
        self, id: str, *, live: bool = False, caller: Caller | None = None
    ) -> list[SecretInfo]:
        """Names and hosts. Nothing gives a value back."""
        return await (await self._get(id, caller)).secrets.listed(side_of(live))

    async def secret_rm(
        self, id: str, names: Sequence[str], *, live: bool = False, caller: Caller | None = None
    ) -> list[SecretInfo]:
        workspace, side = await self._get(id, caller), side_of(live)
        await to_the_end(workspace, lambda: workspace.secrets.remove(side, names))
        return await workspace.secrets.listed(side)


async def _change_env(
    workspace: Workspace, live: bool, env_of: Callable[[Side], Mapping[str, str]]
) -> Info:
    env = partial(env_of, side_of(live))
    store = partial(workspace.settings.change_env, side_of(live), env)

    async def store_and_apply() -> None:
        await store()
        await workspace.apply_env()

    if live:
        await workspace.publisher.change_env(env, store)
    else:
        await to_the_end(workspace, store_and_apply)
    return workspace.info()
