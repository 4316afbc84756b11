"""`images build`."""

import sys

import trio

from orchestrator.boxes.docker.recipes import RECIPES
from orchestrator.boxes.docker.runtime import open_docker
from orchestrator.cli.terminal import DIM, Invocation, say


def run_images_build(invocation: Invocation) -> None:
    def on_progress(step: str | None) -> None:
        if step:
            say(step, DIM, to=sys.stderr)

    async def build() -> None:
        async with open_docker(invocation.home.path, None, on_progress) as runtime:
            for kind in RECIPES:
                await runtime.prepare(kind)

    trio.run(build)
    tags = {recipe.name: recipe.tag for recipe in RECIPES.values()}
    invocation.terminal.answer(tags, lambda _: say("\n".join(tags.values())))
