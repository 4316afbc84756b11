"""Putting a version on the live side, here or on a target."""

from orchestrator.base.names import Caller
from orchestrator.base.shapes.publishing import Published, Release
from orchestrator.base.shapes.workspaces import Info
from orchestrator.workspaces.operations.base import Operations, checked_limit


class PublishingOperations(Operations):
    async def publish(
        self,
        id: str,
        *,
        message: str | None = None,
        dry_run: bool = False,
        back: bool = False,
        accept_impact: bool = False,
        target: str | None = None,
        caller: Caller | None = None,
    ) -> Published:
        """Build a point as a release, check it, and switch the live side to it."""
        workspace = await self._get(id, caller)
        if target is not None:
            return await workspace.live.sender.publish_to(
                target,
                message=message,
                dry_run=dry_run,
                back=back,
                accept_impact=accept_impact,
                caller=caller,
            )
        change = workspace.publisher.back if back else workspace.publisher.publish
        return await change(
            message=message, dry_run=dry_run, accept_impact=accept_impact, caller=caller
        )

    async def releases(
        self, id: str, *, limit: int = 100, caller: Caller | None = None
    ) -> list[Release]:
        """What has been live, the oldest first."""
        return await (await self._get(id, caller)).publisher.releases(checked_limit(limit))

    async def unpublish(self, id: str, *, caller: Caller | None = None) -> Info:
        """Take the live side down. Its data stays, for the next publish."""
        workspace = await self._get(id, caller)
        await workspace.publisher.unpublish()
        return workspace.info()
