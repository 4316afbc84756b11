"""Which hosts an allow-list allows. No I/O."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, ip_address, ip_network

from orchestrator.base.hosts import Address, Entry, Range, bracketed, parse_entry

LOCALHOST = "localhost"
LOOPBACK = (ip_address("127.0.0.1"), ip_address("::1"))

# Our own table, since what Python's `is_global` says depends on its patch release.
_NOT_PUBLIC = tuple(
    map(
        ip_network,
        (
            *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
            *("172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16"),
            *("198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/4", "240.0.0.0/4"),
            # All of IPv6 but 2000::/3, and the parts of that which a wider range must not bring in
            *("::/3", "4000::/2", "8000::/1", "::1/128", "fc00::/7", "fe80::/10"),
            # Teredo and its neighbours, documentation, and 6to4
            *("2001::/23", "2001:db8::/32", "3fff::/20", "2002::/16"),
            # Where clouds hand out their machines' credentials
            *("169.254.169.254/32", "169.254.170.2/32", "169.254.170.23/32", "168.63.129.16/32"),
            *("100.100.100.200/32", "fd00:ec2::254/128", "fd00:ec2::23/128", "fd20:ce::254/128"),
        ),
    )
)
_NAT64 = ip_network("64:ff9b::/96")


@dataclass(frozen=True, slots=True)
class Destination:
    host: str | Address
    port: int

    def __str__(self) -> str:
        return f"{bracketed(self.host)}:{self.port}"


class AllowList:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._names: list[tuple[re.Pattern[str], Entry]] = []
        self._ranges: list[tuple[Range, Entry]] = []
        for entry in entries:
            if not isinstance(entry.hosts, str):
                self._ranges.append((entry.hosts, entry))
            elif entry.hosts == LOCALHOST:
                self._ranges += [(ip_network(address), entry) for address in LOOPBACK]
            else:
                self._names.append((_pattern(entry.hosts), entry))
                if entry.hosts == "*":
                    self._ranges += [(ip_network(every), entry) for every in ("0.0.0.0/0", "::/0")]

    def names(self, asked: Destination) -> bool:
        """Whether an entry covers the host as it was asked for. Only then may it be resolved."""
        if asked.host == LOCALHOST:
            return any(self._ranges_with(address, asked.port) for address in LOOPBACK)
        if not isinstance(asked.host, str):
            return bool(self._ranges_with(_final(asked.host), asked.port))
        name = asked.host
        return any(
            asked.port in entry.ports and pattern.fullmatch(name) for pattern, entry in self._names
        )

    def allows(self, asked: Destination, address: Address, own: Collection[Address] = ()) -> bool:
        """Whether `address` may be called for `asked`. `own` are this machine's addresses."""
        address = _final(address)
        if not self.names(asked) or address.is_unspecified or address.is_multicast:
            return False
        fences = _fences_around(address, own)
        return not fences or any(
            all(listed.prefixlen >= fence.prefixlen for fence in fences)
            for listed in self._ranges_with(address, asked.port)
        )

    def _ranges_with(self, address: Address, port: int) -> list[Range]:
        return [one for one, entry in self._ranges if address in one and port in entry.ports]


@lru_cache(maxsize=256)
def allow_list(entries: tuple[str, ...]) -> AllowList:
    return AllowList(entry for text in entries for entry in parse_entry(text))


def is_public(address: Address, own: Collection[Address] = ()) -> bool:
    return not _fences_around(_final(address), own)


def _fences_around(address: Address, own: Collection[Address]) -> list[Range]:
    """An entry lists an address "as such" only if it reaches beyond none of these."""
    fences = [one for one in _NOT_PUBLIC if address in one]
    # A firewall guards this machine's public address from the outside only.
    return fences or ([ip_network(address)] if address in own else [])


def _final(address: Address) -> Address:
    """Where a connection ends up: with DNS64, every IPv4 host has an IPv6 address too."""
    if isinstance(address, IPv4Address):
        return address
    return IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address


def _pattern(glob: str) -> re.Pattern[str]:
    """A first label that is just "*" stands for one or more. Any other stays within its label."""
    first, dot, rest = glob.partition(".")
    deep, flat = (".+", dot + rest) if first == "*" else ("", glob)
    # Atomic labels, so that a box's choice of name cannot make this backtrack for long.
    labels = (
        f"(?>{re.escape(label).replace(re.escape('*'), '[^.]*')}(?![^.]))" if label else ""
        for label in flat.split(".")
    )
    return re.compile(deep + r"\.".join(labels))
