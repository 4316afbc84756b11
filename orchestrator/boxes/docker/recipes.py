"""What each image is made from. Its tag is the hash of that, so it is built only on a change."""

import hashlib
import io
import os
import tarfile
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

    @property
    def dockerfile(self) -> str:
        return f"images/{self.name}.Dockerfile"

    @cached_property
    def files(self) -> dict[str, bytes]:
        top = shipped()
        paths = [top / self.dockerfile]
        for folder, inner, names in os.walk(top / self.folder):
            inner[:] = [n for n in inner if n not in _MADE_ON_THE_HOST and not n.startswith(".")]
            paths += [Path(folder, name) for name in names]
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


TENT = Recipe("tent", "node:24-bookworm-slim", "box/tent")
BROWSER = Recipe("browser", "debian:bookworm-slim", "box/browser")
RECIPES = {Kind.BUILD: TENT, Kind.ROOM: TENT, Kind.BROWSER: BROWSER}
