"""The request of each operation, under the name and with the arguments that `Workspaces` has."""

from orchestrator.client.operations.boxes import BoxOperations
from orchestrator.client.operations.data import DataOperations
from orchestrator.client.operations.files import FileOperations
from orchestrator.client.operations.publishing import PublishingOperations
from orchestrator.client.operations.settings import SettingsOperations
from orchestrator.client.operations.turns import TurnOperations
from orchestrator.client.operations.watching import WatchingOperations
from orchestrator.client.operations.workspaces import WorkspaceOperations


class Operations(
    BoxOperations,
    DataOperations,
    FileOperations,
    PublishingOperations,
    SettingsOperations,
    TurnOperations,
    WatchingOperations,
    WorkspaceOperations,
):
    pass
