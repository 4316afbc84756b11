"""Containers on the same daemon that are not the orchestrator's."""


class Strangers:
    def __init__(self, daemon, image, home):
        self._daemon = daemon
        # The other home's path begins with ours, and its box looks like one of ours.
        neighbour = {"tentbox.home": f"{home}-2", "tentbox.box": "0" * 12, "tentbox.kind": "room"}
        with daemon.client() as client:
            self.ids = [
                client.create_container(
                    image,
                    ["sleep", "infinity"],
                    name=name,
                    labels=labels,
                    stop_signal="SIGKILL",  # or each new daemon would wait 10 s for it
                    host_config=client.create_host_config(network_mode="none"),
                )["Id"]
                for name, labels in {"stranger": {}, "tentbox-room-neighbour": neighbour}.items()
            ]
        self.start()

    def start(self):
        """A daemon that starts stops what the last one ran. It removes nothing."""
        with self._daemon.client() as client:
            for id in self.ids:
                client.start(id)
        self._as_started = self._look()

    def check(self):
        seen = self._look()
        assert seen == self._as_started, f"A stranger was touched: {self._as_started} is now {seen}"

    def _look(self):
        with self._daemon.client() as client:
            there = {row["Id"] for row in client.containers(all=True)}
            found = [client.inspect_container(id) for id in self.ids if id in there]
        return {one["Name"]: (one["State"]["Status"], one["State"]["StartedAt"]) for one in found}
