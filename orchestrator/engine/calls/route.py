"""`POST /_t/call/<name>`."""

from collections.abc import Awaitable, Callable

from orchestrator.base.bundle import Bundle
from orchestrator.base.errors import Code, TentError
from orchestrator.door import Exchange, Headers, Response, as_told, refusal, without_internals
from orchestrator.engine.calls.budget import Charge
from orchestrator.engine.calls.call import Call
from orchestrator.engine.calls.thrown import ThrownError
from orchestrator.engine.holdings import Holdings
from orchestrator.engine.values import MAX_JSON

PREFIX = "/_t/call/"
JSON_HEADERS = (
    (b"Content-Type", b"application/json"),
    (b"Cache-Control", b"no-store"),
    (b"X-Content-Type-Options", b"nosniff"),
)


async def answer_call(
    exchange: Exchange, bundle: Bundle, holdings: Holdings, run: Callable[[Call], Awaitable[bytes]]
) -> None:
    request = exchange.request
    if request.method != "POST":
        message = f"A call is a POST, and this is a {request.method}."
        raise TentError(Code.BAD_INPUT, message, "POST its input as JSON.")
    call = Call(request.path.removeprefix(PREFIX), exchange.caller)
    live = holdings.side == "live"
    try:
        is_query = call.function_in(bundle).kind == "query"
    except TentError as error:
        raise (without_internals(error) if live else error) from None
    with Charge(holdings.budget) as charge:
        call.given = await exchange.read_body(MAX_JSON, charge.add)
        stamp = holdings.changes.stamp
        try:
            value = await run(call)
        except TentError as error:
            told = without_internals(error) if live and isinstance(error, ThrownError) else error
            refused = refusal(request, as_told(told, request.host, live=live))
            status, headers, body = refused.status, refused.headers, refused.body
        else:
            charge.add_anyway(2 * len(value))
            status, headers, body = 200, JSON_HEADERS, b'{"ok":true,"value":%b}' % value
        if is_query:
            headers = [*headers, *_freshness(call, stamp)]
        await exchange.respond(Response(status, headers, body))


def _freshness(call: Call, stamp: str) -> Headers:
    return [(b"Tent-Read", ",".join(call.tables_read).encode()), (b"Tent-Stamp", stamp.encode())]
