"""Says why a box could not start: mostly a virtual machine, or other user ids, in between."""

import re

from orchestrator.base.errors import Code, TentError
from orchestrator.boxes.contents import LINK
from orchestrator.boxes.runtime import SOCKET

_USE_COMPOSE = (
    "If Docker runs in a virtual machine, as Docker Desktop does, run Tentbox there too:"
    " `docker compose -f images/compose.yaml up`, with its home in a named volume."
)
# Docker Engine's words, and Docker Desktop's.
_NO_SOURCE = re.compile(r"bind source path does not exist|mounts denied", re.IGNORECASE)
_NO_CPU_LIMIT = re.compile(r"NanoCPUs can not be set")
_NO_SUCH_RUNTIME = re.compile(r"unknown (or invalid )?runtime", re.IGNORECASE)
# Node's words.
_DIAL_FAILED = re.compile(rf"connect (E[A-Z]+) {re.escape(f'{LINK}/{SOCKET}')}")


def explain_refusal(refusal: TentError) -> TentError:
    """A better error for a create call that Docker refused, or the same one."""
    if _NO_SOURCE.search(refusal.message):
        message = f"Docker does not see Tentbox's home folder. {refusal.message}"
        return TentError(Code.NO_RUNTIME, message, _USE_COMPOSE)
    if _NO_CPU_LIMIT.search(refusal.message):
        fix = "Enable the kernel's cpu cgroup controller (CONFIG_CFS_BANDWIDTH)."
        return TentError(Code.REFUSED_BY_POLICY, refusal.message, fix)
    if _NO_SUCH_RUNTIME.search(refusal.message):
        fix = "Set boxes.oci_runtime to a runtime that `docker info` lists, or remove it."
        return TentError(Code.NO_RUNTIME, refusal.message, fix)
    return refusal


def explain_no_link(stderr: str) -> TentError | None:
    """Why a box ended that never dialled its link, if it says that it tried."""
    failed = _DIAL_FAILED.search(stderr)
    if not failed:
        return None
    if failed[1] == "ENOENT":
        return not_our_folder("link")
    if failed[1] in ("EACCES", "EPERM"):
        return TentError(
            Code.NO_RUNTIME,
            "A box runs, but cannot open the socket of its link: permission denied.",
            "Check whether SELinux or AppArmor keeps containers from the home folder's sockets.",
        )
    return TentError(
        Code.NO_RUNTIME,
        f"A box runs and sees the socket of its link, but cannot connect to it ({failed[1]})."
        " Sockets do not cross into a virtual machine.",
        _USE_COMPOSE,
    )


def not_our_folder(which: str) -> TentError:
    return TentError(
        Code.NO_RUNTIME,
        f"A box runs, but what Docker mounted as its {which} folder is not the folder that"
        " Tentbox made. The daemon has other files at that path.",
        _USE_COMPOSE,
    )


def other_user_ids(*, rootless: bool) -> TentError:
    if rootless:
        cause = "Rootless Docker"
        fix = "Use a daemon that runs as root, or run Tentbox in a container: images/compose.yaml."
    else:
        cause = "Docker's userns-remap"
        fix = "Use a daemon without userns-remap, which is set in /etc/docker/daemon.json."
    message = f"{cause} gives a box other user ids than Tentbox's, so it cannot use its folders."
    return TentError(Code.NO_RUNTIME, message, fix)
