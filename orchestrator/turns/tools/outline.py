"""The `map` tool: what a project declares, and its files."""

from collections.abc import Iterator, Mapping

import trio

from orchestrator.base.definitions import Column, Definitions, Function, Shape
from orchestrator.base.errors import errors_among
from orchestrator.base.quantities import format_size
from orchestrator.base.shapes.turns import ToolAnswer
from orchestrator.base.shapes.workspaces import FileInfo
from orchestrator.turns.tools.answers import as_json, paged
from orchestrator.turns.tools.reading import files_within
from orchestrator.turns.tools.use import Skip, Use, Within
from orchestrator.turns.tools.worksite import Notes, Worksite


class Map(Use):
    """Show the project: the tables, functions, services and screens that its tent.ts declares,
    and its files with their sizes. Start here."""

    path: Within = ""
    skip: Skip = 0

    async def answer(self, site: Worksite, notes: Notes) -> ToolAnswer:
        files = await trio.to_thread.run_sync(files_within, site.project, self.path)
        if self.path:
            return ToolAnswer(await trio.to_thread.run_sync(self._shown, None, files))
        failed = errors_among(await site.up_to_date())
        bundle = await site.engine.bundle()
        definitions = bundle.description.definitions if bundle else None
        text = await trio.to_thread.run_sync(self._shown, definitions, files)
        if failed:
            older = " What is declared here is an older version's." if definitions else ""
            text += f"\n[The latest build failed, and `check` says why.{older}]"
        return ToolAnswer(text)

    def _shown(self, definitions: Definitions | None, files: list[FileInfo]) -> str:
        lines = [
            *(_declared(definitions) if definitions else ()),
            f"Files ({len(files):,}):",
            *(f"  {file.path} ({format_size(file.size)})" for file in files),
        ]
        return paged(lines, self.skip)


def _declared(definitions: Definitions) -> Iterator[str]:
    sections = {
        "Tables": [
            f"{name} {_fields(table.columns)}{', owned' if table.owned else ''}"
            for name, table in definitions.tables.items()
        ],
        "Functions": [
            f"{function.kind} {name} {_fields(function.input)}, for {_whom(function)}"
            for name, function in definitions.functions.items()
        ],
        "Services": [f"{name} {service.url}" for name, service in definitions.services.items()],
        "Screens": [
            f"{name} at {screen.path}, in {screen.file}"
            for name, screen in definitions.screens.items()
        ],
    }
    for heading, lines in sections.items():
        if lines:
            yield f"{heading}:"
            yield from (f"  {line}" for line in lines)


def _fields(shapes: Mapping[str, Shape]) -> str:
    return "{" + ", ".join(_field(name, shape) for name, shape in shapes.items()) + "}"


def _field(name: str, shape: Shape) -> str:
    may_lack = shape.optional or shape.default is not None
    holds = " | ".join(map(as_json, shape.one_of)) if shape.one_of else shape.type
    unique = isinstance(shape, Column) and shape.unique
    return f"{name}{'?' if may_lack else ''}: {holds}{' unique' if unique else ''}"


def _whom(function: Function) -> str:
    access = function.access
    return f"the role {access.role!r}" if access.to == "role" else access.to
