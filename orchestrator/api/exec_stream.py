"""The answer to `box exec`, sent while the command runs."""

import base64
from collections.abc import Awaitable, Callable

from fastapi import Response
from starlette.types import Receive, Scope, Send

from orchestrator.api.answers import encode
from orchestrator.base.errors import TentError
from orchestrator.base.tasks import open_nursery
from orchestrator.boxes.runtime import OnOutput, Stream


class ExecStream(Response):
    def __init__(self, run: Callable[[OnOutput], Awaitable[int]]) -> None:
        super().__init__()
        self._run = run

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_line(value: object, *, more: bool) -> None:
            line = encode(value) + b"\n"
            await send({"type": "http.response.body", "body": line, "more_body": more})

        async def on_output(stream: Stream, data: bytes) -> None:
            await send_line({"stream": stream, "data": base64.b64encode(data).decode()}, more=True)

        async def give_up_when_the_client_does() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            nursery.cancel_scope.cancel()

        headers = [(b"content-type", b"application/x-ndjson")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        async with open_nursery() as nursery:
            nursery.start_soon(give_up_when_the_client_does)
            try:
                answer: object = {"ok": True, "value": {"exit": await self._run(on_output)}}
            except TentError as error:
                answer = {"ok": False, "error": error}
            await send_line(answer, more=False)
