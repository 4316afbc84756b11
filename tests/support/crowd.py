"""Many workspaces in little time: stored copies of one that was really created."""

import contextlib
import os
import re
import shutil
import sqlite3
from pathlib import Path


def multiply(home, original, count, *, shared=False):
    """The orchestrator must be stopped. Returns the new ids."""
    ids = [f"{original}-{n}" for n in range(count)]
    for id in ids:
        shutil.copytree(home / original, home / id, copy_function=os.link)
    with contextlib.closing(sqlite3.connect(home / "tentbox.db")) as database, database:
        database.executemany(
            "INSERT INTO workspaces (id, roles, created, whole, shared, version, sources)"
            " SELECT ?, roles, created, whole, ?, version, sources FROM workspaces WHERE id = ?",
            [(id, shared, original) for id in ids],
        )
    return ids


def resident_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) * 1024
