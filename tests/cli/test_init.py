"""What `init` writes. tests/e2e/test_door_https.py runs its Caddyfile."""

import configparser
import os
import shlex
import socket
import stat

import httpx
import pytest

from orchestrator.base.config_file import load_config
from orchestrator.base.home import Home
from tests.support.forks import TENTBOX
from tests.support.orchestrator import PATIENCE, Orchestrator, run_tentbox, write_files


def init(home, *arguments, domain="example-apps.net", **options):
    return run_tentbox("init", "--domain", domain, "--home", home, *arguments, **options)


def service(home, name="tentbox.service"):
    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read_string((home / "_deploy" / name).read_text())
    return unit["Service"]


def test_the_configuration_is_a_private_servers_with_a_key_of_its_own(tmp_path):
    keys = set()
    for home in (tmp_path / "one", tmp_path / "other"):
        ran, config = init(home), load_config(Home(home))
        keys.add(key := config.api.keys["product"].read_key())
        assert key not in ran.stdout + ran.stderr
        assert [path.name for path in home.rglob("*.*") if key in path.read_text()] == [
            "tentbox.toml"
        ]
    assert len(keys) == 2
    assert stat.S_IMODE((home / "tentbox.toml").stat().st_mode) == 0o600
    assert config.door.address == "https://{id}.example-apps.net"
    assert not config.door.previews_are_open
    assert config.door.console_is_apart
    assert config.api.answers_to("tentbox--api.example-apps.net")
    assert not config.door.answers_to("tentbox--api.example-apps.net")
    assert "systemctl enable --now tentbox.service" in ran.stdout
    assert "no browser trusts" in ran.stdout


def test_an_orchestrator_on_it_tells_systemd_once_it_answers_and_takes_the_key(tmp_path):
    init(home := tmp_path / "home", check=True)
    written = (home / "tentbox.toml").read_text().replace(":8401", ":0")
    key = load_config(Home(home)).api.keys["product"].read_key()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{(name := os.urandom(8).hex())}")
        systemd.settimeout(PATIENCE)
        config, env = f'{written}[boxes]\nruntime = "none"', {"NOTIFY_SOCKET": f"@{name}"}
        with Orchestrator(home, config=config, env=env) as served:
            assert systemd.recv(100) == b"READY=1"
            url = served.api("GET", "/status").json()["value"]["api"] + "/v1/workspaces"
            headers = {"authorization": f"Bearer {key}"}
            assert httpx.get(url, headers=headers, trust_env=False).json()["value"] == []


def test_the_units_name_this_program_this_home_and_this_daemon(tmp_path):
    home, env = tmp_path / "100% my home", {**os.environ, "DOCKER_HOST": "unix:///run/a.sock"}
    init(home, env=env, check=True)
    escaped = str(home).replace("%", "%%")
    assert shlex.split(service(home)["ExecStart"]) == [TENTBOX, "serve", "--home", escaped]
    assert shlex.split(service(home, "tentbox-backup.service")["ExecStart"])[-1] == escaped
    lines = (home / "_deploy/tentbox.service").read_text().splitlines()
    assert {f'ReadWritePaths="{escaped}"', "Environment=DOCKER_HOST=unix:///run/a.sock"} < set(
        lines
    )


@pytest.mark.parametrize(
    ("arguments", "tls"),
    [
        (["--dns", "Cloudflare"], "tls {\n\t\tdns cloudflare {env.DNS_API_TOKEN}\n\t}"),
        (["--certificate", "/a b.crt", "--certificate-key", "/a.key"], 'tls "/a b.crt" /a.key\n'),
    ],
)
def test_the_certificate_comes_from_where_the_operator_says(tmp_path, arguments, tls):
    assert "no browser trusts" not in init(tmp_path, *arguments, check=True).stdout
    assert tls in (tmp_path / "_deploy/Caddyfile").read_text()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" HTTPS://Example-Apps.NET/ ", "example-apps.net"),
        ("*.apps.example.net.", "apps.example.net"),
        ("bücher.example", "xn--bcher-kva.example"),
    ],
)
def test_a_domain_is_read_as_people_paste_it(tmp_path, typed, meant):
    assert init(tmp_path, "--json", domain=typed).json["value"]["api"].endswith(f"--api.{meant}")


@pytest.mark.parametrize(
    "arguments",
    [
        *(["--domain", one] for one in ("", "apps", "10.0.0.1", "a.net:443", "a.net/x", "a_b.net")),
        *(["--domain", one] for one in ('a.net"\nx', "a.net {", "a." * 110 + "net")),
        ["--dns", "cloudflare }"],
        ["--certificate", "/a.crt"],
        ["--certificate", "/a\n.crt", "--certificate-key", "/a.key"],
        ["--api-port", "8400"],
    ],
    ids=lambda arguments: " ".join(arguments)[:30],
)
def test_bad_input_writes_nothing(tmp_path, arguments):
    assert init(tmp_path / "home", "--json", *arguments).json["error"]["code"] == "T0002"
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("there", ["tentbox.toml", "Tentbox.TOML", "_deploy/Caddyfile"])
def test_nothing_is_overwritten(tmp_path, there):
    write_files(tmp_path, {there: "mine"})
    error = init(tmp_path, "--json").json["error"]
    assert (error["code"], there in error["message"]) == ("T0005", True)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
