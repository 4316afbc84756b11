"""One side's tables in SQLite: the row operations, and the changes from version to version."""

from orchestrator.engine.store.store import Changing, Store
from orchestrator.engine.store.transactions import Transaction
from orchestrator.engine.store.views import View

__all__ = ["Changing", "Store", "Transaction", "View"]
