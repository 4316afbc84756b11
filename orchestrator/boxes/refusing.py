"""The runtime for `runtime = "none"`: it makes no box, and nothing runs in a box's place."""

from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from orchestrator.base.errors import Code, TentError
from orchestrator.boxes.runtime import BoxSpec, Kind, Listed


def _refusal() -> TentError:
    return TentError(
        Code.REFUSED_BY_POLICY,
        'This workspace needs boxes, and boxes.runtime is "none".',
        'Set boxes.runtime = "docker". Only an owner with a role in `trusted` can do without.',
    )


class RefusingRuntime:
    is_on_this_host = True

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    async def refusal(self) -> TentError:
        return _refusal()

    async def prepare(self, kind: Kind) -> NoReturn:
        raise _refusal()

    async def start(self, spec: BoxSpec) -> NoReturn:
        raise _refusal()

    async def list(self) -> Sequence[Listed]:
        return ()

    async def remove(self, container_id: str) -> NoReturn:
        raise _refusal()
