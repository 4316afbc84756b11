"""What `init` writes: a server's configuration, its Caddyfile and its systemd units."""

import os
import pwd
import re
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path
from string import Template

from orchestrator.base.errors import Code, TentError
from orchestrator.base.home import Home
from orchestrator.base.hosts import MAX_NAME, parse_host
from orchestrator.base.names import MAX_ID

UNITS = ("tentbox.service", "tentbox-backup.service", "tentbox-backup.timer")
MAX_DOMAIN = MAX_NAME - MAX_ID - len("--live.")
DNS_TOKEN = "DNS_API_TOKEN"

_TEMPLATES = Path(__file__).with_name("init_templates")
_PASSED_ON = ("DOCKER_HOST", "TENTBOX_IMAGE_REGISTRY")
_LABEL = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"
# Root hands its boxes' folders to another user, and must be able to read and delete them.
_ROOTS_CAPABILITIES = "CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER"


@dataclass(frozen=True, slots=True)
class Server:
    domain: str
    port: int
    api_port: int
    dns: str | None
    certificate: Path | None
    certificate_key: Path | None

    @property
    def api_host(self) -> str:
        return f"tentbox--api.{self.domain}"


def checked_domain(typed: str) -> str:
    """Also as it is pasted from an address bar or a DNS record."""
    name = re.sub(r"^(https?://)?(\*\.)?|/$", "", typed.strip().lower())
    try:
        domain = parse_host(name) if len(name) <= MAX_DOMAIN else None
    except ValueError:
        domain = None
    is_name = isinstance(domain, str) and re.fullmatch(rf"{_LABEL}(\.{_LABEL})+", domain)
    if not is_name or len(str(domain)) > MAX_DOMAIN:
        raise TentError(
            Code.BAD_INPUT,
            f"{typed!r:.80} is not a domain.",
            f"Give a name with a dot and up to {MAX_DOMAIN} characters, and no port or path, such"
            " as example-apps.net.",
        )
    return str(domain)


def files_for(server: Server, home: Home) -> dict[Path, str]:
    values = {
        "domain": server.domain,
        "port": server.port,
        "api_port": server.api_port,
        "api_host": server.api_host,
        "key": secrets.token_hex(32),
        "tls": _tls(server),
        **_for_units(home),
    }
    paths = [home.config, *(home.deploy / name for name in ("Caddyfile", *UNITS))]
    values["confinement"] = _filled("confinement", values)
    return {path: _filled(path.name, values).rstrip() + "\n" for path in paths}


def _filled(name: str, values: dict[str, object]) -> str:
    return Template((_TEMPLATES / name).read_text()).substitute(values)


def _tls(server: Server) -> str:
    if server.dns:
        if not re.fullmatch("[a-z0-9_]{1,40}", provider := server.dns.strip().lower()):
            message = f"{server.dns!r:.80} is not the name of a DNS provider."
            raise TentError(Code.BAD_INPUT, message, "Name Caddy's module, such as cloudflare.")
        return f"tls {{\n\t\tdns {provider} {{env.{DNS_TOKEN}}}\n\t}}"
    if server.certificate and server.certificate_key:
        files = (server.certificate, server.certificate_key)
        return f"tls {' '.join(_quoted(os.path.abspath(one.expanduser())) for one in files)}"
    return "tls internal"


def _for_units(home: Home) -> dict[str, object]:
    try:
        account = pwd.getpwuid(os.geteuid())
        user, own_folder = account.pw_name, account.pw_dir
    except KeyError:
        user, own_folder = str(os.geteuid()), "/"
    program = _program()
    needed = [home.path, Path(own_folder), Path(program), Path(sys.base_prefix).resolve()]

    def needs(*folders: str) -> bool:
        return any(path.is_relative_to(folder) for path in needed for folder in folders)

    passed_on = (f"{name}={os.environ[name]}" for name in _PASSED_ON if os.environ.get(name))
    return {
        "program": _for_systemd(program),
        "home": _for_systemd(str(home.path)),
        "user": user,
        "environment": "".join(f"Environment={_for_systemd(one)}\n" for one in passed_on),
        "protect_home": "read-only" if needs("/home", "/root", "/run/user") else "yes",
        "private_tmp": "no\nReadWritePaths=/tmp" if needs("/tmp", "/var/tmp") else "yes",
        "capabilities": "" if os.geteuid() else _ROOTS_CAPABILITIES,
    }


def _program() -> str:
    """Not resolved, so that a link which an upgrade moves goes on being followed."""
    return os.path.abspath(sys.argv[0])


def _for_systemd(text: str) -> str:
    return _quoted(text).replace("%", "%%")


def _quoted(text: str) -> str:
    """The two formats escape these characters differently, and in some places not at all."""
    if not text.isprintable() or re.search(r"""["'\\${}]""", text):
        raise TentError(
            Code.BAD_INPUT,
            f"{text!r:.200} cannot stand in a systemd unit or a Caddyfile.",
            "Use a path with no quote, backslash, brace, dollar sign or control character.",
        )
    return f'"{text}"' if " " in text else text
