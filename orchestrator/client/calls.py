"""What an operation asks of the API, as a value that either client can send."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import date
from typing import Generic, TypeVar
from urllib.parse import quote, urlencode

import httpx

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller, check_caller, check_id
from orchestrator.client.transfers import Download, Upload

# What HTTP servers commonly take in a request's first line.
MAX_TARGET = 8000

T = TypeVar("T")


@dataclass(frozen=True)
class Call(Generic[T]):
    """`T` is the shape of the answer's value, or of each item of a stream."""

    method: str
    path: str
    caller: Caller | None
    _: KW_ONLY
    query: Mapping[str, object] = field(default_factory=dict)
    body: Mapping[str, object] | None = field(default=None, repr=False)
    """To send as JSON."""
    upload: Upload | None = None
    download: Download | None = None
    read: Callable[[httpx.Response], T] | None = None
    """For an answer that is not our JSON."""

    def request(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        """Whole, but for the body of an upload."""
        headers, content = _acting_for(self.caller), None
        if self.upload:
            headers |= {"content-type": "application/x-tar", "transfer-encoding": "chunked"}
        elif self.body is not None:
            headers["content-type"], content = "application/json", _as_json(self.body)
        return http.build_request(self.method, self._target(), content=content, headers=headers)

    def _target(self) -> str:
        given = {name: value for name, value in self.query.items() if value is not None}
        try:
            query = urlencode(given, doseq=True)
        except UnicodeEncodeError as error:
            message = f"{error.object!r:.80} is not valid text."
            raise TentError(Code.BAD_INPUT, message, "Give it in UTF-8.") from None
        if len(query) > MAX_TARGET:
            message = f"The arguments take over {MAX_TARGET:,} characters in a URL."
            raise TentError(Code.TOO_LARGE, message, "Give shorter ones.")
        return f"{self.path}?{query}" if query else self.path


def route(id: str, rest: str = "") -> str:
    return f"/v1/workspaces/{check_id(id)}{rest}"


def only(id: str | None) -> dict[str, object]:
    return {"workspace": None if id is None else check_id(id)}


def user_in_body(name: str, user: Caller | None) -> dict[str, object]:
    return {name: check_caller(user).id, "roles": user.roles} if user else {}


def user_in_query(name: str, user: Caller | None) -> dict[str, object]:
    return {name: check_caller(user).id, "role": user.roles} if user else {}


def _acting_for(caller: Caller | None) -> dict[str, str]:
    if caller is None:
        return {}
    headers = {"tent-caller": quote(check_caller(caller).id, safe="")}
    if caller.roles:
        headers["tent-roles"] = ",".join(quote(role, safe="") for role in caller.roles)
    return headers


def _as_json(body: Mapping[str, object]) -> str:
    # Escaped by us: an argument that is not UTF-8 would make httpx's own encoder fail.
    try:
        return json.dumps(body, default=_spelled)
    except (TypeError, ValueError, RecursionError) as error:
        fix = "Give texts, numbers, booleans, times, lists and dictionaries."
        raise TentError(Code.BAD_INPUT, f"An argument has no JSON form: {error}.", fix) from None


def _spelled(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray | memoryview):
        return list(value)
    raise TypeError(f"it holds a {type(value).__name__}")
