"""Lints and type-checks box/tent by building an image, so that the host needs no Node."""

import sys
from pathlib import Path

import trio

from orchestrator import TentError
from orchestrator.boxes.docker.runtime import open_docker
from orchestrator.boxes.recipes import TENT, Recipe


async def lint():
    async with open_docker(Path(), None, lambda step: None) as runtime:
        await runtime.images.ensure(Recipe("tent-lint", TENT.base, TENT.folder))


if __name__ == "__main__":
    try:
        trio.run(lint)
    except TentError as error:
        sys.exit(error.message)
    print("box/tent passes oxlint and tsc --strict.")
