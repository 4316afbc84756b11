"""The orchestrator as its users meet it, and which of its answers a fault excuses."""

import contextlib
import threading
import time
from collections import Counter

import httpx

# Docker is down, a box ended, a server hung up, and the disk is full or nearly so.
CLEAR_CODES = {"T0014", "T0016", "T0020", "T0022", "T7102"}


class SetbackError(Exception):
    """What a fault may do to an operation. All that it may not do is an AssertionError."""


class RefusedError(SetbackError):
    def __init__(self, error):
        assert error["code"] in CLEAR_CODES, f"A refusal hides its cause: {error}"
        assert all((error["message"], error["fix"])), f"A refusal says too little: {error}"
        super().__init__(error["code"], error["message"])


class CutError(SetbackError):
    """No whole answer came, so the operation may have happened or not."""

    def __init__(self):
        super().__init__("cut")


class Client:
    def __init__(self, tentbox):
        self.tentbox = tentbox

    def call(self, method, path, **options):
        with self._unless_killed():
            answer = self.tentbox.api(method, path, **options).json()
        if not answer["ok"]:
            raise RefusedError(answer["error"])
        return answer["value"]

    def visit(self, id, path, *, may_break=False):
        accept = {"accept": "application/json"}
        with self._unless_killed(may_break):
            answer = self.tentbox.visit(
                f"http://{id}.localhost:{self.tentbox.port}{path}", headers=accept
            )
        if answer.status_code != 200:
            assert answer.text.startswith('{"ok": false'), f"{answer.status_code}: {answer.text}"
            raise RefusedError(answer.json()["error"])
        return answer.text

    @contextlib.contextmanager
    def _unless_killed(self, may_break=False):
        if not (life := self.tentbox.life):
            raise CutError
        try:
            yield
        except httpx.TimeoutException:
            raise AssertionError("The request hung.") from None
        except httpx.TransportError as error:
            if self.tentbox.life == life and not may_break:
                raise AssertionError(f"The connection broke: {error!r}") from None
            raise CutError from None


class Diary:
    """How every operation ended, and all that went wrong."""

    def __init__(self):
        self.outcomes = Counter()
        self.complaints = {}
        """Each with the faults after which it was first made."""
        self.faults = []
        """Those since all was last seen to be well. With none, nothing has an excuse."""
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def noting(self, operation):
        try:
            yield
            outcome = "done"
        except SetbackError as setback:
            outcome = setback.args[0]
            if not self.faults:
                self.complain(f"{operation}: {setback}")
        except Exception as error:
            outcome = "wrong"
            self.complain(f"{operation}: {type(error).__name__}: {error}")
        with self._lock:
            self.outcomes[operation, outcome] += 1

    def complain(self, what):
        if what not in self.complaints:
            self.complaints[what] = (
                f"After {', '.join(self.faults[-3:]) or 'no fault'}: {what[:3000]}"
            )
            print(time.strftime("%X"), f"WRONG {self.complaints[what]}", flush=True)
