"""The entries of an allow-list, and the one spelling of a host. `docs/network.md` has the forms."""

import contextlib
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import idna

Address = IPv4Address | IPv6Address
Range = IPv4Network | IPv6Network

MAX_ENTRY = 300
MAX_NAME = 253
WEB_PORTS = (80, 443)
"""What an entry without a port allows."""
ALL_PORTS = range(1, 65536)

PRESETS = {
    "@web": (
        # Fonts and icons
        *("fonts.googleapis.com", "fonts.gstatic.com", "fonts.bunny.net", "rsms.me"),
        *("use.typekit.net", "p.typekit.net", "api.fontshare.com", "cdn.fontshare.com"),
        *("use.fontawesome.com", "kit.fontawesome.com", "ka-f.fontawesome.com"),
        "api.iconify.design",
        # Images
        *("images.unsplash.com", "plus.unsplash.com", "images.pexels.com", "cdn.pixabay.com"),
        *("picsum.photos", "fastly.picsum.photos", "placehold.co", "upload.wikimedia.org"),
        *("i.pravatar.cc", "api.dicebear.com", "www.gravatar.com", "avatars.githubusercontent.com"),
        # Scripts and styles
        *("cdn.jsdelivr.net", "unpkg.com", "cdnjs.cloudflare.com", "esm.sh", "ga.jspm.io"),
        *("cdn.skypack.dev", "cdn.tailwindcss.com", "code.jquery.com", "ajax.googleapis.com"),
        *("maxcdn.bootstrapcdn.com", "stackpath.bootstrapcdn.com"),
    )
}

_SCHEMES = {"http": "80", "ws": "80", "https": "443", "wss": "443"}
_LABEL = re.compile(r"[a-z0-9_*-]{1,63}")
# Browsers and resolvers read a name that ends so as an IPv4 address.
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")
_A_HOST = 'should be a host, such as "api.example.com", "*.example.com" or "10.0.0.0/8:5432"'


@dataclass(frozen=True, slots=True)
class Entry:
    hosts: str | Range
    """A name, which may be a glob, or addresses."""
    ports: Sequence[int]

    def __str__(self) -> str:
        port = {WEB_PORTS: "", ALL_PORTS: ":*"}.get(self.ports, f":{self.ports[0]}")
        if isinstance(self.hosts, str) or self.hosts.num_addresses > 1:
            return f"{self.hosts}{port}"
        return f"{bracketed(self.hosts.network_address)}{port}"


def checked_entry(text: str) -> str:
    """As it is kept. Raises ValueError, whose text reads on from the entry: "should be …"."""
    entries, word = parse_entry(text), _trimmed(text)
    return word if word in PRESETS else str(entries[0])


def parse_entry(text: str) -> list[Entry]:
    """Several for a preset. Raises like `checked_entry`."""
    if len(text) > MAX_ENTRY:
        raise ValueError(f"should have at most {MAX_ENTRY} characters")
    word = _trimmed(text)
    if word.startswith("@"):
        if word not in PRESETS:
            raise ValueError(f"should be a preset that exists: {', '.join(PRESETS)}")
        return [Entry(name, WEB_PORTS) for name in PRESETS[word]]
    if re.search(r"[\s,;]", word):
        raise ValueError("should be one host: give each an entry of its own")
    hosts, port = _split_url(word) if "://" in word else _split_port(word)
    return [Entry(_hosts(hosts), _ports(port))]


def parse_host(text: str) -> str | Address:
    """What a caller asks for, however it spells that. Raises ValueError."""
    if ":" in text:
        return plain_address(_unzoned(text.removeprefix("[").removesuffix("]")))
    if "*" in (name := _name(text)):
        raise ValueError(_A_HOST)
    if not _NUMBER.fullmatch(name.rpartition(".")[2]):
        return name
    try:
        return IPv4Address(socket.inet_aton(name))
    except OSError:
        raise ValueError(_A_HOST) from None


