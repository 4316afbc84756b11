"""Where things are: the home folder's layout, and the files that ship with the package."""

import contextlib
import errno
import fcntl
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors, remove_tree
from orchestrator.base.project import is_source


@dataclass(frozen=True, slots=True)
class Home:
    """No workspace id holds a dot or an underscore, so none can collide with our own names."""

    path: Path

    @classmethod
    def find(cls, chosen: str | os.PathLike[str] | None = None) -> Self:
        data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
        if chosen == "":
            raise TentError(Code.BAD_INPUT, "The home folder's path is empty.", "Name a folder.")
        return cls(_full_path(chosen or os.environ.get("TENTBOX_HOME") or data / "tentbox"))

    @property
    def database(self) -> Path:
        return self.path / "tentbox.db"

    @property
    def memory(self) -> Path:
        return self.path / "memory.db"

    @property
    def config(self) -> Path:
        return self.path / "tentbox.toml"

    @property
    def socket(self) -> Path:
        return self.path / "tentbox.sock"

    @property
    def access_log(self) -> Path:
        return self.path / "access.log"

    @property
    def boxes(self) -> Path:
        return self.path / "_boxes"

    @property
    def packages(self) -> Path:
        return self.path / "_packages"

    @property
    def template_builds(self) -> Path:
        return self.path / "_template-builds"

    @property
    def deploy(self) -> Path:
        return self.path / "_deploy"

    @property
    def scratch(self) -> Path:
        """For short-lived copies, which count for no owner and which no box may reach."""
        return self.path / "_scratch"

    @property
    def backing_up(self) -> Path:
        return self.path / "_backing-up"

    @property
    def restoring(self) -> Path:
        return self.path / "_restoring"

    @property
    def restored(self) -> Path:
        """What `restoring` is renamed to once it is whole."""
        return self.path / "_restored"

    def workspace(self, workspace_id: str) -> Path:
        return self.path / workspace_id

    def project_folder(self, path: str | os.PathLike[str]) -> Path:
        """The full path of a folder that a person named as a project."""
        folder, fix = _full_path(path), "Name the project's own folder."
        if not os.path.isdir(folder):
            problem = "is not a folder" if os.path.exists(folder) else "cannot be found"
            raise TentError(Code.NOT_FOUND, f"{folder} {problem}.", fix)
        if self.path.is_relative_to(folder) and is_source(str(self.path.relative_to(folder))):
            message = f"{folder} holds Tentbox's home folder, which no box may read."
            raise TentError(Code.BAD_INPUT, message, f"{fix} Or pass a --home outside it.")
        return folder

    def make(self) -> None:
        """A folder that holds other things keeps its mode. All that we put in it is private."""
        try:
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            if self.path.stat().st_mode & stat.S_ISVTX:
                raise OSError(errno.EPERM, "it is shared between users")
            if all(name.lower().startswith("tentbox.") for name in os.listdir(self.path)):
                self.path.chmod(0o700)
        except OSError as error:
            raise TentError(
                Code.DISK,
                f"{self.path} cannot be the home folder: {error.strerror}.",
                "Pass --home with a folder of your own.",
            ) from error

    def check_owner(self) -> None:
        """What another user writes here, even root, the home's own orchestrator could not use."""
        with contextlib.suppress(OSError):  # `make` tells what is wrong.
            if (owner := self.path.stat().st_uid) != os.geteuid():
                message = f"{self.path} belongs to another user."
                fix = f"Run this as that user, as with: sudo -u '#{owner}' tentbox …"
                raise TentError(Code.FORBIDDEN, message, fix)

    def finish_restoring(self) -> None:
        if self.restored.exists():
            for name in os.listdir(self.restored):
                (self.restored / name).rename(self.path / name)
            self.restored.rmdir()

    @contextlib.contextmanager
    def claim(self) -> Iterator[None]:
        """Be this home's one orchestrator. The kernel lets go, however the process ends."""
        self.make()
        with (self.path / "tentbox.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise TentError(
                    Code.IN_USE,
                    f"Another orchestrator runs on {self.path}.",
                    "Stop it, or give this one a home of its own with --home.",
                ) from None
            with disk_errors("clear up after a restore that was cut short"):
                self.finish_restoring()
                remove_tree(self.restoring)
            for left in (self.backing_up, self.scratch):
                with contextlib.suppress(OSError):  # It may be root's, which must not stop a start.
                    remove_tree(left)
            yield


def _full_path(path: str | os.PathLike[str]) -> Path:
    # Unlike pathlib's, these raise nothing for an unknown ~user or a loop of links.
    return Path(os.path.realpath(os.path.expanduser(path)))


@contextlib.contextmanager
def socket_address(path: Path) -> Iterator[str]:
    """An address for the socket at `path` that fits the kernel's 107 bytes, however deep it is."""
    folder = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def shipped() -> Path:
    """The folder that holds `box/` and `images/`: inside the wheel, or the checkout's top."""
    package = Path(__file__).parent.parent
    return package / "shipped" if (package / "shipped").is_dir() else package.parent
