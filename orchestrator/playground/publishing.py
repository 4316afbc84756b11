"""Publishing from a playground: by a person's dialog, or by an eval's `edge.save.limit`."""

from typing import Annotated, Protocol

from pydantic import Field

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import OPERATOR, Caller
from orchestrator.base.shapes.publishing import Published
from orchestrator.evals.sharing import Sharing
from orchestrator.pages.calls import call
from orchestrator.publishing.publisher import Publisher

_Version = Annotated[str, Field(max_length=64)]


class Publishes(Protocol):
    """What these know of their workspace."""

    id: str
    sharing: Sharing

    @property
    def publisher(self) -> Publisher: ...


async def publish_for_an_eval(workspace: Publishes, message: str | None) -> Published:
    _check_is_allowed(workspace)
    with workspace.sharing.publish_limit.once():
        return await workspace.publisher.publish(message=message)


class PublishDialog:
    def __init__(self, workspace: Publishes, person: Caller) -> None:
        self._workspace = workspace
        self._caller = None if person == OPERATOR else person

    @call
    async def live(self, /) -> dict[str, object]:
        workspace, publisher = self._workspace, self._workspace.publisher
        return {
            "workspace": workspace.id,
            "url": publisher.url,
            "release": next((one for one in await publisher.releases(1) if one.is_live), None),
            "can_go_back": await publisher.can_go_back(),
            "may_publish": not self._caller or workspace.sharing.allows_publish,
        }

    @call
    async def publish(
        self,
        /,
        message: str | None = None,
        dry_run: bool = False,
        back: bool = False,
        accept_impact: bool = False,
        expect: _Version | None = None,
    ) -> Published:
        """`expect` is the version whose impact the person has seen."""
        publisher, caller = self._workspace.publisher, self._caller
        if caller:
            _check_is_allowed(self._workspace)
        change = publisher.back if back else publisher.publish
        return await change(
            message=message,
            dry_run=dry_run,
            accept_impact=accept_impact,
            expect=expect,
            caller=caller,
        )


def _check_is_allowed(workspace: Publishes) -> None:
    if not workspace.sharing.allows_publish:
        raise TentError(
            Code.REFUSED_BY_POLICY,
            "Nothing was published: the share was not opened with --allow-publish.",
            f"Have the operator run `tentbox share {workspace.id} --allow-publish`.",
        )
