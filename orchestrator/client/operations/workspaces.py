"""Making, building, sharing and removing workspaces, and links to them."""

import os
from typing import BinaryIO

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.quotas import OwnerQuotas
from orchestrator.base.shapes.watching import Diagnosis
from orchestrator.base.shapes.workspaces import Info, Verdict
from orchestrator.client.calls import Call, only, route, user_in_body, user_in_query
from orchestrator.client.offering import operation
from orchestrator.client.transfers import FolderUpload, Upload


class WorkspaceOperations:
    @operation
    def create(
        self,
        id: str,
        *,
        template: str | None = None,
        from_dir: str | os.PathLike[str] | None = None,
        archive: BinaryIO | None = None,
        owner: Caller | None = None,
        caller: Caller | None = None,
    ) -> Call[Info]:
        """Copy a template, a folder or a tar file, and build it. A failed build is no error."""
        if [template, from_dir, archive].count(None) < 2:
            fix = "Give a template or files, not both."
            raise TentError(Code.BAD_INPUT, "A project has one source.", fix)
        if from_dir is None and archive is None:
            body = {"id": id, "template": template, **user_in_body("owner", owner)}
            return Call("POST", "/v1/workspaces", caller, body=body)
        upload = Upload(archive) if archive is not None else FolderUpload(from_dir or ".")
        return Call("PUT", route(id), caller, query=user_in_query("owner", owner), upload=upload)

    @operation
    def fork(
        self, id: str, new: str, *, owner: Caller | None = None, caller: Caller | None = None
    ) -> Call[Info]:
        """Copy its files and its test data, and build the copy. No secret or setting is copied."""
        body = {"new": new, **user_in_body("owner", owner)}
        return Call("POST", route(id, "/fork"), caller, body=body)

    @operation
    def templates(self, *, caller: Caller | None = None) -> Call[list[str]]:
        """The names that `create` takes, the operator's own among them."""
        return Call("GET", "/v1/templates", caller)

    @operation
    def quotas(
        self, owner: str | None = None, *, caller: Caller | None = None
    ) -> Call[OwnerQuotas]:
        """What an owner has, and may have. Without `owner`, the caller's own."""
        return Call("GET", "/v1/quotas", caller, query={"owner": owner})

    @operation
    def ls(self, *, caller: Caller | None = None) -> Call[list[Info]]:
        return Call("GET", "/v1/workspaces", caller)

    @operation
    def info(self, id: str, *, caller: Caller | None = None) -> Call[Info]:
        return Call("GET", route(id), caller)

    @operation
    def url(
        self,
        id: str,
        *,
        live: bool = False,
        path: str | None = None,
        as_user: Caller | None = None,
        expires: float | str | None = None,
        caller: Caller | None = None,
    ) -> Call[str]:
        """With `as_user`, a signed link that admits its holder once, as that user, to one side."""
        lifetime = f"{expires:f}s" if isinstance(expires, int | float) else expires
        query = {"live": live, "path": path, "expires": lifetime, **user_in_query("as", as_user)}
        return Call("GET", route(id, "/url"), caller, query=query)

    @operation
    def console(
        self, id: str | None = None, *, as_user: Caller | None = None, caller: Caller | None = None
    ) -> Call[str]:
        """A one-time link to the operator's console or, with `id`, to a workspace's playground."""
        return Call("POST", "/v1/console", caller, body=only(id) | user_in_body("as", as_user))

    @operation
    def inspect(self, id: str, origin: str, *, caller: Caller | None = None) -> Call[str]:
        """A short-lived token with which a page at `origin` can inspect the preview it frames."""
        return Call("POST", route(id, "/inspect"), caller, body={"origin": origin})

    @operation
    def rm(self, id: str, *, caller: Caller | None = None) -> Call[None]:
        """Remove a workspace with its boxes and files. A folder served in place stays."""
        return Call("DELETE", route(id), caller)

    @operation
    def sleep(self, id: str, *, caller: Caller | None = None) -> Call[Info]:
        """Remove its boxes at once, whatever they are doing. The next request wakes it."""
        return Call("POST", route(id, "/sleep"), caller)

    @operation
    def wake(self, id: str, *, caller: Caller | None = None) -> Call[Info]:
        """Start its room or, for a project without a server, its build box."""
        return Call("POST", route(id, "/wake"), caller)

    @operation
    def build(self, id: str, *, caller: Caller | None = None) -> Call[Verdict]:
        """Build the test side. A failure carries its findings, and the old version stays up."""
        return Call("POST", route(id, "/build"), caller)

    @operation
    def check(self, id: str, *, caller: Caller | None = None) -> Call[Verdict]:
        """Report what a build would, and type errors too. Nothing that is served changes."""
        return Call("POST", route(id, "/check"), caller)

    @operation
    def share(
        self, id: str, *, allow_publish: bool = False, caller: Caller | None = None
    ) -> Call[Info]:
        """Rebuild on every save and answer eval files, across restarts."""
        return Call("POST", route(id, "/share"), caller, query={"allow_publish": allow_publish})

    @operation
    def unshare(self, id: str, *, caller: Caller | None = None) -> Call[Info]:
        return Call("POST", route(id, "/unshare"), caller)

    @operation
    def eval(
        self, id: str, source: str, *, io: bool = False, caller: Caller | None = None
    ) -> Call[str]:
        """Run JavaScript in the output or the playground. A result that is an error is a T0021."""
        return Call("POST", route(id, "/eval"), caller, body={"source": source, "io": io})

    @operation
    def shot(self, id: str, *, caller: Caller | None = None) -> Call[bytes]:
        """A PNG of the output, with every edit saved so far."""
        return Call("POST", route(id, "/shot"), caller, read=lambda answer: answer.content)

    @operation
    def diagnose(self, id: str, *, caller: Caller | None = None) -> Call[list[Diagnosis]]:
        """Try both channels of the share through their real files. A `Failure` is no error."""
        return Call("POST", route(id, "/diagnose"), caller)
