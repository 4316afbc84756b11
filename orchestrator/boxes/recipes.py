"""What each image is made from. Its tag is the hash of that, so it is built only on a change."""

import hashlib
import io
import os
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from orchestrator.base.home import shipped
from orchestrator.boxes.runtime import Kind

_MADE_ON_THE_HOST = {"node_modules", "dist", "__pycache__"}


@dataclass(frozen=True)
class Recipe:
    name: str
    base: str
    folder: str
    also: tuple[str, ...] = ()
    """Further files and folders that the Dockerfile copies."""

    @property
    def dockerfile(self) -> str:
        return f"images/{self.name}.Dockerfile"

    @cached_property
    def files(self) -> dict[str, bytes]:
        top = shipped()
        sources = (self.dockerfile, self.folder, *self.also)
        paths = {path for source in sources for path in _files_at(top / source)}
        return {str(path.relative_to(top)): path.read_bytes() for path in sorted(paths)}

    @cached_property
    def tag(self) -> str:
        digest = hashlib.sha256()
        for path, content in self.files.items():
            digest.update(b"%s\0%d\0%s" % (path.encode(), len(content), content))
        return f"tentbox/{self.name}:{digest.hexdigest()[:16]}"

    def context(self) -> io.BytesIO:
        """The build context, with no trace of the host's times, owners or umask."""
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for path, content in self.files.items():
                member = tarfile.TarInfo(path)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        buffer.seek(0)
        return buffer


def _files_at(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for folder, inner, names in os.walk(path):
        inner[:] = [n for n in inner if n not in _MADE_ON_THE_HOST and not n.startswith(".")]
        yield from (Path(folder, name) for name in names)


TENT = Recipe("tent", "node:24-bookworm-slim", "box/tent")
BROWSER = Recipe("browser", "debian:bookworm-slim", "box/browser")
RECIPES = {Kind.BUILD: TENT, Kind.ROOM: TENT, Kind.BROWSER: BROWSER, Kind.PACKAGE: TENT}
