"""What every request passes before a route, or any of its body, is looked at."""

import contextlib

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from orchestrator.api.answers import failure
from orchestrator.api.callers import Keys, caller_of
from orchestrator.api.connections import Connection
from orchestrator.api.exchange import Exchange
from orchestrator.api.loads import Loads
from orchestrator.base.errors import TentError
from orchestrator.base.usage import Usage


class Gate:
    def __init__(self, app: ASGIApp, keys: Keys | None, calls: Usage, loads: Loads) -> None:
        """Without `keys`, whoever can connect is the operator."""
        self._app = app
        self._keys = keys
        self._calls = calls
        self._loads = loads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        connection: Connection = scope["state"]["connection"]
        exchange, headers = Exchange(scope, receive, send, connection), Headers(scope=scope)
        with contextlib.ExitStack() as stack:
            app = self._app
            try:
                holder = self._keys.holder(headers) if self._keys else None
                stack.enter_context(connection.serving())
                scope["state"]["caller"] = caller = caller_of(headers, holder)
                if caller:
                    scope["state"]["load"] = stack.enter_context(
                        self._loads.holding(caller, exchange)
                    )
            except TentError as error:
                app = failure(error)
            else:
                if scope["method"] != "GET":  # which may be a stream that never ends
                    stack.enter_context(self._calls)
            await app(scope, exchange.receive, exchange.send)
