"""Which registry to ask, and how: by the operator's configuration, or else by npm's on the host."""

import base64
import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from orchestrator.base.config import PackagesConfig
from orchestrator.base.text import decode

_SETTING = re.compile(r"""\s*([^\s;#=][^=]*?)\s*=\s*(?:"(.*)"|'(.*)'|([^;#]*?))\s*(?:[;#].*)?""")
_VARIABLE = re.compile(r"\$\{(\w+)\??\}")
# Up to the last @, since people leave a / in a password unescaped.
_USER = re.compile(r"(?<=://)([^:@]*):?(.*)@")
_PREFIX = "npm_config_"


@dataclass(frozen=True, slots=True)
class RegistrySettings:
    named: str | None = field(repr=False)
    """The address as it was given, which may hold a password. None leaves it to npm."""
    token: str | None = field(repr=False)
    npm: Mapping[str, str] = field(repr=False)

    @classmethod
    def find(cls, config: PackagesConfig, environment: Mapping[str, str]) -> Self:
        no_proxy = environment.get("no_proxy") or environment.get("NO_PROXY") or ""
        npm = {"noproxy": no_proxy} | _npms_settings(environment)
        token = config.token.get_secret_value() if config.token else None
        return cls(config.registry or npm.get("registry") or None, token, npm)

    @property
    def address(self) -> str | None:
        return self.named and _USER.sub("", self.named).rstrip("/") + "/"

    def proxy_for(self, address: str) -> str | None:
        named = self.npm.get("https-proxy") or self.npm.get("proxy") or ""
        host = f".{urlsplit(address).hostname}"
        direct = re.findall(r"[^\s,.][^\s,]*", self.npm.get("noproxy", ""))
        is_direct = any(host.endswith(f".{domain}") for domain in direct)
        return named if "://" in named and not is_direct else None

    def authorization(self, address: str) -> str | None:
        """npm's credentials each name their registry, and go to no other."""
        if self.token:
            return f"Bearer {self.token}"
        if given := _USER.search(self.named or ""):
            return _basic(unquote(given[1]), unquote(given[2]))
        for scope in _scopes(address):
            if token := self.npm.get(f"{scope}:_authToken"):
                return f"Bearer {token}"
            if encoded := self.npm.get(f"{scope}:_auth"):
                return f"Basic {encoded}"
            if password := self.npm.get(f"{scope}:_password"):
                user = self.npm.get(f"{scope}:username", "")
                return _basic(user, base64.b64decode(password).decode())
        return None


def _scopes(address: str) -> Iterator[str]:
    """For https://host/a/, these are //host/a/, //host/a, //host/ and //host."""
    parts = urlsplit(address)
    scope = f"//{parts.netloc}{parts.path}"
    while len(scope) > len("//"):
        yield scope
        scope = re.sub(r"(?:[^/]+|/)$", "", scope)


def _basic(user: str, password: str) -> str:
    return f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"


def _npms_settings(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment stands over the user's file, and that over the machine's."""
    given = {
        _key(name[len(_PREFIX) :]): value
        for name, value in environment.items()
        if name.lower().startswith(_PREFIX) and value
    }
    home = environment.get("HOME") or os.path.expanduser("~")
    users = _read(Path(given.get("userconfig") or f"{home}/.npmrc"), environment) | given
    machines = [Path("/etc/npmrc")]  # Debian's npm looks here
    if node := shutil.which("node", path=environment.get("PATH")):
        machines.append(Path(node).resolve().parent.parent / "etc/npmrc")
    settings: dict[str, str] = {}
    for file in [Path(users["globalconfig"])] if "globalconfig" in users else machines:
        settings |= _read(file, environment)
    return settings | users


def _key(name: str) -> str:
    return name if name.startswith("//") else name.lower().replace("_", "-")


def _read(file: Path, environment: Mapping[str, str]) -> dict[str, str]:
    def expand(text: str) -> str:
        return _VARIABLE.sub(lambda named: environment.get(named[1], ""), text)

    with contextlib.suppress(OSError, ValueError):  # as npm does
        lines = filter(None, map(_SETTING.fullmatch, decode(file.read_bytes()).splitlines()))
        return {expand(line[1]): expand(line[2] or line[3] or line[4] or "") for line in lines}
    return {}
