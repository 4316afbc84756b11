"""Tells systemd that the orchestrator answers, so that `systemctl start` can wait for that."""

import contextlib
import os
import socket


def say_ready() -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        kind = socket.SOCK_DGRAM | socket.SOCK_NONBLOCK
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, kind) as to_systemd:
            to_systemd.sendto(b"READY=1", f"\0{address[1:]}" if address[0] == "@" else address)
