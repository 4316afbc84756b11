"""Tries a channel from end to end, through its real files."""

import contextlib
import json
import uuid

import trio

from orchestrator.base.errors import TentError
from orchestrator.base.shapes.watching import Diagnosis, Status
from orchestrator.base.text import clipped, printable
from orchestrator.evals.evaluator import Evaluator
from orchestrator.evals.inbox import Inbox
from orchestrator.evals.results import Channel, Result

POLL, POLLS = 0.1, 10


_CONTEXTS = {Channel.PLAYGROUND: "playground", Channel.OUTPUT: "output"}


class Probe:
    def __init__(self, channel: Channel, inbox: Inbox, evaluator: Evaluator) -> None:
        self._channel = channel
        self._inbox = inbox
        self._evaluator = evaluator
        self._token = str(uuid.uuid4())
        self._running = trio.CancelScope()
        context = "window === top ? 'playground' : 'output'"
        self.source = f'return {{ token: "{self._token}", context: {context}, value: 6 * 7 }};'

    async def run_request(self) -> Result | None:
        """None once the probe has given up: a late result would pass for the next client's."""
        with self._running:
            return await self._evaluator.run(self._channel, self.source, repaints=False)
        return None

    async def diagnose(self) -> Diagnosis:
        began, files = trio.current_time(), self._inbox.files
        try:
            if not self._is_busy():
                await self._evaluator.until_up()
                began = trio.current_time()
            status, message = await self._try()
        except TentError as error:
            status, message = "Failure", error.message
        except OSError as error:
            status, message = "Failure", f"The files cannot be used: {error.strerror}."
        milliseconds = round((trio.current_time() - began) * 1000)
        message = clipped(" ".join(printable(message[:1000]).split()), 300)
        line = (
            f"{_CONTEXTS[self._channel].capitalize()} eval: {status}"
            f"  {files.request} → {files.result}  {message}  {milliseconds} ms"
        )
        return Diagnosis(
            self._channel.value, status, files.request, files.result, message, milliseconds, line
        )

    def _is_busy(self) -> bool:
        """The client of a request that has been taken is waiting too, until there is a result."""
        files = self._inbox.files
        return files.has_request() or (self._inbox.is_running and not files.has_result())

    async def _try(self) -> tuple[Status, str]:
        files = self._inbox.files
        if self._is_busy() or not files.offer(self.source):
            return "Busy", "Someone's request is waiting, and was left alone."
        try:
            for _ in range(POLLS):
                await trio.sleep(POLL)
                if (text := files.read_result()) is not None:
                    return self._judge(text)
        finally:
            self._running.cancel()
            withdrawn = files.withdraw(self.source)
        what = "The request was not taken" if withdrawn else "No result came"
        return "Failure", f"{what} in {POLL * POLLS:g} s."

    def _judge(self, text: str) -> tuple[Status, str]:
        context = _CONTEXTS[self._channel]
        with contextlib.suppress(ValueError, RecursionError):
            if json.loads(text) == {"token": self._token, "context": context, "value": 42}:
                return "Success", f"The {context} answered 42."
        return "Failure", f"The result was not the expected one: {text}"
