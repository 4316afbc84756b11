"""Tries the cluster, or asks the orchestrator that has, since only one can have the link's port."""

import time
from collections.abc import Callable

import trio

from orchestrator.base.config import Config
from orchestrator.base.errors import Code, TentError
from orchestrator.base.home import Home
from orchestrator.boxes.kubernetes.api import open_api
from orchestrator.boxes.kubernetes.runtime import open_kubernetes
from orchestrator.boxes.runtime import Kind
from orchestrator.client.blocking import Client


def check_kubernetes(home: Home, config: Config, report: Callable[[str, str], None]) -> None:
    report("kubernetes", trio.run(_describe, config))
    try:
        _ask_the_orchestrator(home)
    except TentError as error:
        if error.code is not Code.NOT_RUNNING:
            raise
        trio.run(_try_it, home, config)
    report("box", "a pod started and answered, with its folders and its limits")
    if config.kubernetes.allow_unenforced_network_policy:
        report("note", "Boxes may have the cluster's network: allow_unenforced_network_policy.")
    else:
        report("network", "the pod reached its link and no other port, and took no connection")


async def _describe(config: Config) -> str:
    async with open_api(config.kubernetes) as api:
        return await api.describe()


def _ask_the_orchestrator(home: Home) -> None:
    with Client(home=home.path) as orchestrator:
        while (status := orchestrator.status()).preparing:
            time.sleep(0.2)
    if found := status.obstacle:
        raise TentError(Code(found.code), found.message, found.fix or "")


async def _try_it(home: Home, config: Config) -> None:
    with home.claim():
        async with open_kubernetes(home.path, config, lambda step: None) as runtime:
            await runtime.prepare(Kind.BUILD)
