"""Reaches a running orchestrator over its socket."""
