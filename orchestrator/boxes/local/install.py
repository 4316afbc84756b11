"""Installs box/tent on the host, once for each version of its sources and for all homes."""

import contextlib
import fcntl
import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.text import printable
from orchestrator.boxes.recipes import TENT
from orchestrator.boxes.runtime import OnProgress

_STEPS = (
    ("ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"),
    ("run", "build"),
)


def tent_folder() -> Path:
    """It exists only once it is whole. Some of its packages are native code."""
    cache = os.environ.get("XDG_CACHE_HOME", "")
    top = cache if os.path.isabs(cache) else os.path.expanduser("~/.cache")
    digest = TENT.tag.rpartition(":")[2]
    return Path(os.path.realpath(top), "tentbox", f"tent-{digest}-{platform.machine()}")


async def install_tent(node: Path, on_progress: OnProgress) -> Path:
    folder = await trio.to_thread.run_sync(tent_folder)
    try:
        if not await trio.Path(folder).exists():
            try:
                on_progress("Installing tent for trusted workspaces; this is done once")
                async with _alone(folder) as lock:
                    if not await trio.Path(folder).exists():
                        await _install(folder, node, lock, on_progress)
            finally:
                on_progress(None)
    except OSError as error:
        raise TentError(
            Code.DISK,
            f"tent could not be installed in {folder.parent}: {error.strerror}.",
            "Make room there, or name a writable folder in XDG_CACHE_HOME.",
        ) from error
    return folder


@contextlib.asynccontextmanager
async def _alone(folder: Path) -> AsyncIterator[int]:
    """Waits for any other process that is installing. The kernel lets go, however that ends."""
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    with (folder.parent / "install.lock").open("w") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await trio.sleep(0.1)
        yield lock.fileno()


async def _install(folder: Path, node: Path, lock: int, on_progress: OnProgress) -> None:
    try:
        draft = await trio.to_thread.run_sync(_write_sources, folder.parent)
        for step in _STEPS:
            on_progress(f"tent: npm {' '.join(step[:2])}")
            await _npm(step, draft, node, lock)
        await trio.to_thread.run_sync(_finish, draft, folder)
    finally:
        # Also those of installations that were killed.
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(_delete_drafts, folder.parent)


def _write_sources(cache: Path) -> Path:
    draft = Path(tempfile.mkdtemp(prefix="draft-", dir=cache))
    for name, content in TENT.files.items():
        if Path(name).is_relative_to(TENT.folder):
            path = draft / Path(name).relative_to(TENT.folder)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    return draft


async def _npm(arguments: tuple[str, ...], draft: Path, node: Path, lock: int) -> None:
    path = os.pathsep.join([str(node.parent), *os.get_exec_path()])
    npm = shutil.which("npm", path=path)
    if not npm:
        raise TentError(
            Code.NO_RUNTIME,
            f"A trusted workspace needs npm, which is neither beside {node} nor on PATH.",
            "Install npm.",
        )
    ran = await trio.run_process(
        # With --prefix, npm does not take the draft for a part of some project above it.
        [npm, *arguments, "--prefix", draft],
        cwd=draft,
        env={**os.environ, "PATH": path},  # the operator's registry, proxy and certificates
        pass_fds=[lock],  # an npm that outlives us is waited for
        capture_stdout=True,
        stderr=subprocess.STDOUT,
        check=False,
    )
    if ran.returncode:
        said = printable(ran.stdout.decode(errors="replace")).strip()[-1000:]
        raise TentError(
            Code.NO_RUNTIME,
            f"tent could not be installed: `npm {' '.join(arguments)}` failed.\n{said}",
            "Check that npm reaches its registry from this host, then try again.",
        )


def _finish(draft: Path, folder: Path) -> None:
    (draft / "dist" / "tent.js").chmod(0o755)
    (draft / "bin").mkdir()
    (draft / "bin" / "tent").symlink_to("../dist/tent.js")
    draft.rename(folder)


def _delete_drafts(cache: Path) -> None:
    for draft in cache.glob("draft-*"):
        shutil.rmtree(draft, ignore_errors=True)
