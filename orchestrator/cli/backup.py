"""`backup` and `restore`."""

import contextlib
import fcntl
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from orchestrator import Client
from orchestrator.backup import back_up_at_rest, restore
from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.home import Home
from orchestrator.base.text import counted
from orchestrator.cli.local_files import opened
from orchestrator.cli.progress import showing_progress
from orchestrator.cli.terminal import Invocation, say, say_findings

STANDARD_STREAM = Path("-")


def run_backup(invocation: Invocation, file: Path) -> None:
    home = invocation.home
    with disk_errors("read the home folder"):
        if not home.database.exists():
            message = f"{home.path} is no home of Tentbox's: it has no {home.database.name}."
            raise TentError(Code.NOT_FOUND, message, "Name the home with --home or TENTBOX_HOME.")
    with (
        disk_errors(f"write {file}"),
        _destination(invocation, file) as into,
        showing_progress(home, "Backing up", None),
    ):
        left_out = _back_up(home, into)

    def for_people(_: object) -> None:
        say_findings(left_out, to=sys.stderr)
        if file != STANDARD_STREAM:
            say(f"Wrote {file}.", to=sys.stderr)

    value = {"file": str(file), "findings": [finding.to_json() for finding in left_out]}
    invocation.terminal.answer(value, for_people)


def run_restore(invocation: Invocation, file: Path) -> None:
    home = invocation.home
    if file == STANDARD_STREAM and sys.stdin.isatty():
        fix = "Name the file, or pipe it in."
        raise TentError(Code.BAD_INPUT, "A backup cannot be read from a terminal.", fix)
    with opened(file) as source, showing_progress(home, "Restoring", None):
        restored = restore(home, source)

    def for_people(_: object) -> None:
        say_findings(restored.findings, to=sys.stderr)
        what = counted(len(restored.workspaces), "workspace")
        say(f"Restored {what} into {home.path}, from the backup of {restored.time}.")

    findings = [finding.to_json() for finding in restored.findings]
    value = {"time": restored.time, "workspaces": restored.workspaces, "findings": findings}
    invocation.terminal.answer(value, for_people)


def _back_up(home: Home, into: BinaryIO) -> tuple[Finding, ...]:
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(home.claim())
        except TentError as error:
            if error.code is not Code.IN_USE:
                raise
            return stack.enter_context(Client(home=home.path)).backup(into)
        return back_up_at_rest(home, into)


@contextlib.contextmanager
def _destination(invocation: Invocation, file: Path) -> Iterator[BinaryIO]:
    real = Path(os.path.realpath(file))
    if file == STANDARD_STREAM or file == Path("/dev/stdout"):
        if invocation.terminal.as_json or sys.stdout.isatty():
            message = "A backup cannot go to a terminal, or to standard output along with --json."
            raise TentError(Code.BAD_INPUT, message, "Name a file, or pipe it to a program.")
        with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            yield stream
    elif real.is_relative_to(invocation.home.path):
        message = f"{file} lies in the home folder, and would be lost along with it."
        raise TentError(Code.BAD_INPUT, message, "Name a file outside it.")
    elif file.exists() and not file.is_file():  # such as a pipe
        with file.open("wb") as stream:
            yield stream
    else:
        with _replacing(real) as stream:
            yield stream


@contextlib.contextmanager
def _replacing(file: Path) -> Iterator[BinaryIO]:
    """The old file stays until the new one is whole, and on the disk."""
    draft = file.with_name(f".{file.name}.part")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600), "wb") as stream:
        _take_over(draft, stream)
        try:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            draft.rename(file)
        except BaseException:
            draft.unlink()
            raise


def _take_over(draft: Path, stream: BinaryIO) -> None:
    """The draft has one name, so that backups which were killed cannot fill the disk."""
    with contextlib.suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        status = os.fstat(stream.fileno())
        is_private = status.st_uid == os.geteuid() and status.st_nlink == 1
        if is_private and os.path.samestat(status, draft.lstat()):
            os.fchmod(stream.fileno(), 0o600)
            stream.truncate()
            return
    message = f"{draft} is another backup's, or another user's."
    raise TentError(Code.IN_USE, message, "Wait until that backup has ended, or name another file.")
