"""How long a page may take to get ready, on a clock that jumps."""

import asyncio
from types import SimpleNamespace

from box.browser.errors import NotReadyError
from box.browser.playground import Playground


class JumpingLoop(asyncio.SelectorEventLoop):
    now = 0.0

    def time(self):
        return self.now


def opens_in(seconds):
    """Whether a playground that takes this long to load is waited for."""

    async def send(*_):
        return {"result": {"value": "ready"}}

    async def goto(*_, **__):
        await asyncio.sleep(seconds)

    async def attempt():
        context = SimpleNamespace(pages=[])
        page = SimpleNamespace(context=context, goto=goto, on=lambda *_: None)
        blank = SimpleNamespace(page=page, session=SimpleNamespace(send=send, on=page.on))
        loop = asyncio.get_running_loop()
        opening = loop.create_task(Playground("http://play.a.localhost/", blank, loop).open())
        while not opening.done():
            loop.now += 0.1
            await asyncio.sleep(0)
        return not isinstance(opening.exception(), NotReadyError) and opening.result() is page

    with asyncio.Runner(loop_factory=JumpingLoop) as runner:
        return runner.run(attempt())


def test_a_playground_is_waited_for_on_a_busy_host_but_not_forever():
    assert opens_in(30)
    assert not opens_in(60)
