"""Workspaces that come and go."""

import itertools
import threading

from tests.faults.client import CutError
from tests.faults.model import Model


class Guests:
    def __init__(self, client):
        self.present = []
        self.arriving = None
        self.leaving = None
        self._client = client
        self._in_doubt = []
        self._numbers = itertools.count(1)
        self._one_at_a_time = threading.Lock()

    def come_or_go(self):
        with self._one_at_a_time:
            if self.present:
                self._remove(self.present.pop(0))
            else:
                self._create(Model(self._client, f"guest-{next(self._numbers)}"))

    def settle_doubts(self, listed):
        """A create or a removal that was cut may have happened or not. The orchestrator says."""
        self.present += [guest for guest in self._in_doubt if guest.id in listed]
        self._in_doubt.clear()

    def _create(self, guest):
        self.arriving = guest
        try:
            guest.create()
            self.present.append(guest)
        except CutError:
            self._in_doubt.append(guest)
            raise
        finally:
            self.arriving = None

    def _remove(self, guest):
        self.leaving = guest
        try:
            guest.remove()
        except (CutError, AssertionError):
            self._in_doubt.append(guest)
            raise
        finally:
            self.leaving = None
