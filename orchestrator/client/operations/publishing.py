"""The live side."""

from typing import BinaryIO

from orchestrator.base.names import Caller
from orchestrator.base.shapes.publishing import Published, Release
from orchestrator.base.shapes.workspaces import Info
from orchestrator.client.calls import Call, route
from orchestrator.client.offering import operation
from orchestrator.client.transfers import Upload


class PublishingOperations:
    @operation
    def publish(
        self,
        id: str,
        *,
        message: str | None = None,
        dry_run: bool = False,
        back: bool = False,
        accept_impact: bool = False,
        target: str | None = None,
        caller: Caller | None = None,
    ) -> Call[Published]:
        """Build a point as a release, check it, and switch the live side to it."""
        body = {
            "message": message,
            "dry_run": dry_run,
            "back": back,
            "accept_impact": accept_impact,
            "target": target,
        }
        return Call("POST", route(id, "/publish"), caller, body=body)

    @operation
    def releases(
        self, id: str, *, limit: int = 100, caller: Caller | None = None
    ) -> Call[list[Release]]:
        """What has been live, the oldest first."""
        return Call("GET", route(id, "/releases"), caller, query={"limit": limit})

    @operation
    def unpublish(self, id: str, *, caller: Caller | None = None) -> Call[Info]:
        """Take the live side down. Its data stays, for the next publish."""
        return Call("POST", route(id, "/unpublish"), caller)

    @operation
    def receive(
        self,
        id: str,
        archive: BinaryIO,
        *,
        message: str | None = None,
        dry_run: bool = False,
        accept_impact: bool = False,
        caller: Caller | None = None,
    ) -> Call[Published]:
        """Publish a bundle that another Tentbox has built. The workspace is made if need be."""
        query = {"message": message, "dry_run": dry_run, "accept_impact": accept_impact}
        return Call("PUT", route(id, "/release"), caller, query=query, upload=Upload(archive))
