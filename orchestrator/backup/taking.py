"""One backup, a workspace at a time."""

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Container, Iterable
from pathlib import Path
from typing import BinaryIO

from orchestrator.backup.databases import RecordsCopy, copy_database, workspaces_in
from orchestrator.backup.staging import PROJECT, LeftOut, stage_ours, stage_project
from orchestrator.backup.writer import Writer
from orchestrator.base.config import Config
from orchestrator.base.config_file import read_config
from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.folders import Folder, disk_errors, remove_tree
from orchestrator.base.home import Home
from orchestrator.base.text import clipped, printable

MAX_NAMED = 100
MAX_NAMED_OF_ONE = 5

_COPY_IT = "If you need it, copy it yourself."
_OURS = re.compile(r"_.*|tentbox\..*|access\.log.*|lost\+found|.*-(wal|shm|journal)")


class Backup:
    """`begin`; `set_aside` and `write` for each workspace; `end`. And `close`, however it went.

    `go_on` is called often, and raises to stop the work.
    """

    _records: RecordsCopy
    _writer: Writer

    def __init__(
        self, home: Home, config: Config, into: BinaryIO, go_on: Callable[[], None]
    ) -> None:
        self._home = home
        self._config = config
        self._into = into
        self._go_on = go_on
        self._aside = home.backing_up / "aside"
        self._left_out: list[Finding] = []
        self._unnamed = 0

    def begin(self) -> None:
        home = self._home
        with disk_errors("begin the backup"):
            remove_tree(home.backing_up)
            home.backing_up.mkdir(0o700)
            self._aside.mkdir()
            self._records = RecordsCopy(home.database, home.backing_up / home.database.name)
        self._writer = Writer(self._into, self._go_on)

    def set_aside(self, id: str, *, in_place: bool) -> None:
        """Meanwhile only its rows, its mail and a working turn's steps may change."""
        folder, target = self._home.workspace(id), self._aside / id
        with disk_errors(f"back up {id}"):
            # First, since a turn's record must not count changes that the store does not have.
            self._records.add(id)
            stage_ours(folder, target, self._go_on)
            if in_place:
                self._note(f"{id}/", [(PROJECT, "it is a folder that `dev` serves in place")])
            elif (folder / PROJECT).is_dir():
                with Folder.open(folder / PROJECT) as project:
                    odd = stage_project(project, target / PROJECT, self._go_on)
                    self._note(f"{id}/{PROJECT}/", odd)

    def forget(self, id: str) -> None:
        """Of a workspace that was removed while it was being set aside."""
        with disk_errors(f"back up {id}"):
            self._records.remove(id)
            remove_tree(self._aside / id)

    def write(self) -> None:
        with disk_errors("write the backup"):
            self._writer.add_all_in(self._aside)
            remove_tree(self._aside)
            self._aside.mkdir()

    def end(self) -> tuple[Finding, ...]:
        home = self._home
        with disk_errors("back up the home's own files"):
            self._records.finish()
            (home.backing_up / home.database.name).rename(self._aside / home.database.name)
            # Listed first: a workspace has its record for longer than its folder.
            names = sorted(os.listdir(home.path))
            ids = workspaces_in(home.database, whole_only=False)
            for path in self._named_in_the_home():
                self._set_named_aside(path, ids)
            for name in names:
                if name.lower() == home.config.name:
                    self._set_config_aside(home.path / name)
                elif name not in ids and self._is_a_strangers(name):
                    self._note("", [(name, "it is not Tentbox's, and no setting names it")])
        self.write()
        if self._unnamed:
            message = f"{self._unnamed:,} more are left out."
            self._left_out.append(Finding(Code.LEFT_OUT.value, "warning", message))
        with disk_errors("write the backup"):
            self._writer.end(self._left_out)
        return tuple(self._left_out)

    def close(self) -> None:
        with contextlib.suppress(OSError):  # The next backup, or the next start, tries again.
            remove_tree(self._home.backing_up)

    def _is_a_strangers(self, name: str) -> bool:
        is_there = os.path.lexists(self._home.path / name)
        return is_there and not _OURS.fullmatch(name) and not (self._aside / name).exists()

    def _named_in_the_home(self) -> list[Path]:
        """Memory files come after the workspaces, so they hold every message of their turns."""
        config, home = self._config, self._home
        memories = (agent.memory.file for agent in config.agents.values() if agent.memory)
        named = map(os.path.normpath, (home.memory, *memories, *config.templates.values()))
        return sorted({path for path in map(Path, named) if home.path in path.parents})

    def _set_named_aside(self, path: Path, ids: Container[str]) -> None:
        inside = path.relative_to(self._home.path)
        if inside.parts[0] in ids or not path.exists() or (target := self._aside / inside).exists():
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if not path.is_dir():
            copy_database(path, target, self._go_on)
            return
        with Folder.open(path) as template:
            self._note(f"{inside}/", stage_project(template, target, self._go_on))

    def _set_config_aside(self, file: Path) -> None:
        shutil.copyfile(file, self._aside / file.name)
        (self._aside / file.name).chmod(0o600)

    def _note(self, prefix: str, left_out: Iterable[LeftOut]) -> None:
        for count, (path, why) in enumerate(left_out):
            if count < MAX_NAMED_OF_ONE and len(self._left_out) < MAX_NAMED:
                message = f"{clipped(printable(prefix + path), 200)} is left out, because {why}."
                self._left_out.append(Finding(Code.LEFT_OUT.value, "warning", message, _COPY_IT))
            else:
                self._unnamed += 1


def back_up_at_rest(home: Home, into: BinaryIO) -> tuple[Finding, ...]:
    """For whoever has claimed the home. Its formats stay as they are."""
    workspaces = workspaces_in(home.database)
    try:
        config = read_config(home)
    except TentError:  # No reason to go without a backup. What it names then gets a warning.
        config = Config()
    with contextlib.closing(Backup(home, config, into, lambda: None)) as backup:
        backup.begin()
        for id, in_place in workspaces.items():
            if home.workspace(id).exists():  # If not, its removal was cut short.
                backup.set_aside(id, in_place=in_place)
                backup.write()
        return backup.end()
