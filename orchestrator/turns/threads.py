"""A turn's thread, in a memory table that may be the product's own and of any shape."""

import logging
from collections.abc import Sequence

from orchestrator.base.errors import Code, TentError
from orchestrator.base.tasks import called
from orchestrator.turns.agent import Memory, Message

logger = logging.getLogger(__name__)


def check_shape(memory: object, agent: str) -> None:
    if missing := [name for name in ("add", "list") if not callable(getattr(memory, name, None))]:
        raise _wrong(f"The memory table of the agent {agent} has no method {missing[0]}.")


async def read_thread(memory: Memory, thread: str) -> Sequence[Message]:
    try:
        messages = await called(memory.list(thread))
    except TentError:
        raise
    except Exception as error:
        raise _failed("list", error) from error
    if not isinstance(messages, Sequence) or not all(isinstance(one, Message) for one in messages):
        raise _wrong("The memory table's `list` gave something other than a list of Message.")
    return messages


async def remember(memory: Memory, message: Message) -> None:
    try:
        await called(memory.add(message))
    except TentError:
        raise
    except Exception as error:
        raise _failed("add", error) from error


def _failed(method: str, error: Exception) -> TentError:
    logger.error("A memory table's %s failed", method, exc_info=error)
    message = f"The memory table's `{method}` raised {type(error).__name__}."
    return TentError(Code.WRONG_MEMORY, message, "The orchestrator's log has the cause.")


def _wrong(message: str) -> TentError:
    fix = "Use a MemoryTable, or an object with add(message) and list(thread)."
    return TentError(Code.WRONG_MEMORY, message, fix)
