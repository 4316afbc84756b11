"""Every setting, with its default. `config_file` reads them."""

import os
import re
from collections.abc import Mapping
from ipaddress import IPv4Network, IPv6Network, ip_network
from itertools import permutations
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    SecretStr,
    StrictBool,
    StrictFloat,
    StrictInt,
    model_validator,
)

from orchestrator.base.config_api import ApiConfig
from orchestrator.base.config_kubernetes import KubernetesConfig
from orchestrator.base.config_quotas import QuotasConfig
from orchestrator.base.config_targets import TargetConfig
from orchestrator.base.config_types import (
    ANY_CASE,
    Amount,
    Count,
    Duration,
    Listen,
    ListenAddress,
    LocalPath,
    Name,
    Size,
    Slots,
    Table,
    TableName,
    Variable,
    at_least,
)
from orchestrator.base.hosts import checked_entry, is_loopback, parse_host
from orchestrator.base.mail_addresses import MailAddress
from orchestrator.base.names import ID_PATTERN
from orchestrator.base.quantities import GB, MB, format_size


def _network(value: object) -> IPv4Network | IPv6Network:
    try:
        return ip_network(str(value), strict=False)
    except ValueError:
        raise ValueError('should be an IP address or a range, such as "10.0.0.0/8"') from None


def _origin(value: str) -> str:
    origin = value.strip().lower().rstrip("/")
    if not re.fullmatch(r"https?://([a-z0-9.*-]|\{id\})+(:(\d+|\*|\{port\}))?", origin):
        raise ValueError('should be a scheme and a host with no path, as in "https://example.com"')
    return origin


def _origin_with_id(value: str) -> str:
    origin = _origin(value)
    if origin.count("{id}") != 1 or "*" in origin:
        raise ValueError('should hold {id} once, as in "https://{id}.example.com"')
    return origin


