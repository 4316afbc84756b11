"""Reaches a running orchestrator, over its socket or over TCP.

`operations` says each request once and does no I/O. `blocking` and `awaiting` send them.
"""
