"""`POST /_t/call/<name>`."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from orchestrator.base.bundle import Bundle
from orchestrator.base.errors import Code, TentError
from orchestrator.door import Exchange, Headers, Request, Response, as_told, refusal
from orchestrator.engine.calls.call import Call
from orchestrator.engine.holdings import Holdings
from orchestrator.engine.values import MAX_JSON, parse

PREFIX = "/_t/call/"
JSON_HEADERS = (
    (b"Content-Type", b"application/json"),
    (b"Cache-Control", b"no-store"),
    (b"X-Content-Type-Options", b"nosniff"),
)


async def answer_call(
    exchange: Exchange, bundle: Bundle, holdings: Holdings, run: Callable[[Call], Awaitable[bytes]]
) -> None:
    request, budget = exchange.request, holdings.budget
    if request.method != "POST":
        message = f"A call is a POST, and this is a {request.method}."
        raise TentError(Code.BAD_INPUT, message, "POST its input as JSON.")
    call = Call(request.path.removeprefix(PREFIX), exchange.caller)
    is_query = call.function_in(bundle).kind == "query"
    held = _most_input(request)
    budget.take(held)
    try:
        if body := await exchange.read_body(MAX_JSON):
            call.given = parse(body, "The input")
        stamp = holdings.changes.stamp
        try:
            value = await run(call)
        except TentError as error:
            told = refusal(request, as_told(error, request.host, live=holdings.side == "live"))
            freshness = _freshness(call, stamp) if is_query else []
            await exchange.respond(replace(told, headers=[*told.headers, *freshness]))
            return
    finally:
        budget.give_back(held)
    headers = [*JSON_HEADERS, *_freshness(call, stamp)] if is_query else JSON_HEADERS
    budget.take_anyway(len(value))
    try:
        await exchange.respond(Response(200, headers, b'{"ok":true,"value":%b}' % value))
    finally:
        budget.give_back(len(value))


def _most_input(request: Request) -> int:
    if b"transfer-encoding" in request.index:
        return MAX_JSON
    length = request.index.get(b"content-length", b"0")
    return min(int(length), MAX_JSON) if length.isdigit() and len(length) < 10 else MAX_JSON


def _freshness(call: Call, stamp: str) -> Headers:
    return [(b"Tent-Read", ",".join(call.tables_read).encode()), (b"Tent-Stamp", stamp.encode())]
