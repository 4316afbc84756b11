"""Calls a tool by its name."""

from collections.abc import Sequence

from orchestrator.base.errors import Code, TentError
from orchestrator.base.shapes.turns import Tool, ToolAnswer
from orchestrator.engine.values import nearest
from orchestrator.turns.tools.answers import MAX_ANSWER, cut, explained
from orchestrator.turns.tools.data import Rows, Run
from orchestrator.turns.tools.manual import Docs
from orchestrator.turns.tools.outline import Map
from orchestrator.turns.tools.output import Eval, Shot
from orchestrator.turns.tools.reading import Read, Search
from orchestrator.turns.tools.reports import Check, History, Logs
from orchestrator.turns.tools.use import Use
from orchestrator.turns.tools.worksite import NoNotes, Notes, Worksite
from orchestrator.turns.tools.writing import Edit, Remove, Rename, Write

_USES: Sequence[type[Use]] = (
    *(Map, Read, Search, Docs),
    *(Write, Edit, Rename, Remove),
    *(Check, Run, Rows, Eval, Shot, Logs, History),
)
TOOLS: Sequence[Tool] = tuple(use.tool() for use in _USES)
_BY_NAME = {tool.name: use for tool, use in zip(TOOLS, _USES, strict=True)}


class Toolbox:
    __slots__ = ("_site",)

    def __init__(self, site: Worksite) -> None:
        self._site = site

    async def call(self, name: str, arguments: object, notes: Notes | None = None) -> ToolAnswer:
        """What goes wrong is an answer that has `failed`, with the code, the cause and a fix."""
        try:
            answer = await _named(name).of(arguments).answer(self._site, notes or NoNotes())
        except TentError as error:
            answer = ToolAnswer(explained(error), failed=True)
        # Half of a surrogate pair would fit neither the turn's log nor a provider's request.
        text = answer.text.encode(errors="backslashreplace").decode()
        return ToolAnswer(cut(text, "Ask for less.", MAX_ANSWER - 100), answer.failed, answer.png)


def _named(name: object) -> type[Use]:
    if isinstance(name, str) and name in _BY_NAME:
        return _BY_NAME[name]
    message = f"{name!r:.80} is not a tool{nearest(str(name), _BY_NAME)}."
    raise TentError(Code.NOT_FOUND, message, f"Call one of {', '.join(_BY_NAME)}.")
