"""A workspace's env, secrets and allowed hosts."""

from collections.abc import Mapping, Sequence

from orchestrator.base.names import Caller
from orchestrator.base.shapes.workspaces import Info, SecretInfo
from orchestrator.client.calls import Call, route
from orchestrator.client.offering import operation


class SettingsOperations:
    @operation
    def env_set(
        self,
        id: str,
        values: Mapping[str, str],
        *,
        live: bool = False,
        caller: Caller | None = None,
    ) -> Call[Info]:
        """Give one side values over its .env files, as one step. A failed build is no error."""
        return Call("POST", route(id, "/env/set"), caller, body={"values": values, "live": live})

    @operation
    def env_ls(
        self, id: str, *, live: bool = False, caller: Caller | None = None
    ) -> Call[dict[str, str]]:
        return Call("GET", route(id, "/env"), caller, query={"live": live})

    @operation
    def env_rm(
        self, id: str, names: Sequence[str], *, live: bool = False, caller: Caller | None = None
    ) -> Call[Info]:
        return Call("POST", route(id, "/env/rm"), caller, body={"names": names, "live": live})

    @operation
    def allow_add(
        self, id: str, hosts: Sequence[str], *, caller: Caller | None = None
    ) -> Call[list[str]]:
        """Let it reach hosts besides the operator's. No caller may, not even its owner."""
        return Call("POST", route(id, "/allow/add"), caller, body={"hosts": hosts})

    @operation
    def allow_ls(self, id: str, *, caller: Caller | None = None) -> Call[list[str]]:
        """The hosts that were added for it, without the operator's."""
        return Call("GET", route(id, "/allow"), caller)

    @operation
    def allow_rm(
        self, id: str, hosts: Sequence[str], *, caller: Caller | None = None
    ) -> Call[list[str]]:
        return Call("POST", route(id, "/allow/rm"), caller, body={"hosts": hosts})

    @operation
    def secret_set(
        self,
        id: str,
        name: str,
        value: str,
        *,
        host: str | None = None,
        live: bool = False,
        caller: Caller | None = None,
    ) -> Call[list[SecretInfo]]:
        """Give one side's services a value that no box gets. With `host`, it goes only there."""
        body = {"name": name, "value": value, "host": host, "live": live}
        return Call("POST", route(id, "/secret/set"), caller, body=body)

    @operation
    def secret_ls(
        self, id: str, *, live: bool = False, caller: Caller | None = None
    ) -> Call[list[SecretInfo]]:
        """Names and hosts. Nothing gives a value back."""
        return Call("GET", route(id, "/secret"), caller, query={"live": live})

    @operation
    def secret_rm(
        self, id: str, names: Sequence[str], *, live: bool = False, caller: Caller | None = None
    ) -> Call[list[SecretInfo]]:
        return Call("POST", route(id, "/secret/rm"), caller, body={"names": names, "live": live})
