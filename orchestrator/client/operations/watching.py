"""Logs, events and figures."""

from orchestrator.base.names import Caller
from orchestrator.base.shapes.watching import Event, LogLine
from orchestrator.base.shapes.workspaces import Status
from orchestrator.client.calls import Call, only, route
from orchestrator.client.offering import operation, stream


class WatchingOperations:
    @operation
    def status(self, *, caller: Caller | None = None) -> Call[Status]:
        return Call("GET", "/v1/status", caller)

    @operation
    def metrics(self, *, caller: Caller | None = None) -> Call[str]:
        """In Prometheus's text format."""
        return Call("GET", "/metrics", caller, read=lambda answer: answer.text)

    @operation
    def logs(self, id: str, *, caller: Caller | None = None) -> Call[list[LogLine]]:
        return Call("GET", route(id, "/logs"), caller)

    @stream
    def follow_logs(self, id: str, *, caller: Caller | None = None) -> Call[LogLine]:
        """What `logs` gives, and then each new line, until the workspace is removed."""
        return Call("GET", route(id, "/logs/follow"), caller)

    @stream
    def events(self, id: str | None = None, *, caller: Caller | None = None) -> Call[Event]:
        """All that happens from now on, or what happens to one workspace until it is removed."""
        return Call("GET", "/v1/events", caller, query=only(id))
