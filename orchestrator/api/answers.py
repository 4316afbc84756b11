"""The one shape of every answer: `{ok, value}` or `{ok, error}`."""

from typing import Generic, Literal, TypeVar

from fastapi import Response
from pydantic import BaseModel

from orchestrator.base.errors import Code, Finding, TentError, http_status
from orchestrator.base.plain import encode

T = TypeVar("T")


class Success(BaseModel, Generic[T]):
    """For the OpenAPI description; `success` writes it."""

    ok: Literal[True]
    value: T


class Error(BaseModel):
    code: str
    message: str
    fix: str
    findings: list[Finding] = []


class Failure(BaseModel):
    ok: Literal[False]
    error: Error


def success(value: object, status: int = 200) -> Response:
    return Response(encode({"ok": True, "value": value}), status, media_type="application/json")


def failure(error: TentError, status: int | None = None) -> Response:
    body = encode({"ok": False, "error": error})
    headers = {"www-authenticate": "Bearer"} if error.code is Code.NO_KEY else None
    return Response(body, status or http_status(error.code), headers, "application/json")
