"""What a visitor is told when a site fails, or a connection breaks the rules."""

import logging
from contextlib import suppress
from dataclasses import replace

from orchestrator.base.errors import Code, TentError, internal_error
from orchestrator.door.refusals import refusal
from orchestrator.door.reply import NOT_BEGUN, Reply
from orchestrator.door.tasks import sole_cause
from orchestrator.door.wire import Fault, RoomError, VisitorError

_log = logging.getLogger(__name__)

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

_FOR_THE_PUBLIC = {
    Code.NOT_FOUND: ("That was not found.", "Check the address."),
    Code.BAD_INPUT: ("The request was refused.", "Check what was sent."),
    Code.TOO_LARGE: ("That is too large.", "Send less, or ask for less."),
    Code.OTHER_ORIGIN: ("The request came from another site.", "Make it from this site's pages."),
    Code.ALREADY_EXISTS: ("That exists already.", "Give another value."),
    Code.CHANGED_MEANWHILE: ("The site has just changed.", "Load the page again."),
    Code.FORBIDDEN: ("That is not allowed.", "Sign in, or ask for a new link."),
    Code.OVER_LIMIT: ("This site is at one of its limits.", "Try again later."),
}
# The words of these tell of the visitor's own request. All others may quote the site's insides.
_OF_THE_REQUEST = (Code.BAD_INPUT, Code.TOO_LARGE, Code.OTHER_ORIGIN, Code.FORBIDDEN)


async def refuse(reply: Reply, error: TentError, status: int | None = None) -> None:
    """Send a refusal, unless it is too late for one. `status` overrides that of the code."""
    if reply.progress is NOT_BEGUN:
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


def as_told(failure: Exception, host: str, *, live: bool) -> TentError:
    """What the visitor learns of a site's failure."""
    error = sole_cause(failure)
    if not isinstance(error, TentError):
        _log.error("A request to %s failed.", host, exc_info=failure)
        error = internal_error()
    if not live:
        return error
    plain = without_internals(error)
    if error.code in _OF_THE_REQUEST:  # Its fix is for whoever runs the site.
        return TentError(error.code, error.message, plain.fix)
    return plain


def without_internals(error: TentError) -> TentError:
    """Only its code, unless the project has worded it for its visitors."""
    if error.code is Code.CALL_REFUSED:
        return TentError(error.code, error.message, error.fix)
    words = _FOR_THE_PUBLIC.get(error.code)
    return TentError(
        error.code, *words or ("This site cannot answer right now.", "Try again later.")
    )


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
