"""Keeps the states of this home's pods. While the API server is away, each stays as it was."""

import contextlib
import json
from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

import trio

from orchestrator.base.backoff import Backoff
from orchestrator.base.errors import TentError
from orchestrator.base.tasks import one_round
from orchestrator.boxes.kubernetes.api import CALL_TIMEOUT, Api, Json
from orchestrator.boxes.kubernetes.state import GONE, PodState

# The server ends a watch after this long, so one that lasts longer has lost its connection.
WATCH_SECONDS = 30


class Followed:
    def __init__(self) -> None:
        self.state = PodState()
        self.is_made = False
        """Whether the server has taken it, so that a later list which lacks it means gone."""
        self._changed = trio.Event()

    async def until(self, holds: Callable[[PodState], object]) -> PodState:
        while not holds(self.state):
            await self._changed.wait()
        return self.state

    def note(self, state: PodState) -> None:
        self.state = state
        self._changed.set()
        self._changed = trio.Event()


class Watch:
    def __init__(self, api: Api, selector: str) -> None:
        self.followed: dict[str, Followed] = {}
        """By name. Enter a pod before it is made, or its first news may be missed."""
        self._api = api
        self._selector = selector
        self._seen_up_to: str | None = None

    async def run(self) -> NoReturn:
        backoff = Backoff(0.1, 2)
        while True:
            await trio.sleep(backoff.seconds_left)
            began = trio.current_time()
            # The reaper reports a server that is away or refuses.
            with one_round("the watch on pods"), contextlib.suppress(TentError):
                await self._follow(self._seen_up_to or await self._list())
            if trio.current_time() - began > 1:
                backoff.reset()
            backoff.note_failure()

    async def _list(self) -> str:
        made = {name: one for name, one in self.followed.items() if one.is_made}
        listed = await self._api.list(self._selector)
        for pod in listed["items"]:
            made.pop(pod["metadata"]["name"], None)
            self._note(pod, is_gone=False)
        for missing in made.values():
            missing.note(GONE)
        return str(listed["metadata"]["resourceVersion"])

    async def _follow(self, version: str) -> None:
        """Only a watch that ends in good order is resumed. After any break, all is listed anew."""
        self._seen_up_to = None
        query = {
            "labelSelector": self._selector,
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(WATCH_SECONDS),
        }
        async with self._api.stream("", query) as events:
            with self._api.translated(), trio.fail_after(WATCH_SECONDS + CALL_TIMEOUT):
                pending = b""
                async for data in events.aiter_bytes():
                    *lines, pending = (pending + data).split(b"\n")
                    for event in map(json.loads, lines):
                        if event["type"] == "ERROR":  # such as a version that is too old
                            return
                        version = event["object"]["metadata"]["resourceVersion"]
                        self._note(event["object"], is_gone=event["type"] == "DELETED")
        self._seen_up_to = version

    def _note(self, pod: Json, *, is_gone: bool) -> None:
        if followed := self.followed.get(pod["metadata"].get("name", "")):
            state = PodState.of(pod)
            followed.note(
                replace(state, loss=state.loss or GONE.loss, is_gone=True) if is_gone else state
            )
