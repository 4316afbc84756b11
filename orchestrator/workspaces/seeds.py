"""A new workspace's first files: a template, a copy of a folder, or a tar archive."""

import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from shutil import copyfileobj
from typing import BinaryIO

from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.folders import disk_errors, existing_folder
from orchestrator.base.project import MAX_ENTRIES, check_size, is_plain_path, is_source, left_out
from orchestrator.builds.sources import MAX_LEFT_OUT, Copy, Scanner

TEMPLATES = Path(__file__).with_name("templates")
# An archive may also hold what is skipped, such as node_modules.
MAX_MEMBERS = 10 * MAX_ENTRIES

# Fills the folder that it is given, and says what it left out. Blocks.
Seed = Callable[[Path], tuple[Finding, ...]]


def choose_seed(template: str | None, from_dir: Path | None, archive: BinaryIO | None) -> Seed:
    if [template, from_dir, archive].count(None) < 2:
        raise TentError(
            Code.BAD_INPUT, "A project has one source.", "Give a template or files, not both."
        )
    if template is not None:
        names = sorted(folder.name for folder in TEMPLATES.iterdir())
        if template not in names:
            message = f"There is no template {template!r:.80}."
            raise TentError(Code.NOT_FOUND, message, f"Pick one of: {', '.join(names)}.")
        return partial(_copy, TEMPLATES / template)
    if from_dir is not None:
        return partial(_copy, existing_folder(from_dir))
    return partial(_unpack, archive) if archive else lambda project: ()


def _copy(origin: Path, project: Path) -> tuple[Finding, ...]:
    return Copy(project).update(origin, Scanner(origin).scan()).left_out


def _unpack(archive: BinaryIO, project: Path) -> tuple[Finding, ...]:
    skipped, total, kept = [], 0, 0
    with disk_errors("unpack the project"):
        try:
            with tarfile.open(fileobj=archive, mode="r:") as members:
                for count, member in enumerate(members):
                    path = member.name.removeprefix("./")
                    total += member.size
                    check_size(path, member.size, total)
                    if count == MAX_MEMBERS or kept == MAX_ENTRIES:
                        raise _too_many()
                    if member.isdir() or not is_source(path):
                        continue
                    if path.startswith("/") or ".." in path.split("/"):
                        raise _bad_archive(f"{path!r:.200} leads out of the project")
                    if not is_plain_path(path):
                        skipped.append(left_out(path, "its name is too long or is not UTF-8"))
                    elif not member.isfile():
                        skipped.append(left_out(path, "it is a link or a special file"))
                    else:
                        _extract(members, member, project / path)
                        kept += 1
        except (tarfile.TarError, RecursionError, ValueError) as error:
            raise _bad_archive(f"it is not a whole, uncompressed tar file ({error})") from None
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise _bad_archive("it uses one name for a file and a folder") from None
    return tuple(skipped[:MAX_LEFT_OUT])


def _extract(members: tarfile.TarFile, member: tarfile.TarInfo, target: Path) -> None:
    # No link is ever made here, so a plain path cannot lead anywhere else.
    target.parent.mkdir(parents=True, exist_ok=True)
    content = members.extractfile(member)
    assert content
    with content, target.open("wb") as file:
        copyfileobj(content, file)


def _too_many() -> TentError:
    message = f"The archive holds more than {MAX_ENTRIES:,} files."
    return TentError(Code.TOO_LARGE, message, "Leave out what the app does not need.")


def _bad_archive(cause: str) -> TentError:
    fix = "Make it with: tar -C PROJECT -cf project.tar ."
    return TentError(Code.BAD_INPUT, f"The archive was refused: {cause}.", fix)
