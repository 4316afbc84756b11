"""Reads a room's word that a function failed."""

from orchestrator.base.errors import Code, TentError
from orchestrator.base.text import tamed
from orchestrator.engine.values import parse

MAX_MESSAGE = 2000

# Those that the engine may have told the room, and `refuse`'s.
_PASSED_ON = {
    code.value: code
    for code in (
        Code.NOT_FOUND,
        Code.BAD_INPUT,
        Code.TOO_LARGE,
        Code.ALREADY_EXISTS,
        Code.OUT_OF_TIME,
        Code.BAD_ANSWER,
        Code.DISK,
        Code.CHANGED_MEANWHILE,
        Code.HOST_REFUSED,
        Code.CALL_REFUSED,
        Code.SECRET_WITHHELD,
        Code.NOT_SENT,
        Code.FORBIDDEN,
        Code.OVER_LIMIT,
    )
}


class ThrownError(TentError):
    """A function's own failure. Its words are the room's, and may name tables, hosts or values."""


def read_thrown(body: bytes, function: str, workspace: str) -> TentError:
    match parse(body, "The function's error"):
        case {"code": str(code), "message": str(message), "fix": str(fix)} if code in _PASSED_ON:
            return ThrownError(
                _PASSED_ON[code], tamed(message, MAX_MESSAGE), tamed(fix, MAX_MESSAGE)
            )
        case {"message": str(message)}:
            said = f"{function} failed: {tamed(message, MAX_MESSAGE)}"
        case _:
            said = f"{function} failed."
    return ThrownError(
        Code.CALL_FAILED, said, f"`tentbox logs {workspace}` has where it was thrown."
    )
