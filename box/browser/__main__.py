"""Starts the box's parts, and ends the program when the first of them ends."""

import argparse
import asyncio
import logging
import os
import sys
from pathlib import Path
from typing import NoReturn

from . import chromium
from .control import Control
from .errors import FatalError
from .link import dial, forward_visits
from .proxy import Proxy

log = logging.getLogger(__name__)


def main() -> None:
    parser = argparse.ArgumentParser(prog="browser", description="Answer evals in Chromium.")
    parser.add_argument("--link", type=Path, required=True, metavar="SOCKET")
    parser.add_argument("--chromium", type=Path, default=chromium.EXECUTABLE, metavar="PROGRAM")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    asyncio.run(run(arguments.link, arguments.chromium))


async def run(link: Path, executable: Path) -> NoReturn:
    try:
        reader, writer = await dial(link, "control")
    except OSError as error:
        leave(f"The browser box cannot reach its link: {error}")

    try:
        async with asyncio.TaskGroup() as tasks:
            proxy = Proxy(link)
            ports = await forward_visits(link, tasks), await proxy.start(tasks)
            launching = tasks.create_task(chromium.launch(executable, *ports, tasks))
            await Control(reader, writer, link, proxy, launching, tasks).serve()
            leave(None)
    except* FatalError as errors:
        leave(str(errors.exceptions[0]))
    except* Exception as errors:
        log.exception("An unexpected error:")
        leave(f"The browser box failed: {errors.exceptions[0]!r}")


def leave(complaint: str | None) -> NoReturn:
    """Exit at once. An orderly shutdown can wait forever on a page that spins or a dead driver.

    Nothing is left behind: the driver kills Chromium when its pipe to us closes.
    """
    if complaint is not None:
        print(complaint, file=sys.stderr, flush=True)
    os._exit(0 if complaint is None else 1)


if __name__ == "__main__":
    main()
