"""The settings for boxes on Kubernetes. The defaults suit `images/kubernetes.yaml`."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, StrictBool

from orchestrator.base.config_types import Listen, ListenAddress, LocalPath, Table


def _server(value: str) -> str:
    server = value.strip().lower().rstrip("/")
    shape = re.fullmatch(r"https://([a-z0-9.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?", server)
    if not shape or int(shape[2] or 0) > 65535:
        raise ValueError('should be https and a host, as in "https://10.0.0.1:6443"')
    return server


def _claim(value: str) -> str:
    claim = value.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,252}", claim):
        raise ValueError("should be the name of a PersistentVolumeClaim")
    return claim


def _address(value: str) -> str:
    try:
        return str(ip_address(value.strip()))
    except ValueError:
        raise ValueError('should be an IP address, such as "10.0.0.5"') from None


def _registry(value: str) -> str:
    registry = value.strip().lower().rstrip("/")
    if not re.fullmatch(r"[a-z0-9.-]+(:\d{1,5})?(/[a-z0-9._-]+)*", registry):
        raise ValueError('should be a host and a path, as in "registry.example.com/team"')
    return registry


class KubernetesConfig(Table):
    server: Annotated[str, AfterValidator(_server)] | None = None
    credentials: LocalPath = Path("/var/run/secrets/kubernetes.io/serviceaccount")
    claim: Annotated[str, AfterValidator(_claim)] = "tentbox-boxes"
    volume: LocalPath = Path("/var/lib/tentbox-boxes")
    listen: ListenAddress = Listen("0.0.0.0", 8402)
    address: Annotated[str, AfterValidator(_address)] | None = None
    registry: Annotated[str, AfterValidator(_registry)] | None = None
    allow_unenforced_network_policy: StrictBool = False
