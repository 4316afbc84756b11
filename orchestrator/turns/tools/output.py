"""The tools that use the output: the workspace's page in its browser box."""

import base64
from typing import Annotated

import trio
from pydantic import Field

from orchestrator.base.errors import Code, TentError, errors_among
from orchestrator.base.quantities import MB, format_size
from orchestrator.base.shapes.turns import ToolAnswer
from orchestrator.base.text import printable
from orchestrator.evals.evaluator import check_request
from orchestrator.evals.results import Channel, Result
from orchestrator.turns.tools.answers import cut, shown
from orchestrator.turns.tools.data import cut_short
from orchestrator.turns.tools.use import Use
from orchestrator.turns.tools.worksite import Notes, Worksite

# An eval that awaits has no limit of its own, and would hold its turn for ever.
EVAL_TIMEOUT = 60.0
# In Base64 this stays below the 5 MB that providers take.
MAX_PICTURE = 3 * MB


class Eval(Use):
    """Run JavaScript in the app's page in a real browser, once all edits are built. The answer is
    the last expression's value as JSON. `await` works. Use it to read the page, as with
    document.body.innerText, or to click and type."""

    source: Annotated[str, Field(description="JavaScript")]

    async def answer(self, site: Worksite, notes: Notes) -> ToolAnswer:
        if notes.earlier:
            raise cut_short("the eval")
        check_request(self.source)
        await _built(site, "the eval was not run")
        await site.evaluator.wake().opening.result()
        await notes.keep({"begun": True})
        with trio.move_on_after(EVAL_TIMEOUT):
            result = await site.evaluator.run(Channel.OUTPUT, self.source)
            site.sharing.flush_reports()
            return _answer_of(result)
        message = f"The eval did not end in {EVAL_TIMEOUT:g} s, and may still be running."
        raise TentError(Code.OUT_OF_TIME, message, "Await nothing that may never happen.")


class Shot(Use):
    """Take a picture of the app's page, once all edits are built."""

    path: Annotated[
        str, Field(max_length=2000, description="Go to this address first, as in /about")
    ] = ""

    async def answer(self, site: Worksite, notes: Notes) -> ToolAnswer:
        await _built(site, "no picture was taken")
        if self.path and (went := await site.evaluator.act("goTo", url=self.path)).failed:
            return _answer_of(went)
        if len(picture := await site.sharing.shot()) > MAX_PICTURE:
            message = f"The picture is over {format_size(MAX_PICTURE)}."
            raise TentError(Code.TOO_LARGE, message, "Read the page with `eval`.")
        text = f"A picture of {shown(await site.evaluator.output_url())}"
        return ToolAnswer(text, png=base64.b64encode(picture).decode())


async def _built(site: Worksite, consequence: str) -> None:
    if errors := errors_among(await site.up_to_date()):
        message = f"The latest build failed, so {consequence}."
        raise TentError(Code.CHECK_FAILED, message, "Mend these errors.", errors)


def _answer_of(result: Result) -> ToolAnswer:
    text = cut(result.text, "Have the eval return a part of it.")
    return ToolAnswer(printable(text), result.failed)
