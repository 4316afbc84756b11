"""The entries and the rule for addresses, as pure functions: nothing here connects or resolves."""

import contextlib
import itertools
import re
from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.base.home import shipped
from orchestrator.base.hosts import PRESETS, checked_entry, parse_host
from orchestrator.boxes.network.rule import Destination, allow_list

PUBLIC, PUBLIC_6 = "93.184.216.34", "2606:2800:220:1::1"
WIDEST = ("*", "*:*", "*.example.com:*", "0.0.0.0/0:*", "::/0:*", "@web")


def allows(entries, host, address=None, port=443, own=()):
    asked = Destination(parse_host(host), port)
    rule = allow_list(tuple(map(checked_entry, entries)))
    return rule.allows(asked, ip_address(address or asked.host), [*map(ip_address, own)])


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("\ufeff API.Example.COM. \r\n", "api.example.com"),
        ("*.Bücher.example:8443", "*.xn--bcher-kva.example:8443"),
        ("straße.example", "xn--strae-oqa.example"),
        ("my_service:*", "my_service:*"),
        ("HTTPS://api.example.com/", "api.example.com:443"),
        ("ws://localhost:3000", "localhost:3000"),
        ("http://[::1]", "[::1]:80"),
        ("FD00:0::7", "[fd00::7]"),
        ("[fd00::]/8:5432", "fd00::/8:5432"),
        ("[::ffff:10.0.0.1]:81", "10.0.0.1:81"),
        ("10.0.0.1/32", "10.0.0.1"),
        ("@Web", "@web"),
    ],
)
def test_an_entry_is_kept_in_one_spelling(typed, kept):
    assert checked_entry(typed) == kept


