"""The ways into a workspace and the console: addresses, sites and signed links."""
