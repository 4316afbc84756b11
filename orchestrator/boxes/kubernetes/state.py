"""What a pod's status means for its box."""

from dataclasses import dataclass
from typing import Self

from orchestrator.base.errors import Code, TentError
from orchestrator.base.text import clipped, printable
from orchestrator.boxes.kubernetes.api import SEE_THE_MANIFESTS, Json
from orchestrator.boxes.kubernetes.isolation import CONTAINER
from orchestrator.boxes.runtime import Exit

_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_NO_CONTAINER = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")


@dataclass(frozen=True, slots=True)
class PodState:
    node: str | None = None
    address: str | None = None
    is_running: bool = False
    exit: Exit | None = None
    last_words: str = ""
    """Of the node's runtime or of our init. A project's code cannot write them."""
    loss: str | None = None
    """Why it is going or gone, if somebody has deleted or evicted it."""
    is_gone: bool = False
    unscheduled: str | None = None
    """Why no node takes it."""
    obstacle: TentError | None = None
    """Why its node cannot start it."""

    @property
    def has_stopped(self) -> bool:
        return self.is_gone or self.exit is not None

    @property
    def is_over(self) -> bool:
        return self.has_stopped or self.loss is not None

    @classmethod
    def of(cls, pod: Json) -> Self:
        status = pod.get("status", {})
        conditions = {one["type"]: one for one in status.get("conditions", ())}
        states = {one["name"]: one.get("state", {}) for one in status.get("containerStatuses", ())}
        state = states.get(CONTAINER, {})
        ended = state.get("terminated", {})
        placed = conditions.get("PodScheduled", {})
        disruption = conditions.get("DisruptionTarget", {})
        loss = None
        if status.get("phase") == "Failed" and status.get("reason"):
            loss = _words(status)
        elif "deletionTimestamp" in pod["metadata"]:
            loss = _words(disruption) or "Its pod was deleted."
        return cls(
            node=pod["spec"].get("nodeName"),
            address=status.get("podIP"),
            is_running="running" in state,
            exit=Exit(ended["exitCode"], ended.get("reason") == "OOMKilled") if ended else None,
            last_words=_words(ended),
            loss=loss,
            unscheduled=_words(placed) if placed.get("status") == "False" else None,
            obstacle=_obstacle(state.get("waiting", {})),
        )


GONE = PodState(loss="Its pod was deleted.", is_gone=True)


def _words(about: Json) -> str:
    return clipped(printable(about.get("message") or about.get("reason") or "").strip(), 1000)


def _obstacle(waiting: Json) -> TentError | None:
    if waiting.get("reason") in _NO_IMAGE:
        return TentError(
            Code.NO_IMAGE,
            f"A node has no image for a box: {_words(waiting)}",
            "Push the images that `tentbox images build` makes, and name their registry in"
            " kubernetes.registry.",
        )
    if waiting.get("reason") in _NO_CONTAINER:
        message = f"A node cannot make a box's container: {_words(waiting)}"
        return TentError(Code.NO_RUNTIME, message, SEE_THE_MANIFESTS)
    return None
