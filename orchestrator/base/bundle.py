"""A sealed bundle, as data. `builds` writes them and `engine` serves them."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from orchestrator.base.project import is_plain_path

MAX_FILES = 30_000


def _plain(path: str) -> str:
    if not is_plain_path(path):
        raise ValueError("should be a relative path that stays in the project")
    return path


Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
PlainPath = Annotated[str, AfterValidator(_plain)]


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)


class Asset(_Part):
    hash: Hash
    type: Annotated[str, Field(pattern=r"^[!-~][ -~]{0,199}$")]  # it becomes a header


class Server(_Part):
    entry: PlainPath
    files: Annotated[dict[PlainPath, Hash], Field(max_length=MAX_FILES)]

    @model_validator(mode="after")
    def _can_be_laid_out(self) -> Self:
        if self.entry not in self.files:
            raise ValueError("should hold its entry among its files")
        # Sorted by parts, a file comes right before whatever lies under it.
        paths = sorted(self.files, key=lambda path: path.split("/"))
        if any(later.startswith(f"{path}/") for path, later in pairwise(paths)):
            raise ValueError("should have no path that is both a file and a folder")
        return self


class Description(_Part):
    format: Literal[1]
    mode: Literal["dev", "release"]
    browser: Annotated[
        dict[Annotated[str, Field(pattern="^/", max_length=4096)], Asset],
        Field(max_length=MAX_FILES),
    ]
    server: Server | None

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
