"""Boxes that are started before any workspace needs them."""

import logging
import math
from collections.abc import Callable

import trio

from orchestrator.base.backoff import Backoff
from orchestrator.boxes.box import Box
from orchestrator.boxes.failures import StoppedError
from orchestrator.boxes.runtime import Kind

# A browser's start takes a second of CPU, which the pages of the one just taken are waiting for.
PAUSE_AFTER_A_BROWSER = 1.0

logger = logging.getLogger(__name__)


class WarmBoxes:
    def __init__(self, count: int) -> None:
        self._count = count
        # Browser boxes join at their first use: they are large, and many products run no evals.
        self._boxes: dict[Kind, list[Box]] = {Kind.BUILD: [], Kind.ROOM: []}
        self._backoff = Backoff(1, 30)
        self._no_browser_until = -math.inf

    def has(self, kind: Kind) -> bool:
        return any(box.alive for box in self._boxes.get(kind, ()))

    def take(self, kind: Kind) -> Box | None:
        if kind is Kind.PACKAGE:
            return None  # Its start is a small part of an installation.
        boxes = self._boxes.setdefault(kind, [])
        box = next((box for box in boxes if box.alive), None)
        if box:
            boxes.remove(box)
            if kind is Kind.BROWSER:
                self._no_browser_until = trio.current_time() + PAUSE_AFTER_A_BROWSER
        return box

    def refill(self, start: Callable[[Kind], Box | None]) -> None:
        """Starts one at the most. `start` gives None where there is no room to spare."""
        for boxes in self._boxes.values():
            self._forget_the_dead(boxes)
        for kind, boxes in self._boxes.items():
            if kind is Kind.BROWSER and trio.current_time() < self._no_browser_until:
                continue
            if len(boxes) < self._count and not self._backoff.seconds_left and (box := start(kind)):
                boxes.append(box)
                return

    def _forget_the_dead(self, boxes: list[Box]) -> None:
        for box in [box for box in boxes if box.failure]:
            boxes.remove(box)
            if box.age:
                self._backoff.reset()
            if not isinstance(box.failure, StoppedError):
                if not self._backoff.failures:
                    logger.warning("A warm %s failed. %s", box.name, box.failure)
                self._backoff.note_failure()
