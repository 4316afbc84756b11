"""What one of our pages asks of the orchestrator: a POST of JSON, answered `{ok, value}`."""

from collections.abc import Awaitable, Callable

from pydantic import ConfigDict, ValidationError, validate_call

from orchestrator.base.errors import Code, TentError
from orchestrator.base.plain import encode, parse_small
from orchestrator.base.quantities import KB
from orchestrator.base.text import misfits
from orchestrator.door import Exchange, Response

SMALL_BODY = 16 * KB

Call = Callable[..., Awaitable[object]]

call = validate_call(config=ConfigDict(strict=True, defer_build=True))
"""For a method whose arguments are the members of a request's body."""

_HEADERS = ((b"Content-Type", b"application/json"), (b"Cache-Control", b"no-store"))


async def answer_call(exchange: Exchange, method: Call | None, limit: int = SMALL_BODY) -> None:
    if method is None or exchange.request.method != "POST":
        raise nothing_here()
    arguments = parse_small(await exchange.read_body(limit))
    if not isinstance(arguments, dict):
        raise TentError(Code.BAD_INPUT, "The request's body is no small JSON object.", "Send one.")
    try:
        value = await method(**arguments)
    except ValidationError as error:
        message = f"{misfits(error.errors())}."
        raise TentError(Code.BAD_INPUT, message, "Mend the arguments.") from None
    await exchange.respond(Response(200, _HEADERS, encode({"ok": True, "value": value})))


def nothing_here() -> TentError:
    return TentError(Code.NOT_FOUND, "There is no such page.", "Open the front page.")
