"""The operator's way into the console."""

import secrets

from orchestrator.base.config import DoorConfig, host_of
from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import OPERATOR
from orchestrator.workspaces.entrances.signed_links import SignedLinks
from orchestrator.workspaces.records import Records


class ConsoleLinks(SignedLinks):
    """Their key is never stored, so a restart ends every session of the console."""

    def __init__(self, door: DoorConfig, port: int, records: Records) -> None:
        super().__init__(secrets.token_bytes(48), "console", records, door.session)
        self._address = door.console.replace("{port}", str(port))
        self.host = host_of(self._address) if door.console_is_apart else None

    def for_the_operator(self) -> str:
        if not self.host:
            raise TentError(
                Code.REFUSED_BY_POLICY,
                f"The console is not served at {self._address}, which a workspace could have.",
                'Give door.console one host of its own, as in "https://tentbox--console.example.com".',
            )
        return self._address + self.make(OPERATOR, "/", None)
