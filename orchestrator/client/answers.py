"""The API's answers as the library's values, and its refusals as `TentError`."""

import base64
import contextlib
import dataclasses
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import httpx

from orchestrator.base.errors import Code, Finding, TentError

Output = Literal["stdout", "stderr"]

_CHECK_THE_ADDRESS = "Give the address of the API, which `api.listen` sets, and not the door's."


def shaped(shape: Any, value: Any) -> Any:
    """Fields that `shape` lacks are dropped, since the orchestrator may be newer than we are."""
    kind, parts = get_origin(shape) or shape, get_args(shape)
    if kind in (Union, UnionType):
        others = [part for part in parts if part is not NoneType]
        return value if value is None or len(others) > 1 else shaped(others[0], value)
    if kind in (list, tuple):
        return kind(shaped(parts[0], item) for item in _a(list, value))
    if kind in (dict, Mapping):
        return {name: shaped(parts[1], item) for name, item in _a(dict, value).items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        known = (field for field in dataclasses.fields(kind) if field.name in _a(dict, value))
        return kind(**{field.name: shaped(field.type, value[field.name]) for field in known})
    return Path(value) if kind is Path else value


def value_of(response: httpx.Response, shape: Any) -> Any:
    with _expected():
        return shaped(shape, _opened(response.json()))


def left_out(response: httpx.Response) -> tuple[Finding, ...]:
    with _expected():
        findings = json.loads(response.headers["tent-left-out"])
        return tuple(shaped(list[Finding], findings))


def refusal(response: httpx.Response) -> TentError:
    """Ours, or else that of whatever stands in front of the API or in its place."""
    with contextlib.suppress(TentError), _expected():
        return _error(response.json()["error"])
    message = f"{response.url.host} answered with HTTP {response.status_code}, and not as Tentbox."
    if response.status_code in (502, 503, 504):
        return TentError(Code.NOT_RUNNING, message, "See that the orchestrator behind it runs.")
    if response.status_code == 413:
        return TentError(Code.TOO_LARGE, message, "Let the front proxy take larger bodies.")
    if response.is_redirect:
        message = f"{response.url.host} redirects to {response.headers.get('location')!r:.200}."
    return TentError(Code.BAD_ANSWER, message, _CHECK_THE_ADDRESS)


class ServerSentEvents:
    def __init__(self, response: httpx.Response, shape: Any) -> None:
        if not response.headers.get("content-type", "").startswith("text/event-stream"):
            raise _not_ours()
        self._shape = shape
        self._has_failed = False

    def item_in(self, line: str) -> Any:
        """None for a line that holds none."""
        self._has_failed |= line == "event: error"
        if not line.startswith("data: "):
            return None
        with _expected():
            item = json.loads(line.removeprefix("data: "))
            if self._has_failed:
                raise _error(item)
            return shaped(self._shape, item)


def output_or_exit(line: str) -> tuple[Output, bytes] | int:
    """A line of the answer to `box_exec`."""
    with _expected():
        message = json.loads(line)
        if "ok" in message:
            return int(_opened(message)["exit"])
        return message["stream"], base64.b64decode(message["data"])


def _opened(answer: Any) -> Any:
    if not answer["ok"]:
        raise _error(answer["error"])
    return answer["value"]


def _error(fields: Any) -> TentError:
    code, message = fields["code"], fields["message"]
    findings = shaped(list[Finding], fields.get("findings", []))
    if code not in list(Code):  # of a newer orchestrator
        code, message = Code.BAD_ANSWER, f"{code}: {message}"
    return TentError(Code(code), message, fields["fix"], findings)


def _a(kind: type, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"not a {kind.__name__}")
    return value


@contextlib.contextmanager
def _expected() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise _not_ours() from error


def _not_ours() -> TentError:
    message = "The answer is not what Tentbox's API gives."
    return TentError(Code.BAD_ANSWER, message, _CHECK_THE_ADDRESS)
