"""The runtime for `runtime = "none"`: it makes no box, and nothing runs in a box's place."""

from collections.abc import Sequence
from typing import NoReturn

from orchestrator.base.errors import Code, TentError
from orchestrator.boxes.runtime import BoxSpec, Kind, Listed


def refusal() -> TentError:
    return TentError(
        Code.REFUSED_BY_POLICY,
        'This workspace needs boxes, and boxes.runtime is "none".',
        'Set boxes.runtime = "docker". Only an owner with a role in `trusted` can do without.',
    )


class RefusingRuntime:
    async def prepare(self, kind: Kind) -> NoReturn:
        raise refusal()

    async def start(self, spec: BoxSpec) -> NoReturn:
        raise refusal()

    async def list(self) -> Sequence[Listed]:
        return ()

    async def remove(self, container_id: str) -> NoReturn:
        raise refusal()
