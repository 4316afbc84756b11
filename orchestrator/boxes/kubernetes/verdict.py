"""Whether the cluster may run boxes. It is tried until it passes, and if a pod casts doubt."""

import logging
from pathlib import Path

import trio

from orchestrator.base.config import BoxesConfig
from orchestrator.base.errors import TentError
from orchestrator.base.tasks import Background, Job
from orchestrator.boxes.failures import UnfitError, is_no_fault_of_the_project
from orchestrator.boxes.kubernetes.pod import Cluster
from orchestrator.boxes.kubernetes.trial import try_cluster
from orchestrator.boxes.runtime import BoxSpec, Kind, OnProgress

TRIAL_BOX = "trial"
# So that the steps of one request do not each wait for a trial of their own.
A_FAILURE_STANDS = 1.0

logger = logging.getLogger(__name__)


class Verdict:
    def __init__(
        self,
        cluster: Cluster,
        folder: Path,
        boxes: BoxesConfig,
        background: Background,
        on_progress: OnProgress,
    ) -> None:
        self.obstacle: TentError | None = None
        """Why the last trial failed."""
        self._cluster = cluster
        self._spec = BoxSpec(TRIAL_BOX, Kind.BUILD, boxes.limits(Kind.BUILD), folder / TRIAL_BOX)
        self._boxes = boxes
        self._background = background
        self._on_progress = on_progress
        self._trial: Job[None] | None = None
        self._stands_until = 0.0

    @property
    def is_pending(self) -> bool:
        return bool(self._trial and not self._trial.done.is_set())

    async def require(self) -> None:
        """Raises the obstacle. A caller who gives up ends no trial."""
        if not self._trial or (not self.is_pending and trio.current_time() >= self._stands_until):
            self._trial = self._background.start(self._try)
        await self._trial.result()

    def reopen(self) -> None:
        self._stands_until = 0.0

    async def _try(self) -> None:
        if not self.obstacle:
            self._on_progress("Trying the cluster with a pod")
        try:
            await try_cluster(self._cluster, self._spec, self._boxes)
        except TentError as error:
            if not self.obstacle or self.obstacle.code is not error.code:
                logger.warning("%s %s", error.message, error.fix)
            self.obstacle, self._stands_until = error.copy(), trio.current_time() + A_FAILURE_STANDS
            if is_no_fault_of_the_project(error):
                raise
            raise UnfitError(error.code, error.message, error.fix) from error
        finally:
            self._on_progress(None)
        logger.info("The cluster has passed its trial")
        self.obstacle, self._stands_until = None, float("inf")
