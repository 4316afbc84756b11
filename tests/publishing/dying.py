"""`tentbox`, but it kills itself with SIGKILL right after a lasting step of a publish."""

from orchestrator.base.database import Database
from orchestrator.builds.bundles import Bundles
from orchestrator.cli.main import main
from orchestrator.engine.rooms import Rooms
from orchestrator.engine.store import Store, store
from orchestrator.history import Archive
from tests.turns.dying import fused

LASTING = {
    Archive: ["save", "edit"],
    Database: ["together"],
    Bundles: ["seal", "adopt", "prune"],
    Rooms: ["try_out", "swap"],
    Store: ["snapshot", "apply"],
    store: ["conform"],  # in the middle of the transaction that changes the tables
}

if __name__ == "__main__":
    for owner, names in LASTING.items():
        for name in names:
            setattr(owner, name, fused(getattr(owner, name)))
    main()
