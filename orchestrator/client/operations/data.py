"""Calling a workspace's functions, and reading its rows and its mail."""

from typing import Any

from orchestrator.base.names import Caller
from orchestrator.base.shapes.data import Letter, Rows
from orchestrator.client.calls import Call, route, user_in_body
from orchestrator.client.offering import operation


class DataOperations:
    @operation
    def call(
        self,
        id: str,
        name: str,
        input: object = None,
        *,
        as_user: Caller | None = None,
        live: bool = False,
        caller: Caller | None = None,
    ) -> Call[Any]:
        """Call a function as a page would: as `as_user`, or else as nobody. Returns its value."""
        body = {"name": name, "input": input, "live": live, **user_in_body("as", as_user)}
        return Call("POST", route(id, "/call"), caller, body=body)

    @operation
    def rows(
        self,
        id: str,
        table: str,
        *,
        limit: int = 100,
        after: str | None = None,
        live: bool = False,
        caller: Caller | None = None,
    ) -> Call[Rows]:
        """A page of a table, whoever owns its rows. `after` takes the `next` of the page before."""
        query = {"table": table, "limit": limit, "after": after, "live": live}
        return Call("GET", route(id, "/rows"), caller, query=query)

    @operation
    def mail(self, id: str, *, limit: int = 20, caller: Caller | None = None) -> Call[list[Letter]]:
        """The test side's mailbox, with the newest letter first."""
        return Call("GET", route(id, "/mail"), caller, query={"limit": limit})
