"""What a fork starts from."""

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

from orchestrator.base.config import Config
from orchestrator.base.errors import Finding
from orchestrator.base.folders import disk_errors
from orchestrator.base.names import Caller
from orchestrator.workspaces.seeds import Seed, choose_seed
from orchestrator.workspaces.workspace import Workspace


def owner_of_a_fork(
    original: Caller | None, caller: Caller | None, config: Config
) -> Caller | None:
    """Only with the roles that both have, so that forking never makes a stranger's code trusted.

    The caller also keeps those that raise their quotas.
    """
    if caller is None:
        return original
    kept = {*(original.roles if original else ()), *(config.quotas.roles.keys() - config.trusted)}
    return Caller(caller.id, tuple(one for one in caller.roles if one in kept))


@contextlib.asynccontextmanager
async def copy_of(source: Workspace, scratch: Path) -> AsyncIterator[Seed]:
    copy_files = choose_seed(None, source.project, None)
    data = scratch / f"forking-{os.urandom(4).hex()}"

    def seed(project: Path) -> tuple[Finding, ...]:
        with disk_errors("copy the data"):
            if data.exists():
                (project.parent / "data").mkdir(0o700)
                data.rename(project.parent / "data" / "store.db")
        return copy_files(project)

    try:
        if source.holdings.has_store:
            await source.holdings.store.snapshot(data)
        yield seed
    finally:
        with contextlib.suppress(OSError):
            data.unlink()
