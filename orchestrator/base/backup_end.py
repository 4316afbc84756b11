"""How a backup ends, which is all that a client needs to know of its format.

A backup is sent while it is made, so no header can tell how it went. Its last bytes that are not
zeros do: an answer as JSON, after a zero.
"""

import json

from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.quantities import MB

MAX_END = MB


def failed_end(error: TentError) -> bytes:
    return b"\0" + json.dumps({"ok": False, "error": error.to_json()}).encode()


class BackupEnd:
    def __init__(self) -> None:
        self._tail = bytearray()

    def feed(self, piece: bytes) -> None:
        self._tail += piece
        del self._tail[:-MAX_END]

    def left_out(self) -> tuple[Finding, ...]:
        """Of an answer that came to its end."""
        try:
            return tuple(map(Finding.from_json, json.loads(self._last())["value"]))
        except (ValueError, LookupError, TypeError):
            raise self.failure() from None

    def failure(self) -> TentError:
        """Of an answer that was cut."""
        try:
            return TentError.from_json(json.loads(self._last())["error"])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            fix = "Check that the orchestrator still runs, and try again."
            return TentError(Code.NOT_RUNNING, "The backup was cut short.", fix)

    def _last(self) -> bytearray:
        return self._tail.rstrip(b"\0").rpartition(b"\0")[2]
