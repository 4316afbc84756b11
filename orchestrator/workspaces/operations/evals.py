"""Shares, and questions to the running page."""

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.watching import Diagnosis
from orchestrator.base.shapes.workspaces import Info
from orchestrator.evals.evaluator import check_request
from orchestrator.evals.results import Channel
from orchestrator.workspaces.operations.base import Operations


class EvalOperations(Operations):
    async def share(
        self, id: str, *, allow_publish: bool = False, caller: Caller | None = None
    ) -> Info:
        """Rebuild on every save and answer eval files, across restarts."""
        workspace = await self._get(id, caller)
        await workspace.sharing.share(allow_publish=allow_publish)
        await self._grounds.records.set_shared(id, True, allow_publish)
        return workspace.info()

    async def unshare(self, id: str, *, caller: Caller | None = None) -> Info:
        workspace = await self._get(id, caller)
        await self._grounds.records.set_shared(id, False, False)
        await workspace.sharing.unshare()
        return workspace.info()

    async def eval(
        self, id: str, source: str, *, io: bool = False, caller: Caller | None = None
    ) -> str:
        """Run JavaScript in the output or the playground, and return what a result file would hold.

        A result that is an error is raised, as the message of a T0021.
        """
        workspace = await self._get(id, caller)
        channel = Channel.PLAYGROUND if io else Channel.OUTPUT
        result = await workspace.evaluator.run(channel, check_request(source))
        workspace.sharing.flush_reports()
        if result.failed:
            raise TentError(Code.EVAL_FAILED, result.text, "Mend the eval or the page.")
        return result.text

    async def shot(self, id: str, *, caller: Caller | None = None) -> bytes:
        """A PNG of the output, with every edit saved so far."""
        return await (await self._get(id, caller)).sharing.shot()

    async def diagnose(self, id: str, *, caller: Caller | None = None) -> list[Diagnosis]:
        """Try both channels of the share through their real files. A `Failure` is no error."""
        return await (await self._get(id, caller)).sharing.diagnose()
