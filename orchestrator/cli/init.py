"""`init`."""

import contextlib
import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.home import Home
from orchestrator.cli.init_files import DNS_TOKEN, Server, checked_domain, files_for
from orchestrator.cli.terminal import BOLD, YELLOW, Invocation, say


def run_init(invocation: Invocation, server: Server) -> None:
    home, server = invocation.home, replace(server, domain=checked_domain(server.domain))
    files = files_for(server, home)
    home.check_owner()
    home.make()
    with disk_errors("write the server's files"):
        _check_none_is_there(home, files)
        _write_all(home, files)
    value = {"files": list(map(str, files)), "api": f"https://{server.api_host}"}
    invocation.terminal.answer(value, lambda _: _say_next_steps(home, server, files))


def _check_none_is_there(home: Home, files: Mapping[Path, str]) -> None:
    configs = [path for path in home.path.iterdir() if path.name.lower() == home.config.name]
    if there := sorted({*configs, *filter(os.path.lexists, files)}):
        raise TentError(
            Code.ALREADY_EXISTS,
            f"Nothing was written, since it would replace {', '.join(map(str, there))}.",
            "Move that away, run this again, and take over what you need of it.",
        )


def _write_all(home: Home, files: Mapping[Path, str]) -> None:
    home.deploy.mkdir(exist_ok=True)
    with contextlib.ExitStack() as on_failure:
        for path, text in files.items():
            mode = 0o600 if path == home.config else 0o644
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
            on_failure.callback(path.unlink)
            with open(descriptor, "w", encoding="utf-8") as file:
                file.write(text)
        on_failure.pop_all()


def _say_next_steps(home: Home, server: Server, files: Mapping[Path, str]) -> None:
    folder = shlex.quote(str(home.deploy))
    for path in files:
        say(f"Wrote {path}")
    say(f"\nPoint the DNS record *.{server.domain} at this host. Then, as root:\n")
    for command in (
        f"install -m 644 {folder}/tentbox* /etc/systemd/system/",
        "systemctl daemon-reload",
        "systemctl enable --now tentbox.service tentbox-backup.timer",
        f"install -b -m 644 {folder}/Caddyfile /etc/caddy/Caddyfile",
        "systemctl reload caddy",
    ):
        say(f"  {command}", BOLD)
    say(f"\nThe API will be at https://{server.api_host}, and its key is in {home.config}.")
    if server.dns:
        say(f"Caddy needs the module of your DNS provider, and a token in {DNS_TOKEN}.", YELLOW)
    elif not server.certificate:
        say(
            "Caddy will sign its own certificate, which no browser trusts. For the internet, see"
            " --dns and --certificate.",
            YELLOW,
        )
    if os.geteuid() == 0:
        say("The service will run as root. Run `init` as another user to have it be them.", YELLOW)
