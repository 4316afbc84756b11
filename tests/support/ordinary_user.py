"""`tentbox` as a user other than root. No account is made, and no folder's mode is changed."""

import os
import shlex
import stat
import sys
from pathlib import Path

from orchestrator.base.home import shipped
from tests.support.orchestrator import TENTBOX

UID, GID = (54321, 54321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())


def give_to_user(folder):
    for path in (folder, *folder.rglob("*")):
        os.chown(path, UID, GID, follow_symlinks=False)
    return folder


def users_tentbox(folder, *, groups):
    """A program that runs `tentbox` as that user, who is given `folder`."""
    if os.geteuid() != 0:
        return TENTBOX
    needed = {Path(one).resolve() for one in (sys.base_prefix, sys.prefix, shipped(), folder)}
    membership = f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups"
    become = ["setpriv", f"--reuid={UID}", f"--regid={GID}", membership]
    lines = [
        "#!/usr/bin/env -S unshare --mount sh -e",
        *_past_closed_folders(needed),
        f"cd {shlex.quote(str(folder))}",
        f'HOME=$PWD exec {shlex.join([*become, TENTBOX])} "$@"',
    ]
    program = give_to_user(folder) / "tentbox"
    program.write_text("\n".join(lines) + "\n")
    program.chmod(0o755)
    return str(program)


def _past_closed_folders(needed):
    """Python and the tests' files may lie in folders of root's, which the user cannot enter.

    These commands, for a mount namespace of its own, cover each such folder with an empty one,
    and put back only what is needed.
    """
    hidden = {path: closed for path in sorted(needed) if (closed := _first_closed(path))}
    for handle, path in enumerate(hidden, start=3):
        yield f"exec {handle}<{shlex.quote(str(path))}"
    for closed in set(hidden.values()):
        yield f"mount -t tmpfs -o mode=755 tmpfs {shlex.quote(str(closed))}"
    for handle, path in enumerate(hidden, start=3):
        quoted = shlex.quote(str(path))
        yield f"(umask 022; mkdir -p {quoted})"
        yield f"mount --no-canonicalize --bind /proc/self/fd/{handle} {quoted}"
        yield f"exec {handle}<&-"


def _first_closed(path):
    closed = (one for one in reversed(path.parents) if not one.stat().st_mode & stat.S_IXOTH)
    return next(closed, None)
