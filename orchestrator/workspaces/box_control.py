"""What an operator can see of single boxes, and do to them."""

from collections.abc import Sequence

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.shapes.workspaces import BoxInfo, BoxStats, Pruned
from orchestrator.boxes.box import Box
from orchestrator.boxes.pool import Pool, remove

SHORTEST_PREFIX = 4


def describe(box: Box) -> BoxInfo:
    assert box.container
    side = box.tenant.side if box.tenant else "test"
    return BoxInfo(box.container.id, box.workspace, box.spec.kind.value, box.state.value, side=side)


def find_box(boxes: Sequence[Box], prefix: str) -> Box:
    """By its container's id, or the start of that."""
    found = [box for box in boxes if box.container and box.container.id.startswith(prefix.lower())]
    fix = "`tentbox box ls` shows the ids."
    if len(prefix) < SHORTEST_PREFIX or len(found) > 1:
        message = f"{prefix!r} is too little of an id to name one box."
        raise TentError(Code.BAD_INPUT, message, fix)
    if not found:
        raise TentError(Code.NOT_FOUND, f"There is no box {prefix!r:.80}.", fix)
    return found[0]


async def measure(boxes: Sequence[Box]) -> list[BoxStats]:
    """Leaves out a box that ends meanwhile."""
    measured: dict[Box, BoxStats] = {}
    failures = []

    async def measure_one(box: Box) -> None:
        assert box.container
        try:
            stats = await box.container.stats()
        except TentError as error:
            failures.append((box, error))
            return
        info = describe(box)
        measured[box] = BoxStats(
            *(info.id, info.workspace, info.kind, info.state),
            side=info.side,
            memory=stats.memory,
            memory_limit=box.spec.limits.memory,
            cpu_seconds=round(stats.cpu_seconds, 3),
            pids=stats.pids,
            disk=box.quota.measured.bytes if box.quota else 0,
            idle_seconds=round(box.idle_seconds, 1),
        )

    async with trio.open_nursery() as nursery:
        for box in boxes:
            nursery.start_soon(measure_one, box)
    for box, error in failures:
        if box.alive:
            raise error
    return [measured[box] for box in boxes if box.alive]


async def prune(pool: Pool, *, idle: bool) -> Pruned:
    chosen = [box for box in pool.all() if idle and box.tenant and box.alive and box.can_give_way]
    described = tuple(map(describe, chosen))
    await remove(chosen)
    return Pruned(tuple(await pool.reaper.sweep()), described)