def _registry(value: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#]+(/[^\s?#]*)?", value.strip(), re.IGNORECASE):
        raise ValueError('should be an address, such as "https://npm.example.com/"')
    return value.strip()


def _model_server(value: str) -> str:
    url = value.strip().rstrip("/")
    shape = re.fullmatch(r"https?://([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?(/[!-~]*)?", url, re.I)
    if not shape or int(shape[2] or 0) > 65535 or "?" in url or "#" in url:
        raise ValueError(
            'should be an address with no password or query, such as "http://127.0.0.1:8080/v1"'
        )
    return url


def _mail_server(value: str) -> str:
    try:
        return str(parse_host(value.strip()))
    except ValueError:
        raise ValueError('should be a host with no port, such as "smtp.example.com"') from None


def host_of(origin: str) -> str:
    return origin.split(":")[1].removeprefix("//")


def host_pattern(origin: str) -> re.Pattern[str]:
    """Matches the host of an address setting, with the id as its one group."""
    return re.compile(f"({ID_PATTERN})".join(map(re.escape, host_of(origin).split("{id}"))))


Origin = Annotated[str, AfterValidator(_origin)]
OriginWithId = Annotated[str, AfterValidator(_origin_with_id)]
# Past this, a daemon starts each container more slowly than it would have by turns.
_DEFAULT_SLOTS = max(4, os.cpu_count() or 1)


class DoorConfig(Table):
    listen: ListenAddress = Listen("127.0.0.1", 8400)
    address: OriginWithId = "http://{id}.localhost:{port}"
    live: OriginWithId = "http://{id}--live.localhost:{port}"
    playground: OriginWithId = "http://play.{id}.localhost:{port}"
    console: Origin = "http://tentbox--console.localhost:{port}"
    product_cookies: tuple[str, ...] = ("tent_*",)
    framed_by: tuple[Origin, ...] = ()
    front_proxies: tuple[Annotated[IPv4Network | IPv6Network, PlainValidator(_network)], ...] = ()
    open_previews: StrictBool = False
    session: Duration = 12 * 3600.0
    rate: Count = 2000
    open_requests: Slots = 3000
    connections: Slots = 10_000
    max_body: Size = 100 * MB
    access_log: StrictBool = True

    @property
    def previews_are_open(self) -> bool:
        return self.open_previews or (self.listen.is_loopback and not self.front_proxies)

    @property
    def console_is_apart(self) -> bool:
        """A workspace that had once had its host could have left a service worker there."""
        host, others = host_of(self.console), (self.address, self.live, self.playground)
        is_one_host = "*" not in self.console and "{id}" not in host
        return is_one_host and not any(host_pattern(other).fullmatch(host) for other in others)

    def answers_to(self, host: str) -> bool:
        origins = (self.address, self.live, self.playground, self.console)
        return any(host_pattern(origin).fullmatch(host) for origin in origins)

    @model_validator(mode="after")
    def _hosts_differ(self) -> Self:
        for one, other in permutations((self.address, self.live, self.playground), 2):
            if host_pattern(one).fullmatch(host_of(other).replace("{id}", "x")):
                raise ValueError(
                    f"should keep its addresses apart, but {other} can be read as {one}"
                    " with another id. No id holds a dot or two hyphens in a row"
                )
        return self


class NetworkConfig(Table):
    allow: tuple[Annotated[str, AfterValidator(checked_entry)], ...] = ()


class PackagesConfig(Table):
    install: StrictBool = True
    registry: Annotated[str, AfterValidator(_registry)] | None = Field(default=None, repr=False)
    token: SecretStr | None = None
    cache_size: Size = 20 * GB
    install_timeout: Duration = 300.0


class StoreConfig(Table):
    size: Size = GB


class SmtpConfig(Table):
    host: Annotated[str, AfterValidator(_mail_server)] | None = None
    port: Annotated[StrictInt, Field(ge=1, le=65535)] | None = None
    security: Annotated[Literal["starttls", "tls", "none"], ANY_CASE] = "starttls"
    user: str | None = Field(default=None, repr=False)
    password: SecretStr | None = None
    password_env: Variable | None = Field(default=None, repr=False)
    sender: Annotated[MailAddress, PlainValidator(MailAddress.parse)] | None = None
    per_hour: Slots = 300

    @property
    def chosen_port(self) -> int:
        return self.port or {"starttls": 587, "tls": 465, "none": 25}[self.security]

    def read_password(self) -> str:
        if self.password_env:
            return os.environ.get(self.password_env, "")
        return self.password.get_secret_value() if self.password else ""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.host or not self.sender:
            if any(getattr(self, key) for key in ("host", "sender", "user", "password", "port")):
                raise ValueError("should have both a host and a sender")
            return self
        if self.password and self.password_env:
            raise ValueError("should have a password or a password_env, and not both")
        if bool(self.user) != bool(self.password or self.password_env):
            raise ValueError("should have both a user and a password or password_env, or neither")
        if self.user and self.security == "none" and not is_loopback(parse_host(self.host)):
            raise ValueError(
                'should have security = "starttls" or "tls", or its password would cross the'
                " network as plain text"
            )
        if self.port == 465 and self.security != "tls":
            raise ValueError('should have security = "tls" for port 465')
        return self


class BoxLimits(Table):
    memory: Annotated[Size, at_least(32 * MB)] = GB
    cpus: Annotated[StrictFloat, Field(ge=0.01, allow_inf_nan=False)] = 1.0
    pids: Annotated[StrictInt, Field(ge=16, le=1 << 22)] = 256
    disk: Size = 2 * GB
    files: Annotated[StrictInt, Field(ge=100)] = 200_000
    tmp: Size = 256 * MB
    open_files: Annotated[StrictInt, Field(ge=64, le=1 << 20)] = 4096


class BoxesConfig(BoxLimits):
    runtime: Annotated[Literal["docker", "kubernetes", "none"], ANY_CASE] = "docker"
    oci_runtime: str | None = None
    build_timeout: Duration = 120.0
    call_timeout: Duration = 30.0
    warm: Count = 1
    max_boxes: Annotated[StrictInt, Field(ge=3)] = 500
    total_memory: Size | None = None
    min_free_memory: Size | None = None
    min_free_disk: Size | None = None
    parallel_starts: Slots = _DEFAULT_SLOTS
    parallel_builds: Slots = _DEFAULT_SLOTS
    queue_timeout: Duration = 120.0
    build: BoxLimits = BoxLimits()
    room: BoxLimits = BoxLimits()
    browser: BoxLimits = BoxLimits()
    package: BoxLimits = BoxLimits()

    @model_validator(mode="after")
    def _an_eval_fits(self) -> Self:
        build, room, browser = (self.limits(kind).memory for kind in ("build", "room", "browser"))
        if self.total_memory and self.total_memory < (least := browser + max(build, room)):
            raise ValueError(
                f"should have a total_memory of at least {format_size(least)}, for a browser box"
                " and one other"
            )
        return self

    def limits(self, kind: str) -> BoxLimits:
        """What `[boxes.<kind>]` states, and for the rest what `[boxes]` does."""
        own: BoxLimits = getattr(self, kind)
        inherited = BoxLimits.model_fields.keys() - own.model_fields_set
        return own.model_copy(update={name: getattr(self, name) for name in inherited})


class MemoryConfig(Table):
    file: LocalPath
    table: Name = "messages"


class AgentConfig(Table):
    provider: Annotated[Literal["anthropic", "openai"], ANY_CASE]
    model: Name
    url: Annotated[str, AfterValidator(_model_server)] | None = None
    key_env: Variable | None = Field(default=None, repr=False)
    instructions: str = ""
    max_tokens: Slots = 16_000
    context_tokens: Annotated[StrictInt, Field(ge=4000)] = 128_000
    pictures: StrictBool = True
    timeout: Duration = 600.0
    retries: Annotated[StrictInt, Field(ge=0, le=100)] = 6
    budget: Mapping[Name, Amount] = {}
    memory: MemoryConfig | None = None


class Config(Table):
    pause_after: Duration = 30.0
    sleep_after: Duration = 600.0
    drain_timeout: Duration = 20.0
    log_format: Annotated[Literal["text", "json"], ANY_CASE] = "text"
    turns_kept: Count = 20
    points_kept: Slots = 1000
    releases_kept: Slots = 10
    turn_timeout: Duration = 3600.0
    trusted: tuple[str, ...] = ()
    mail: StrictBool = False
    lazy: StrictBool = True
    door: DoorConfig = DoorConfig()
    api: ApiConfig = ApiConfig()
    quotas: QuotasConfig = QuotasConfig()
    templates: Mapping[TableName, LocalPath] = {}
    network: NetworkConfig = NetworkConfig()
    packages: PackagesConfig = PackagesConfig()
    store: StoreConfig = StoreConfig()
    smtp: SmtpConfig = SmtpConfig()
    boxes: BoxesConfig = BoxesConfig()
    kubernetes: KubernetesConfig = KubernetesConfig()
    agents: Mapping[TableName, AgentConfig] = {}
    targets: Mapping[TableName, TargetConfig] = {}

    def answers_to(self, host: str) -> bool:
        """Whether the name may lead to the door or the API, through a front proxy."""
        return self.door.answers_to(host) or self.api.answers_to(host)
