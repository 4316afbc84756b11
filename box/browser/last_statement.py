"""Finds the last statement of a body that V8 has accepted, with esprima."""

import asyncio
import importlib
import logging
import sys
import time
from typing import Any

log = logging.getLogger(__name__)

# esprima reads about 100 KB a second, and a request is at most 1 MB.
_MOST_SECONDS = 20.0
# esprima takes about 20 calls for each level of nesting. Calls within Python use no C stack.
_MOST_CALLS = 20_000


class UnreadableError(Exception):
    """esprima cannot get through a body."""


def final_expression_offset(body: str, seconds: float = _MOST_SECONDS) -> int | None:
    """Where the last non-empty statement starts, in UTF-16 units, if it is an expression."""
    from esprima.parser import Parser
    from esprima.token import Token

    deadline = time.monotonic() + seconds

    def on_node(node: Any, _place: Any) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError(f"it took longer than {seconds:g} s")

    offset = None
    try:
        # Statement by statement, inside an async function: that needs no wrapper, keeps no tree,
        # and skips the pass in which esprima would judge what only V8 should.
        parser = Parser(body, {"positionEncoding": "utf16"}, on_node)
        parser.context.strict = parser.context.allowAwait = parser.context.inFunctionBody = True
        while parser.lookahead.type is not Token.EOF:
            start = parser.externalOffset(parser.lookahead.start)
            statement = parser.parseStatementListItem()
            if statement.type != "EmptyStatement":
                offset = start if statement.type == "ExpressionStatement" else None
    except RecursionError:
        raise UnreadableError("it is nested too deeply") from None
    except Exception as error:  # Whatever stops esprima must not stop the eval.
        raise UnreadableError(str(error)) from error
    return offset


class Finder:
    """Runs esprima off the event loop, and turns its failures into warnings."""

    def __init__(self, loaded: asyncio.Future[bool]) -> None:
        self._loaded = loaded
        self._turn = asyncio.Lock()  # One body at a time bounds threads and memory.

    async def find(self, body: str) -> int | None:
        if not await self._loaded:
            return None
        try:
            async with self._turn:
                return await asyncio.to_thread(final_expression_offset, body)
        except UnreadableError as error:
            log.warning("agent eval needs its own return, as esprima cannot read it: %s", error)
            return None


def load_esprima() -> bool:
    try:
        importlib.import_module("esprima.parser")
    except Exception:  # A broken installation can raise anything.
        log.warning("agent eval final expression unavailable")
        return False
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _MOST_CALLS))
    return True
