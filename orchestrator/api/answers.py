"""The one shape of every answer: `{ok, value}` or `{ok, error}`."""

import dataclasses
import json
from pathlib import Path
from typing import Generic, Literal, TypeVar

from fastapi import Response
from pydantic import BaseModel

from orchestrator.base.errors import Finding, TentError, http_status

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
    return Response(body, status or http_status(error.code), media_type="application/json")


def encode(value: object) -> bytes:
    return json.dumps(value, default=_plain).encode()


def _plain(value: object) -> object:
    if isinstance(value, Finding | TentError):
        return value.to_json()
    if isinstance(value, Path):
        return str(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"{type(value)} has no JSON form")
