"""The users who go on working while the faults strike, each in a thread."""

import contextlib
import random
import threading

from tests.faults.guests import Guests
from tests.faults.model import Model


class Load:
    def __init__(self, client, diary, seed):
        self.plain = Model(client, "plain")
        self.shared = Model(client, "shared", shared=True)
        self.idle = Model(client, "idle")
        """Left alone, so that it pauses and sleeps."""
        self.residents = [self.plain, self.shared, self.idle]
        self.guests = Guests(client)
        self._diary = diary
        self._random = random.Random(seed)

    @property
    def workspaces(self):
        return self.residents + self.guests.present

    @contextlib.contextmanager
    def running(self):
        """Leaving the block waits for the operations under way."""
        busy = (self.plain, self.shared)
        users = [
            (0.1, [("asset", one.get_asset) for one in busy]),
            (0.1, [("route", one.get_route) for one in busy]),
            (0.2, [("stream", one.get_stream) for one in busy]),
            (0.8, [("edit and build", self.plain.edit)]),
            (0.5, [("edit", self.shared.edit), ("eval", self.shared.eval)]),
            (3.0, [("create or rm", self.guests.come_or_go)]),
        ]
        self._threads, self._over = [], threading.Event()
        try:
            for pause, operations in users:
                self._start(self._over, pause, operations)
            yield
        finally:
            self._over.set()
        for thread in self._threads:
            thread.join()

    @contextlib.contextmanager
    def also(self, operations):
        """One more user, who is in a hurry and begins nothing after the block."""
        over = threading.Event()
        try:
            if operations:
                self._start(over, 0.02, operations)
            yield
        finally:
            over.set()

    def _start(self, over, pause, operations):
        draw = random.Random(self._random.random())

        def work():
            while not over.wait(draw.uniform(0, 2 * pause)):
                name, operation = draw.choice(operations)
                with self._diary.noting(name):
                    operation()

        # A daemon thread, since Ctrl-C must not wait for an answer that will never come.
        self._threads.append(threading.Thread(target=work, daemon=True))
        self._threads[-1].start()
