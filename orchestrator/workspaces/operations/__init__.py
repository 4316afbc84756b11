"""Groups of the operations that `Workspaces` offers."""
