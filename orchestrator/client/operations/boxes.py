"""Looking after boxes."""

from collections.abc import Sequence

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.workspaces import BoxInfo, BoxStats, Pruned
from orchestrator.client.calls import Call, only, route
from orchestrator.client.offering import operation

LONGEST_BOX_ID = 256


class BoxOperations:
    @operation
    def box_ls(
        self, id: str | None = None, *, all: bool = False, caller: Caller | None = None
    ) -> Call[list[BoxInfo]]:
        """`all` adds the warm boxes, which have no workspace."""
        return Call("GET", "/v1/boxes", caller, query=only(id) | {"all": all})

    @operation
    def box_stats(
        self, id: str | None = None, *, caller: Caller | None = None
    ) -> Call[list[BoxStats]]:
        return Call("GET", "/v1/boxes/stats", caller, query=only(id))

    @operation
    def box_stop(self, box: str, *, caller: Caller | None = None) -> Call[BoxInfo]:
        """Remove one box, named by its id or the start of that. The next need makes another."""
        return Call("POST", _box_route(box, "/stop"), caller)

    @operation
    def box_restart(self, box: str, *, caller: Caller | None = None) -> Call[BoxInfo]:
        """Remove one box, and answer with the new one that has taken its place."""
        return Call("POST", _box_route(box, "/restart"), caller)

    @operation
    def box_prune(self, *, idle: bool = False, caller: Caller | None = None) -> Call[Pruned]:
        """Remove strays now. With `idle`, also every workspace's box that is not in use."""
        return Call("POST", "/v1/boxes/prune", caller, query={"idle": idle})


def exec_call(id: str, command: Sequence[str], caller: Caller | None) -> Call[int]:
    """Each client has its own `box_exec`, since only one of them awaits `on_output`."""
    return Call("POST", route(id, "/exec"), caller, body={"command": command})


def _box_route(box: str, rest: str) -> str:
    if not (box.isascii() and box.isalnum() and len(box) <= LONGEST_BOX_ID):
        message = f"{box!r:.80} is not the id of a box."
        raise TentError(Code.BAD_INPUT, message, "`tentbox box ls` shows the ids.")
    return f"/v1/boxes/{box}{rest}"
