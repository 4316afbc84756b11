"""One workspace's publishes to targets."""

from collections.abc import Mapping
from dataclasses import replace

import trio

from orchestrator.base.config_targets import TargetConfig
from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.publishing import Published
from orchestrator.boxes.view import Boxes
from orchestrator.publishing.publisher import Publisher, checked_message
from orchestrator.publishing.targets.archive import of_bundle, of_going_back
from orchestrator.publishing.targets.target import Target


class Sender:
    def __init__(
        self, targets: Mapping[str, TargetConfig], publisher: Publisher, boxes: Boxes
    ) -> None:
        self._targets = targets
        self._publisher = publisher
        self._boxes = boxes
        self._id, self._owner = boxes.workspace, boxes.tenant.owner
        self._unanswered: dict[str, Published] = {}
        """By target, the dry run of a going back that may have been done, or not."""

    async def publish_to(
        self,
        name: str,
        *,
        message: str | None,
        dry_run: bool,
        back: bool,
        accept_impact: bool,
        caller: Caller | None,
    ) -> Published:
        """It outlasts a caller who gives up."""
        target, message = self._target(name, caller), checked_message(message)

        async def publish() -> Published:
            with self._boxes.tenant.usage:
                await target.greet()
                change = self._go_back if back else self._publish
                return await change(target, message, dry_run, accept_impact)

        return await self._boxes.background.start(publish).result()

    async def _publish(
        self, target: Target, message: str | None, dry_run: bool, accept_impact: bool
    ) -> Published:
        async with self._publisher.candidate(message, dry_run) as candidate:
            archive = await trio.to_thread.run_sync(of_bundle, candidate.bundle, self._owner)
            try:
                published = await target.send(
                    self._id, archive, message=message, dry_run=dry_run, accept_impact=accept_impact
                )
            except TentError as error:
                if error.code is Code.TARGET_FAILED and not dry_run:
                    await self._publisher.note_perhaps_sent(target.name, candidate.bundle.version)
                raise
            if not dry_run:
                self._unanswered.pop(target.name, None)
                await self._publisher.note_sent(target.name, published.version)
        findings = tuple(dict.fromkeys(candidate.findings + published.findings))
        return replace(published, point=candidate.point, findings=findings)

    async def _go_back(
        self, target: Target, message: str | None, dry_run: bool, accept_impact: bool
    ) -> Published:
        """A dry run tells which version is to be left, and the target then leaves no other."""
        plan = self._unanswered.get(target.name) or await target.send(
            self._id, of_going_back(None, self._owner), message=message, dry_run=True
        )
        if dry_run:
            return plan
        self._unanswered[target.name] = plan
        archive = of_going_back(plan.previous, self._owner)
        try:
            published = await target.send(
                self._id, archive, message=message, dry_run=False, accept_impact=accept_impact
            )
        except TentError as error:
            if error.code is Code.TARGET_FAILED:
                await self._publisher.note_perhaps_sent(target.name, plan.version)
            else:  # A refusal is an answer, and the plan may not hold by the next try.
                self._unanswered.pop(target.name, None)
            raise
        self._unanswered.pop(target.name, None)
        if published.version != plan.version:
            raise TentError(
                Code.CHANGED_MEANWHILE,
                f"Somebody else has changed what is live at {target.name}, to {published.version}.",
                "Go back again, if that is still what you want.",
            )
        await self._publisher.note_sent(target.name, published.version)
        return published

    def _target(self, name: str, caller: Caller | None) -> Target:
        config = self._targets.get(name)
        if caller and not (config and config.callers):
            raise TentError(
                Code.FORBIDDEN,
                f"There is no target {name!r:.80} that a caller may name.",
                "Leave `caller` out, or set callers = true under the target's [targets.NAME].",
            )
        if not config:
            fix = "Add a [targets.NAME] with an address and a key, and restart."
            if self._targets:
                fix = f"Pick one of: {', '.join(self._targets)}."
            raise TentError(Code.NOT_FOUND, f"There is no target {name!r:.80}.", fix)
        return Target(name, config)
