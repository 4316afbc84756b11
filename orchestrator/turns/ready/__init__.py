"""The agent that `[agents.NAME]` sets up, on Anthropic's API or an OpenAI-compatible one."""

import functools
import importlib
import os
import re

import trio

from orchestrator.base.config import AgentConfig, Config
from orchestrator.base.errors import Code, TentError
from orchestrator.turns.agent import Agent, Run
from orchestrator.turns.memory import MemoryTable
from orchestrator.turns.ready.loop import work
from orchestrator.turns.ready.model import Model

DEFAULT_CALLS = 200
"""So that no turn runs for ever."""


def ready_agents(config: Config) -> dict[str, Agent]:
    return {name: _agent(name, settings) for name, settings in config.agents.items()}


def _agent(name: str, settings: AgentConfig) -> Agent:
    own = settings.memory
    memory = MemoryTable(own.file, own.table) if own else None
    run = functools.partial(_run, name, settings, _key(name, settings))
    return Agent(run, memory, {"calls": DEFAULT_CALLS, **settings.budget})


def _key(name: str, settings: AgentConfig) -> str | None:
    """The provider's usual variable is read only for the provider's own address."""
    if settings.url and not settings.key_env:
        return None
    variable = settings.key_env or f"{settings.provider.upper()}_API_KEY"
    key = os.environ.get(variable, "").strip()
    if re.fullmatch(r"[!-~]+", key):
        return key
    # What stands in key_env is not repeated: it may be the key itself, by mistake.
    which = f"that agents.{name}.key_env names" if settings.key_env else variable
    cause = "holds a space or a character that no key has" if key else "is empty or not set"
    raise TentError(
        Code.BAD_INPUT,
        f"The environment variable {which} {cause}.",
        f"Set it to the key of the agent {name} where Tentbox is started.",
    )


async def _run(name: str, settings: AgentConfig, key: str | None, run: Run) -> str | None:
    def connect() -> Model:
        """An SDK takes a second to import, and tens of megabytes."""
        module = importlib.import_module(f"{__name__}.{settings.provider}_api")
        model: Model = module.Api(name, settings, key)
        return model

    model = await trio.to_thread.run_sync(connect, abandon_on_cancel=True)
    try:
        return await work(run, model, name, settings)
    finally:
        with trio.CancelScope(shield=True):
            await model.aclose()
