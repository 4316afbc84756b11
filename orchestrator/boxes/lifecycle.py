"""A box's states. It is never started twice, so only a pause leads back."""

from enum import Enum, StrEnum, auto


class State(StrEnum):
    STARTING = "starting"
    RUNNING = "running"
    PAUSED = "paused"
    STOPPING = "stopping"
    GONE = "gone"


class Happened(Enum):
    LINKED = auto()
    """The box opened its control connection."""
    PAUSED = auto()
    RESUMED = auto()
    ENDED = auto()
    """Its program ended, it broke a rule, or we are done with it."""
    REMOVED = auto()


TRANSITIONS = {
    (State.STARTING, Happened.LINKED): State.RUNNING,
    (State.STARTING, Happened.ENDED): State.STOPPING,
    (State.RUNNING, Happened.PAUSED): State.PAUSED,
    (State.RUNNING, Happened.ENDED): State.STOPPING,
    (State.PAUSED, Happened.RESUMED): State.RUNNING,
    (State.PAUSED, Happened.ENDED): State.STOPPING,
    (State.STOPPING, Happened.REMOVED): State.GONE,
}


def after(state: State, happened: Happened) -> State:
    """News can come late or twice, as when a box dies while it is stopped. It changes nothing."""
    return TRANSITIONS.get((state, happened), state)
