"""One use of a tool: a model's arguments, checked, and what to do with them."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from orchestrator.base.errors import Code, TentError
from orchestrator.base.shapes.turns import Tool, ToolAnswer
from orchestrator.engine.values import nearest
from orchestrator.turns.tools.worksite import Notes, Worksite

_MOST_PROBLEMS = 5
# Providers differ on the rest of JSON Schema, and llama.cpp makes a grammar of all that it gets.
_PLAIN_KEYS = ("type", "description", "items", "additionalProperties")


def _from_the_top(path: str) -> str:
    return path.removeprefix("./")


def _file_or_folder(path: str) -> str:
    return "" if path in (".", "/") else _from_the_top(path).removesuffix("/")


FilePath = Annotated[
    str,
    AfterValidator(_from_the_top),
    Field(description="From the project's top, as in src/App.tsx"),
]
Within = Annotated[
    str, AfterValidator(_file_or_folder), Field(description="Only this folder or file")
]
Skip = Annotated[int, Field(ge=0, description="Lines to leave out, to go on after a cut answer")]


class Use(BaseModel, ABC):
    """A subclass is a tool. A model reads its name in lower case, its docstring and its fields."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @abstractmethod
    async def answer(self, site: Worksite, notes: Notes) -> ToolAnswer: ...

    @classmethod
    def tool(cls) -> Tool:
        full = cls.model_json_schema()
        properties = {
            name: {key: field[key] for key in _PLAIN_KEYS if key in field}
            for name, field in full["properties"].items()
        }
        schema = {
            "type": "object",
            "properties": properties,
            "required": full.get("required", []),
            "additionalProperties": False,
        }
        return Tool(cls.__name__.lower(), " ".join((inspect.getdoc(cls) or "").split()), schema)

    @classmethod
    def of(cls, arguments: object) -> Self:
        """Some models send null for all that they leave out."""
        if arguments is None:
            arguments = {}
        if not isinstance(arguments, Mapping):
            raise cls._misuse([f"they are not a JSON object, but {arguments!r:.200}"])
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            problems = error.errors(include_input=False)[:_MOST_PROBLEMS]
            raise cls._misuse([cls._in_words(problem) for problem in problems]) from None

    @classmethod
    def _in_words(cls, problem: Mapping[str, Any]) -> str:
        name = ".".join(map(str, problem["loc"]))[:80]
        match problem["type"]:
            case "missing":
                return f"`{name}` is missing"
            case "extra_forbidden":
                return f"`{name}` is not one{nearest(name, cls.tool().schema['properties'])}"
        return f"`{name}`: {problem['msg'].removeprefix('Value error, ')}"

    @classmethod
    def _misuse(cls, problems: list[str]) -> TentError:
        tool = cls.tool()
        fields = ", ".join(
            f"{name}{'' if name in tool.schema['required'] else '?'}: {field['type']}"
            for name, field in tool.schema["properties"].items()
        )
        message = f"The arguments of {tool.name} do not fit: {'; '.join(problems)}."
        return TentError(Code.BAD_INPUT, message, f"Call it with {{{fields}}}.")
