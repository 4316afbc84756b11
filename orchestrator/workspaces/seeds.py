"""A new workspace's first files: a template, a copy of a folder, or a tar archive."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PurePath
from typing import BinaryIO

from orchestrator.base.archives import Member, bad_archive, members
from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.folders import disk_errors, too_many_entries
from orchestrator.base.home import Home
from orchestrator.base.project import (
    MAX_ENTRIES,
    MAX_LEFT_OUT,
    check_size,
    is_plain_path,
    is_source,
    left_out,
)
from orchestrator.builds.sources import BAD_NAME, Copy, Scanner

TEMPLATES = Path(__file__).with_name("templates")

# Fills the folder that it is given, and says what it left out. Blocks.
Seed = Callable[[Path], tuple[Finding, ...]]


class CopyOf:
    """A seed that remembers what it has copied."""

    def __init__(self, origin: Path) -> None:
        self._origin = origin
        self.hashes: Mapping[str, str] = {}

    def __call__(self, project: Path) -> tuple[Finding, ...]:
        copied = Copy(project).update(self._origin, Scanner(self._origin).scan())
        self.hashes = copied.hashes
        return copied.left_out


def find_templates(home: Home, own: Mapping[str, Path]) -> dict[str, Path]:
    """By name, in order. One of the operator's own takes the place of ours of that name."""
    found = {folder.name: folder for folder in TEMPLATES.iterdir()}
    for name, folder in own.items():
        try:
            found[name] = home.project_folder(folder)
        except TentError as error:
            message = f"templates.{name} cannot be used: {error.message}"
            raise TentError(Code.BAD_INPUT, message, "Name a project's folder.") from None
    return dict(sorted(found.items()))


def choose_seed(
    template: str | None,
    from_dir: Path | None,
    archive: BinaryIO | None,
    templates: Mapping[str, Path] | None = None,
) -> Seed:
    if [template, from_dir, archive].count(None) < 2:
        raise TentError(
            Code.BAD_INPUT, "A project has one source.", "Give a template or files, not both."
        )
    if template is not None:
        names = templates or {}
        if template not in names:
            message = f"There is no template {template!r:.80}."
            raise TentError(Code.NOT_FOUND, message, f"Pick one of: {', '.join(names)}.")
        return CopyOf(names[template])
    if from_dir is not None:
        return CopyOf(from_dir)
    return partial(_unpack, archive) if archive else lambda project: ()


def _unpack(archive: BinaryIO, project: Path) -> tuple[Finding, ...]:
    skipped: list[Finding] = []
    total, entries = 0, set[PurePath]()
    with disk_errors("unpack the project"):
        for member in members(archive):
            path = member.path
            if not is_source(path):
                continue
            if path.startswith("/") or ".." in path.split("/"):
                raise bad_archive(f"{path!r:.200} leads out of the project")
            if member.is_file and is_plain_path(path):
                total += member.size
                entries |= {PurePath(path), *PurePath(path).parents[:-1]}
                check_size(path, member.size, total)
                if len(entries) > MAX_ENTRIES:
                    raise too_many_entries(MAX_ENTRIES)
                _extract(member, project / path)
            elif len(skipped) < MAX_LEFT_OUT:
                cause = BAD_NAME if member.is_file else "it is a link or a special file"
                skipped.append(left_out(path, cause))
    return tuple(skipped)


def _extract(member: Member, target: Path) -> None:
    # No link is ever made here, so a plain path cannot lead anywhere else.
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            file.writelines(member.chunks())
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        raise bad_archive(f"{member.path!r:.200} is both a file and a folder in it") from None
