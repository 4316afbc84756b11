"""Tells a workspace of the calls that failed, so sparingly that no loop floods its log."""

import math

import trio

from orchestrator.boxes.tenant import Tenant

PERIOD = 60.0
MAX_IN_A_PERIOD = 20


class Complaints:
    def __init__(self, tenant: Tenant, box_name: str) -> None:
        self._tenant = tenant
        self._box_name = box_name
        self._told: set[str] = set()
        self._period_ends = -math.inf

    def tell(self, complaint: str) -> None:
        if (now := trio.current_time()) >= self._period_ends:
            self._told, self._period_ends = set(), now + PERIOD
        if complaint in self._told or len(self._told) > MAX_IN_A_PERIOD:
            return
        self._told.add(complaint)
        if len(self._told) > MAX_IN_A_PERIOD:
            line = f"More calls from the {self._box_name} failed, and are left out for a minute."
        else:
            line = f"A call from the {self._box_name} failed. {complaint}"
        self._tenant.log.write("tentbox", line)
        self._tenant.failed_calls.tell(line)
