"""The routes for a project's files."""

import base64
import binascii
import contextlib
import tempfile

import trio
from fastapi import Request, Response
from pydantic import Field

from orchestrator.api.answers import Success, success
from orchestrator.api.openapi import answers
from orchestrator.api.routing import (
    DOWNLOAD,
    TAR_BODY,
    Body,
    Calling,
    Operations,
    new_router,
    received_archive,
)
from orchestrator.api.streams import FileStream
from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.plain import encode
from orchestrator.base.project_files import hash_of
from orchestrator.base.shapes.workspaces import FileInfo, Info

router = new_router(takes_any_query=True)


class Binary(Body):
    base64: str


class Write(Body):
    files: dict[str, str | Binary | None]
    """By path: a text, bytes, or null to remove the file."""
    expect: dict[str, str | None] = Field(default={})


@router.get("/workspaces/{id}/files", response_model=Success[list[FileInfo]])
async def files(workspaces: Operations, caller: Calling, id: str) -> Response:
    return success(await workspaces.files(id, caller=caller))


@router.get(
    "/workspaces/{id}/files/{path:path}",
    response_class=Response,
    responses=answers("application/octet-stream", headers={"ETag": "The SHA-256, in quotes."}),
    dependencies=[DOWNLOAD],
)
async def read(workspaces: Operations, caller: Calling, id: str, path: str) -> Response:
    """The file's bytes. `ETag` holds their SHA-256, for the `expect` of a write."""
    content = await workspaces.read(id, path, caller=caller)
    headers = {"etag": f'"{await trio.to_thread.run_sync(hash_of, content)}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


@router.post("/workspaces/{id}/files", response_model=Success[Info])
async def write(workspaces: Operations, caller: Calling, id: str, body: Write) -> Response:
    """Write and remove files as one step, and answer once that is built, with the findings."""
    contents = {
        path: _decoded(path, content) if isinstance(content, Binary) else content
        for path, content in body.files.items()
    }
    return success(await workspaces.write(id, contents, expect=body.expect, caller=caller))


@router.put("/workspaces/{id}/files", response_model=Success[Info], openapi_extra=TAR_BODY)
async def unpack(
    workspaces: Operations, caller: Calling, request: Request, id: str, replace: bool = False
) -> Response:
    """Write the files of the tar file in the body. With `replace`, remove all others."""
    await workspaces.info(id, caller=caller)
    async with received_archive(request) as archive:
        return success(await workspaces.unpack(id, archive, replace=replace, caller=caller))


@router.get(
    "/workspaces/{id}/export",
    response_class=Response,
    responses=answers("application/x-tar", headers={"Tent-Left-Out": "Findings, as JSON."}),
    dependencies=[DOWNLOAD],
)
async def export(workspaces: Operations, caller: Calling, id: str) -> Response:
    """A tar file. `Tent-Left-Out` holds the findings for what is not in it, as JSON."""
    with contextlib.ExitStack() as on_failure:
        # Not in the home folder: a full disk is when one most wants the files.
        with disk_errors("pack the project"):
            archive = on_failure.enter_context(tempfile.TemporaryFile())
        left_out = await workspaces.export(id, archive, caller=caller)
        on_failure.pop_all()
    headers = {"content-type": "application/x-tar", "tent-left-out": encode(left_out).decode()}
    return FileStream(archive, headers)


def _decoded(path: str, content: Binary) -> bytes:
    try:
        return base64.b64decode("".join(content.base64.split()), validate=True)
    except (binascii.Error, ValueError):
        message = f"The content of {path!r:.200} is not Base64."
        raise TentError(Code.BAD_INPUT, message, "Use the standard alphabet, padded.") from None
