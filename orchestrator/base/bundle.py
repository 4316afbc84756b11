"""A sealed bundle, as data. `builds` writes them and `engine` serves them."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from orchestrator.base.definitions import Definitions, Part, PlainPath

MAX_FILES = 30_000

Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


@dataclass(frozen=True, slots=True)
class Asset:
    """No model: those are nine times the size, and each build makes thousands."""

    hash: Hash
    type: Annotated[str, Field(pattern=r"^[!-~][ -~]{0,199}$")]  # it becomes a header


class Server(Part):
    entry: PlainPath | None
    """None if the room only runs the definitions' functions."""
    files: Annotated[dict[PlainPath, Hash], Field(max_length=MAX_FILES)]

    @model_validator(mode="after")
    def _can_be_laid_out(self) -> Self:
        if self.entry is not None and self.entry not in self.files:
            raise ValueError("should hold its entry among its files")
        # Sorted by parts, a file comes right before whatever lies under it.
        paths = sorted(self.files, key=lambda path: path.split("/"))
        if any(later.startswith(f"{path}/") for path, later in pairwise(paths)):
            raise ValueError("should have no path that is both a file and a folder")
        return self


class Description(Part):
    format: Literal[1, 2]
    mode: Literal["dev", "release"]
    browser: Annotated[
        dict[Annotated[str, Field(pattern="^/", max_length=4096)], Asset],
        Field(max_length=MAX_FILES),
    ]
    server: Server | None
    definitions: Definitions | None = None

    @model_validator(mode="after")
    def _has_what_it_runs(self) -> Self:
        if self.definitions and (self.format == 1 or not self.server):
            raise ValueError("should have format 2 and server files, since it has definitions")
        if self.server and not (self.server.entry or self.definitions):
            raise ValueError("should name its server's entry")
        return self

    def hashes(self) -> set[str]:
        server_files = self.server.files.values() if self.server else ()
        return {*(asset.hash for asset in self.browser.values()), *server_files}


@dataclass(frozen=True, slots=True)
class Bundle:
    version: str
    description: Description
    files: Path
    """The folder that holds each content under its hash."""
    sizes: Mapping[str, int]
    packages: Path | None = None
    """The file that says which packages its server needs."""
