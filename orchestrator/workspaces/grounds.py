"""What all the workspaces of a home have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.base.config import Config
from orchestrator.base.database import Database
from orchestrator.base.events import Events
from orchestrator.base.home import Home
from orchestrator.base.names import Caller
from orchestrator.boxes.pool import Pool
from orchestrator.builds.packages.installer import Installer
from orchestrator.builds.templates import TemplateBuild
from orchestrator.door import Door
from orchestrator.evals.watcher import Watcher
from orchestrator.turns.site import Staff
from orchestrator.workspaces.access import Access
from orchestrator.workspaces.counting import Counting
from orchestrator.workspaces.entrances.addresses import Addresses
from orchestrator.workspaces.entrances.console_links import ConsoleLinks
from orchestrator.workspaces.records import Records


@dataclass(frozen=True, slots=True)
class Grounds:
    home: Home
    config: Config
    events: Events
    database: Database
    records: Records
    staff: Staff
    pool: Pool
    installer: Installer
    door: Door
    watcher: Watcher
    addresses: Addresses
    addresses_in_boxes: Addresses
    """The default addresses, which work inside a box whatever DNS and TLS the real ones need."""
    access: Access
    counting: Counting
    console: ConsoleLinks
    templates: Mapping[str, Path]
    template_builds: Mapping[str, TemplateBuild]

    def trusts(self, owner: Caller | None) -> bool:
        return self.access.trusts(owner)
