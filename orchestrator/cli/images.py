"""`images build`."""

import sys

import trio

from orchestrator.boxes.docker.runtime import open_docker
from orchestrator.boxes.recipes import RECIPES
from orchestrator.cli.terminal import DIM, Invocation, say


def say_step(step: str | None) -> None:
    if step:
        say(step, DIM, to=sys.stderr)


def run_images_build(invocation: Invocation) -> None:
    async def build() -> None:
        async with open_docker(invocation.home.path, None, say_step) as runtime:
            for kind in RECIPES:
                await runtime.prepare(kind)

    trio.run(build)
    tags = {recipe.name: recipe.tag for recipe in RECIPES.values()}
    invocation.terminal.answer(tags, lambda _: say("\n".join(tags.values())))