def plain_address(text: str) -> Address:
    """An IPv4 address in IPv6's clothes is that IPv4 address."""
    address = ip_address(text)
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


def is_loopback(host: str | Address) -> bool:
    return host == "localhost" if isinstance(host, str) else host.is_loopback


def bracketed(host: str | Address) -> str:
    return f"[{host}]" if isinstance(host, IPv6Address) else str(host)


def _trimmed(text: str) -> str:
    return text.removeprefix("\ufeff").strip().lower()


def _split_url(url: str) -> tuple[str, str | None]:
    scheme, _, rest = url.partition("://")
    if scheme not in _SCHEMES:
        raise ValueError('should be a host and a port with no scheme, as in "db.example.com:5432"')
    if re.search(r"[/?#]", rest := rest.removesuffix("/")):
        raise ValueError("should have no path: a host is allowed as a whole")
    host, port = _split_port(rest)
    return host, _SCHEMES[scheme] if port is None else port


def _split_port(word: str) -> tuple[str, str | None]:
    if re.search(r"/(?![0-9]{1,3}(\]|:|$))|[?#]", word):
        raise ValueError("should have no path: a host is allowed as a whole")
    if "@" in word:
        raise ValueError("should have no user name or password")
    if found := re.fullmatch(r"\[(.*:.*)\](/[0-9]+)?(?::(.*))?", word):
        return found[1] + (found[2] or ""), found[3]
    hosts, colon, port = word.rpartition(":")
    is_bare_ipv6 = ":" in hosts and "/" not in hosts
    return (hosts, port) if colon and not is_bare_ipv6 else (word, None)


def _ports(port: str | None) -> Sequence[int]:
    if port is None:
        return WEB_PORTS
    if port == "*":
        return ALL_PORTS
    if not re.fullmatch(r"[0-9]{1,5}", port) or int(port) not in ALL_PORTS:
        raise ValueError('should have a port from 1 to 65535, or "*" for all')
    return (int(port),)


def _hosts(text: str) -> str | Range:
    if ":" in text or "/" in text:
        return _range(text)
    name = _name(text)
    if _NUMBER.fullmatch(name.rpartition(".")[2]) or re.fullmatch(r"[0-9]+(\.[0-9*]+)+", name):
        return _range(name)
    if any(label.count("*") > 1 for label in name.split(".")):
        raise ValueError('should have at most one "*" between two dots')
    return name


def _range(text: str) -> Range:
    try:
        addresses = ip_network(_unzoned(text), strict=False)
    except ValueError:
        raise ValueError(
            'should be a host with no path, an address in full, as in "10.0.0.1" or "[fd00::1]",'
            ' or a range, as in "10.0.0.0/8"'
        ) from None
    if addresses.network_address != ip_address(text.partition("/")[0]):
        raise ValueError(f'should be one address, or start where its range does: "{addresses}"')
    if (first := plain_address(str(addresses.network_address))).version != addresses.version:
        addresses = ip_network((first, addresses.prefixlen - 96))
    if addresses.num_addresses == 1 and first.is_unspecified:
        raise ValueError('should be an address that can be called, such as "127.0.0.1"')
    return addresses


def _unzoned(text: str) -> str:
    if "%" in text:
        raise ValueError(_A_HOST)
    return text


def _name(text: str) -> str:
    """In lower-case ASCII, with no final dot."""
    if len(text) > MAX_ENTRY:  # Punycode takes quadratic time.
        raise ValueError(_A_HOST)
    with contextlib.suppress(UnicodeError):
        mapped = text.lower() if text.isascii() else idna.uts46_remap(text, std3_rules=False)
        labels = [
            label if label.isascii() else idna.alabel(label).decode()
            for label in mapped.removesuffix(".").split(".")
        ]
        if all(map(_LABEL.fullmatch, labels)) and len(name := ".".join(labels)) <= MAX_NAME:
            return name
    raise ValueError(_A_HOST)
