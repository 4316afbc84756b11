"""The OpenAPI description: what FastAPI finds in the routes, and what the gate adds to each."""

import copy
from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter

from orchestrator.base.names import MAX_ID
from orchestrator.base.plain import encode

Responses = dict[int | str, dict[str, Any]]

_CALLER_HEADERS = {
    "Tent-Caller": "The id of the user whom the request acts for, as percent-encoded UTF-8."
    " Without it, the request acts as its key's owner, or else as the operator.",
    "Tent-Roles": "That user's roles, each as percent-encoded UTF-8, with commas between them.",
}
_KEY = {
    "type": "http",
    "scheme": "bearer",
    "description": "A key from [api.keys]. The Unix socket needs none.",
}


def answers(
    media_type: str, *, item: Any = None, headers: dict[str, str] | None = None
) -> Responses:
    """For a route whose success is no JSON. `item` is the type of each item of a stream."""
    content: dict[str, Any] = {"schema": {"type": "string", "contentMediaType": media_type}}
    if item:
        content["x-item-schema"] = _inlined(TypeAdapter(item).json_schema())
    described = {
        name: {"description": meaning, "required": True, "schema": {"type": "string"}}
        for name, meaning in (headers or {}).items()
    }
    return {200: {"content": {media_type: content}, "headers": described}}


def describe(app: FastAPI) -> bytes:
    """Blocks."""
    whole = copy.deepcopy(app.openapi())
    whole["security"] = [{"key": []}]
    whole["components"]["securitySchemes"] = {"key": _KEY}
    whole["components"]["parameters"] = {
        name: {"name": name, "in": "header", "description": meaning, "schema": {"type": "string"}}
        for name, meaning in _CALLER_HEADERS.items()
    }
    for methods in whole["paths"].values():
        for route in methods.values():
            operation = getattr(app.state.workspaces, route["operationId"], None)
            if operation and operation.__doc__ and "description" not in route:
                route["description"] = operation.__doc__.partition("\n")[0]
            for parameter in route.get("parameters", ()):
                if parameter["name"] == "id":
                    parameter["description"] = (
                        f"1 to {MAX_ID} of a-z, 0-9 and single inner hyphens."
                    )
            headers = [{"$ref": f"#/components/parameters/{name}"} for name in _CALLER_HEADERS]
            route["parameters"] = [*route.get("parameters", ()), *headers]
    return encode(whole)


def _inlined(schema: dict[str, Any]) -> Any:
    """A reference in it would start from the top of the whole description."""
    parts = schema.pop("$defs", {})

    def filled(value: Any) -> Any:
        match value:
            case {"$ref": str(reference)}:
                return filled(parts[reference.rpartition("/")[2]])
            case dict():
                return {key: filled(inner) for key, inner in value.items()}
            case list():
                return [filled(inner) for inner in value]
        return value

    return filled(schema)
