"""Which fault strikes in which state, drawn from a seed."""

import itertools
from dataclasses import dataclass

from tests.faults.faults import FAULTS

STATES = (
    *("starting", "running", "building", "paused", "stopping", "warm"),
    *("creating", "removing", "asleep"),
)
RESTART = "kill orchestrator"


@dataclass(frozen=True)
class Blow:
    fault: str
    state: str
    """One of `STATES`, or another fault, which is then not mended until this one is."""


EVERY_BLOW = [
    *(Blow(*pair) for pair in itertools.product(FAULTS, STATES) if pair != ("kill box", "asleep")),
    *(Blow(RESTART, other) for other in ("kill Docker", "fill bytes", "fill inodes")),
]


@dataclass(frozen=True)
class Plan:
    """Rounds of a few blows, so that some land while the last is still being got over."""

    early: list[list[Blow]]
    late: list[list[Blow]]
    """These spare the orchestrator, so that one process has to live through them all."""


def draw_plan(count, random):
    """Every blow is drawn once before any is drawn twice."""
    decks = (random.sample(EVERY_BLOW, len(EVERY_BLOW)) for _ in itertools.count())
    blows = list(itertools.islice(itertools.chain.from_iterable(decks), count))
    early, rest = blows[: count // 2], blows[count // 2 :]
    early += [blow for blow in rest if blow.fault == RESTART]
    random.shuffle(early)
    late = [blow for blow in rest if blow.fault != RESTART]
    return Plan(_in_rounds(early, random), _in_rounds(late, random))


def _in_rounds(blows, random):
    rounds, left = [], iter(blows)
    while few := list(itertools.islice(left, random.randint(1, 7))):
        rounds.append(few)
    return rounds
