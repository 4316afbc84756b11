"""When warm boxes are replaced, on a clock that jumps."""

from types import SimpleNamespace

import trio

from orchestrator.boxes.runtime import Kind
from orchestrator.boxes.warm import PAUSE_AFTER_A_BROWSER, WarmBoxes


async def test_only_a_browser_box_is_replaced_after_a_pause(autojump_clock):
    warm = WarmBoxes(1)

    def refilled():
        for _ in Kind:
            warm.refill(lambda _: SimpleNamespace(alive=True, failure=None))
        return warm.has(Kind.ROOM), warm.has(Kind.BROWSER)

    assert warm.take(Kind.BROWSER) is None
    assert refilled() == (True, True)
    assert warm.take(Kind.BROWSER)
    assert warm.take(Kind.ROOM)
    assert refilled() == (True, False)
    await trio.sleep(PAUSE_AFTER_A_BROWSER)
    assert refilled() == (True, True)
