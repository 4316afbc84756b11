"""`tentbox`, but it kills itself with SIGKILL right after a step that lasts.

The file that FUSE names holds how many such steps are left. Without the file, it lives.
"""

import functools
import inspect
import os
import signal
from pathlib import Path

from orchestrator.base import edits
from orchestrator.base.database import Database
from orchestrator.cli.main import main
from orchestrator.engine.engine import Engine
from orchestrator.engine.store import Store
from orchestrator.history import Archive
from orchestrator.turns.memory import MemoryTable

LASTING = {
    Database: ["together"],
    MemoryTable: ["add"],
    Archive: ["save"],
    edits._Step: ["put", "remove"],
    Store: ["snapshot", "restore", "apply"],
    Engine: ["call"],
}


def burn():
    fuse = Path(os.environ["FUSE"])
    if fuse.exists():
        if left := int(fuse.read_text()) - 1:
            fuse.write_text(str(left))
        else:
            fuse.unlink()
            os.kill(os.getpid(), signal.SIGKILL)


def fused(step):
    def plain(*arguments, **options):
        done = step(*arguments, **options)
        burn()
        return done

    async def awaited(*arguments, **options):
        done = await step(*arguments, **options)
        burn()
        return done

    return functools.wraps(step)(awaited if inspect.iscoroutinefunction(step) else plain)


if __name__ == "__main__":
    for owner, names in LASTING.items():
        for name in names:
            setattr(owner, name, fused(getattr(owner, name)))
    main()
