"""Many workspaces in little time: stored copies of one that was really created."""

import contextlib
import os
import shutil
import sqlite3

import psutil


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


def worker_of(process):
    (worker,) = (
        child
        for child in psutil.Process(process.pid).children()
        if child.cmdline() == child.parent().cmdline()
    )
    return worker


def resident_bytes(process):
    """An orchestrator's, with what its worker does not share with it."""
    return psutil.Process(process.pid).memory_info().rss + worker_of(process).memory_full_info().uss
