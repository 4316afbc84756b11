"""A channel: takes requests, runs each in its stage, and makes a result of whatever happens."""

from . import results
from .errors import CutShortError, NotReadyError, ThrownError
from .last_statement import Finder
from .results import Result
from .stage import Stage

# V8 puts this many lines before the source that a function constructor is given.
_CONSTRUCTOR_LINES = 2


class Channel:
    def __init__(self, name: str, stage: Stage, finder: Finder) -> None:
        self._file = f"{name}.eval.js"
        self._stage = stage
        self._finder = finder

    async def eval(self, source: str) -> Result:
        try:
            return await self._run(source.removeprefix("\N{BYTE ORDER MARK}"))
        except ThrownError as error:
            return self._syntax_error(error, source)
        except CutShortError as error:
            return results.cut_short(error.ending)
        except NotReadyError as error:
            return results.not_ready(self._stage.name, str(error))

    async def _run(self, source: str) -> Result:
        """The answers are those of page/requests.js."""
        answer = await self._stage.call("runExpression", source, self._file)
        while answer == "bare":
            await self._stage.call("furnish")
            answer = await self._stage.call("runExpression", source, self._file)
        if answer == "body":
            offset = await self._finder.find(source)
            answer = await self._stage.call("runBody", source, self._file, offset)
        match answer.partition(":"):
            case "value", _, text:
                return results.value(text)
            case "large", _, _:
                return results.TOO_LARGE
            case _, _, text:
                return results.error(text)

    def _syntax_error(self, error: ThrownError, source: str) -> Result:
        """The kit lets only a failure to compile escape, as only CDP can tell us its line."""
        message = str(error).partition("\n    at ")[0]
        # V8 finds an unclosed bracket only in what follows the source.
        line = max(1, min(error.line - _CONSTRUCTOR_LINES, len(source.splitlines())))
        return results.error(f"{message}\n    at {self._file}:{line}")
