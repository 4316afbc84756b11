"""What a visitor is told when a connection, its own or a room's, breaks the rules."""

from contextlib import suppress
from dataclasses import replace

from orchestrator.base.errors import Code, TentError
from orchestrator.door.refusals import refusal
from orchestrator.door.reply import Progress, Reply
from orchestrator.door.wire import Fault, RoomError, VisitorError

_VISITOR_FAULTS = {
    Fault.MALFORMED: (400, Code.BAD_INPUT, "Send a well-formed HTTP/1.1 request."),
    Fault.STALLED: (408, Code.OUT_OF_TIME, "Check the network, and send it again."),
    Fault.BODY_TOO_LARGE: (413, Code.TOO_LARGE, "Send less, or send it in several requests."),
    Fault.HEAD_TOO_LARGE: (
        431,
        Code.TOO_LARGE,
        "Shorten the address and the headers. In a browser, clear this site's cookies.",
    ),
}


async def refuse(reply: Reply, error: TentError, status: int | None = None) -> None:
    """Send a refusal, unless it is too late for one. `status` overrides that of the code."""
    if reply.progress is Progress.NOT_BEGUN:
        response = refusal(reply.head.request, error)
        with suppress(VisitorError):
            await reply.respond(replace(response, status=status or response.status))


async def refuse_visitor(reply: Reply, error: VisitorError) -> None:
    """End a connection on which the next request can no longer be found."""
    reply.close_afterwards()
    if error.fault is Fault.CLOSED:
        reply.abandon()
        return
    status, code, fix = _VISITOR_FAULTS[error.fault]
    await refuse(reply, TentError(code, f"The request was refused: {error.detail}.", fix), status)


def room_failure(error: RoomError) -> TentError:
    if error.fault is Fault.STALLED:
        return TentError(
            Code.OUT_OF_TIME,
            f"The workspace's server took too long: {error.detail}.",
            "Look for a handler that never responds, or that blocks the server.",
        )
    return TentError(
        Code.BAD_ANSWER,
        f"The workspace's server gave no valid answer: {error.detail}.",
        "Read the server's log. It may have crashed, or written something other than HTTP.",
    )
