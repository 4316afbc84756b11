"""One call, checked before any room hears of it."""

import json
from dataclasses import dataclass, field

from orchestrator.base.bundle import Bundle
from orchestrator.base.definitions import Function
from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.engine.values import fitted_fields, nearest, parse


@dataclass(slots=True)
class Call:
    name: str
    caller: Caller | None
    given: bytes = b""
    """Its input as JSON, since parsed it may take twenty times the memory."""
    tables_read: set[str] = field(default_factory=set)

    def function_in(self, bundle: Bundle) -> Function:
        """Raises unless there is one that the caller may call."""
        definitions, name = bundle.description.definitions, self.name
        functions = definitions.functions if definitions else {}
        if not (function := functions.get(name)):
            raise TentError(
                Code.NOT_FOUND,
                f"{name[:80]!r} is not a function of this project{nearest(name, functions)}.",
                "Export a query, a change or an action of that name from tent.ts.",
            )
        if not function.access.admits(self.caller):
            raise TentError(Code.FORBIDDEN, *_why_not(name, function))
        return function

    def message_for(self, function: Function) -> bytes:
        """What the room is told. Raises unless the input fits."""
        given = parse(self.given, "The input") if self.given else None
        what = f"The input of {self.name}"
        fields = fitted_fields(function.input, {} if given is None else given, what)
        return json.dumps(
            {"name": self.name, "input": fields, "caller": told(self.caller)}
        ).encode()


def told(caller: Caller | None) -> object:
    return caller and {"id": caller.id, "roles": list(caller.roles)}


def _why_not(name: str, function: Function) -> tuple[str, str]:
    match function.access.to:
        case "signedIn":
            return f"{name} is for callers who are signed in.", "Sign in, or call it `--as USER`."
        case "role":
            return (
                f"{name} is for callers with the role {function.access.role!r}.",
                "Sign in as one, or call it `--as USER --role ROLE`.",
            )
    return f"Nobody may call {name}.", "Give it an `access` in tent.ts, such as `signedIn`."