@pytest.mark.parametrize(
    ("cause", "typed"),
    [
        ("should be a host", ["", ".", "a..b", "a!b", "x" * 64, ":80", "\ud800", "fe80::1%eth0"]),
        ("no path", ["https://example.com/v1", "example.com/v1", "example.com?a", "a.b:1/c"]),
        ("no user name", ["https://ada:secret@example.com", "ada@example.com"]),
        ("no scheme", ["postgres://db.example.com"]),
        ("a port from 1", ["a.b:0", "a.b:65536", "a.b:", "a.b:http", "a.b:٨٠"]),
        ("an address in full", ["127.1", "0x7f.0.0.1", "010.0.0.1", "2130706433", "192.168.*"]),
        ('"10.0.0.0/8"', ["10.0.0.1/8", "10.0.0.0/33"]),
        ("can be called", ["0.0.0.0:80", "[::]"]),
        ("one host", ["a.com, b.com", "a.com b.com"]),
        ('one "*"', ["**.example.com"]),
        ("@web", ["@npm"]),
        ("at most 300", ["a." * 200]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_entry_gets_its_cause(cause, typed):
    for one in typed:
        with pytest.raises(ValueError, match=re.escape(cause)):
            checked_entry(one)


PIECES = [*"aZ*.:/[]@-%0 ß。", "10.0.0.0", "::", "ffff:", "fd00", "/8", "/104", "80", "https://"]
texts = st.text() | st.lists(st.sampled_from(PIECES), max_size=7).map("".join)


@given(texts)
def test_any_text_is_refused_with_a_cause_or_kept_in_a_form_that_reads_back(text):
    with contextlib.suppress(ValueError):
        host = parse_host(text)
        assert str(host).isascii()
    try:
        kept = checked_entry(text)
    except ValueError as error:
        refusal = str(error)
    else:
        refusal = None
        assert kept.isascii()
        assert checked_entry(kept) == kept
    assert refusal is None or refusal.startswith("should ")


def labels(alphabet):
    return st.lists(st.sampled_from(alphabet), min_size=1, max_size=4)


@given(labels(["a", "b", "*", "a*", "*b", "a*a"]), labels(["a", "b", "ab", "aa", "aba"]))
def test_a_glob_matches_label_by_label(glob, name):
    def fits(pattern, label):
        before, star, after = pattern.partition("*")
        is_long_enough = len(label) >= len(before + after) if star else label == pattern
        return is_long_enough and label.startswith(before) and label.endswith(after)

    is_deep_enough = len(name) == len(glob) or (glob[0] == "*" and len(name) > len(glob))
    expected = is_deep_enough and all(map(fits, glob[::-1], name[::-1]))
    assert allows([".".join(glob)], ".".join(name).upper() + ".", PUBLIC) == expected


def test_a_name_matches_as_a_whole():
    for name in ("example.com", "badexample.com", "a.example.com.evil.test", "a.example-com"):
        assert not allows(["*.example.com", "www.example.com"], name, PUBLIC)
    assert allows(["xn--bcher-kva.example"], "BÜCHER.example", PUBLIC)
    assert not allows(["example.com"], PUBLIC)
    assert not allows([PUBLIC], "example.com", PUBLIC)
    assert not allows([], "example.com", PUBLIC)


@pytest.mark.parametrize(
    ("entry", "ports"), [("a.b", [80, 443]), ("a.b:22", [22]), ("a.b:*", [22, 80, 443, 8080])]
)
def test_an_entry_without_a_port_allows_only_the_webs(entry, ports):
    assert [port for port in (22, 80, 443, 8080) if allows([entry], "a.b", PUBLIC, port)] == ports


def disguises(address):
    packed = address.packed
    return [
        address,
        IPv6Address(bytes(10) + b"\xff\xff" + packed),
        IPv6Address(ip_address("64:ff9b::").packed[:12] + packed),
        IPv6Address(ip_address("64:ff9b:1::").packed[:12] + packed),
        IPv6Address(bytes(12) + packed),
        IPv6Address(b"\x20\x02" + packed + bytes(10)),
    ]


PRIVATE = [
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
    *("172.16.0.0/12", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3"),
]


@given(st.one_of(st.ip_addresses(network=one) for one in PRIVATE))
def test_no_glob_or_wide_range_lists_a_private_address_in_any_disguise(address):
    for one in disguises(address):
        assert not allows(WIDEST, "api.example.com", one)
        assert not allows(WIDEST, str(one))
    first, rest = divmod(int(address), 2**24)
    for spelled in (int(address), hex(int(address)), f"0{first:o}.{rest}", f"{address}."):
        assert parse_host(str(spelled)) == address


@given(st.ip_addresses())
def test_what_a_glob_allows_is_global_to_python_too(address):
    if allows(WIDEST, "api.example.com", address):
        assert address.is_global or parse_host(str(address)).is_global


@pytest.mark.parametrize("address", [PUBLIC, PUBLIC_6, f"64:ff9b::{PUBLIC}"])
def test_a_public_address_needs_no_entry_of_its_own(address):
    assert allows(["api.example.com"], "api.example.com", address)
    assert allows(["*"], address)


@pytest.mark.parametrize(
    ("address", "listing", "too_wide"),
    [
        ("10.1.2.3", "10.0.0.0/8", "8.0.0.0/6"),
        ("127.0.0.1", "localhost", "*"),
        ("::1", "localhost", "::/3"),
        ("fd00::7", "fd00::/8", "8000::/1"),
        ("169.254.1.1", "169.254.0.0/16", "169.0.0.0/8"),
        ("169.254.169.254", "169.254.169.254", "169.254.0.0/16"),
        ("fd00:ec2::254", "fd00:ec2::254", "fd00::/8"),
        ("168.63.129.16", "168.63.129.16", "168.63.0.0/16"),
        (PUBLIC, PUBLIC, "93.184.216.0/24"),
    ],
)
def test_a_private_address_or_our_own_needs_listing_as_such(address, listing, too_wide):
    for host in ("db.internal", address):
        assert allows(["db.internal", listing], host, address, own=[PUBLIC])
        assert not allows(["db.internal", too_wide], host, address, own=[PUBLIC])
        assert not allows(["db.internal:81", listing], host, address, 81, own=[PUBLIC])
    assert not allows([listing], "db.internal", address)


def test_what_is_no_one_host_is_never_called():
    for address in ("0.0.0.0", "::", "::ffff:0.0.0.0", "224.0.0.1", "ff02::1"):
        assert not allows(["0.0.0.0/8", "::/8", "224.0.0.1", "ff02::1"], address)


def test_the_docs_list_the_preset_and_it_holds_no_registry():
    listed = (shipped() / "docs/network.md").read_text().partition("## The `@web` preset")[2]
    assert tuple(re.findall("`(.*?)`", listed)) == PRESETS["@web"]
    assert allows(["@web"], "fonts.gstatic.com", PUBLIC)
    for word, host in itertools.product(("*", "npm", "registry"), PRESETS["@web"]):
        assert word not in host
