import traceback

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import Code, TentError
from orchestrator.base.database import open_database
from orchestrator.base.shapes.workspaces import SecretInfo
from orchestrator.engine.outside.secret import Binding
from orchestrator.engine.outside.urls import Url
from orchestrator.workspaces.parts.secrets import MAX_SECRETS, MAX_VALUE, Secrets
from orchestrator.workspaces.records import Record, Records

VALUE = "sk_test_4eC39HqLyjWDarjtT1zdp7dc"


@pytest.fixture
async def records(tmp_path):
    async with open_database(tmp_path / "db") as database:
        records = Records(database)
        for id in ("shop", "blog"):
            await records.add(Record(id, None, ""))
        yield records


@pytest.fixture
def secrets(records):
    return Secrets("shop", records)


async def refusal(attempt):
    with pytest.raises(TentError) as caught:
        await attempt
    assert VALUE not in "".join(traceback.format_exception(caught.value)) + caught.value.fix
    return caught.value


async def test_each_side_of_each_workspace_has_its_own(records, secrets):
    await secrets.set("test", "KEY", VALUE, None)
    await secrets.set("live", "KEY", "another", "api.test")
    assert (await secrets.of("test"))["KEY"].value == VALUE
    assert (await secrets.of("live"))["KEY"].value == "another"
    assert await Secrets("blog", records).of("test") == {}
    assert VALUE not in repr([await secrets.of("test"), await secrets.listed("test"), secrets])
    await secrets.remove("test", ["KEY"])
    assert await secrets.listed("test") == []
    assert await secrets.listed("live") == [SecretInfo("KEY", "api.test")]


async def test_a_new_value_keeps_the_host_until_another_is_named_or_it_is_removed(secrets):
    for host, shown in (("a.test", "a.test"), (None, "a.test"), ("b.test", "b.test")):
        await secrets.set("test", "KEY", f"for {host}", host)
        assert await secrets.listed("test") == [SecretInfo("KEY", shown)]
        assert (await secrets.of("test"))["KEY"].value == f"for {host}"
    await secrets.remove("test", ["KEY"])
    await secrets.set("test", "KEY", VALUE, None)
    assert await secrets.listed("test") == [SecretInfo("KEY", None)]


@pytest.mark.parametrize("how", ["removed", "replaced", "with its workspace"])
@pytest.mark.parametrize("value", [VALUE, VALUE * 200], ids=["short", "over a page"])
async def test_a_value_that_is_gone_is_in_no_file(tmp_path, records, secrets, how, value):
    def is_on_disk():
        return any(VALUE.encode() in file.read_bytes() for file in tmp_path.iterdir())

    await secrets.set("live", "KEY", value, None)
    await records.set_title("shop", "so that the log is not empty")
    await secrets.set("live", "OTHER", "stays", None)
    assert is_on_disk()
    if how == "removed":
        await secrets.remove("live", ["KEY"])
    elif how == "replaced":
        await secrets.set("live", "KEY", "a new one", None)
    else:
        await records.delete("shop")
    assert not is_on_disk()


async def test_a_new_workspace_inherits_nothing_from_one_of_its_name(records, secrets):
    await secrets.set("test", "KEY", VALUE, None)
    await records.delete("shop")
    assert (await refusal(secrets.set("test", "LATE", VALUE, None))).code is Code.NOT_FOUND
    await records.add(Record("shop", None, ""))
    assert await secrets.listed("test") == []


async def test_what_a_file_puts_around_a_value_is_dropped(secrets):
    await secrets.set("test", "KEY", f"\ufeff {VALUE}\r\n", None)
    assert (await secrets.of("test"))["KEY"].value == VALUE


async def test_bad_input_is_refused_without_quoting_what_may_be_a_value(secrets):
    await secrets.set("test", "KEY", VALUE, None)
    for name, value, host, told in [
        (f"KEY={VALUE}", "value", None, "not a name"),
        (f"1{VALUE}", "value", None, "not a name"),
        ("KEY\n", VALUE, None, "not a name"),
        ("K" * 129, VALUE, None, "not a name"),
        ("KEY", f"{VALUE}\r\nX-More: 1", None, "a line break"),
        ("KEY", f"{VALUE}\u200b", None, "not printable ASCII"),
        ("KEY", f"{VALUE}\0", None, "not printable ASCII"),
        ("KEY", "\n", None, "is empty"),
        ("KEY", "abc", None, "fewer than 4"),
        ("KEY", VALUE.encode(), None, "not a text"),
        ("KEY", VALUE + "x" * MAX_VALUE, None, "over 8 KB"),
        ("KEY", "value", f"https://me:{VALUE}@api.test", "no user name or password"),
        ("KEY", "value", f"https://api.test/v1?key={VALUE}", "no path"),
        ("KEY", "value", "*.api.test", "one host"),
        ("KEY", "value", "a.test, b.test", "one host"),
        ("KEY", "value", "ftp://api.test", "https://"),
        ("KEY", "value", "api.test:0", "a port from 1"),
        ("KEY", "value", "api.test:", "a port from 1"),
        ("KEY", "value", "", "a name or an address"),
    ]:
        assert told in (await refusal(secrets.set("test", name, value, host))).message
    assert "no secret OTHER" in (await refusal(secrets.remove("test", ["KEY", "OTHER"]))).message
    assert "value of one" in (await refusal(secrets.remove("test", [VALUE]))).message
    assert "one text" in (await refusal(secrets.remove("test", "KEY"))).message
    assert [(one.value, one.binding) for one in (await secrets.of("test")).values()] == [
        (VALUE, None)
    ]


async def test_a_full_side_takes_no_more_but_may_change_one(secrets):
    for number in range(MAX_SECRETS):
        await secrets.set("test", f"KEY_{number}", VALUE, None)
    assert (await refusal(secrets.set("test", "MORE", VALUE, None))).code is Code.TOO_LARGE
    await secrets.set("test", "KEY_0", "changed", None)
    await secrets.set("live", "MORE", VALUE, None)
    assert len(await secrets.listed("test")) == MAX_SECRETS


@pytest.mark.parametrize(
    ("typed", "shown", "gets_it", "does_not"),
    [
        ("API.Test.", "api.test", "https://API.test.:443/v1", "http://api.test"),
        ("https://api.test/", "api.test", "https://api.test", "https://api.test:8443"),
        ("api.test:443", "api.test", "https://api.test", "https://eu.api.test"),
        ("api.test:8443", "api.test:8443", "https://api.test:8443", "http://api.test:8443"),
        ("http://api.test", "http://api.test", "http://api.test:80", "http://api.test:81"),
        ("bücher.test", "xn--bcher-kva.test", "https://xn--bcher-kva.test", "https://bucher.test"),
        ("localhost", "localhost", "http://localhost:3000", "http://127.0.0.1:3000"),
        ("127.0.0.1:81", "127.0.0.1:81", "http://127.0.0.1:81", "http://127.0.0.1:82"),
        ("https://localhost", "https://localhost", "https://localhost", "http://localhost:443"),
        ("::1", "[::1]", "http://[::1]:81", "http://[::2]:81"),
        ("[FD00::7]:81", "[fd00::7]:81", "https://[fd00::7]:81", "http://[fd00::7]:81"),
    ],
)
def test_a_host_means_one_origin_unless_it_is_this_machine(typed, shown, gets_it, does_not):
    binding = Binding.parse(typed)
    assert str(binding) == shown
    assert binding.admits(Url.parse(gets_it).origin)
    assert not binding.admits(Url.parse(does_not).origin)


PIECES = ["http://", "https://", "a", "B.", "localhost", "127.0.0.1", ":", "80", "443", "[", "]"]


@given(st.lists(st.sampled_from([*PIECES, "::1", "/", "é", "0x7f", " "]), max_size=5).map("".join))
def test_any_host_is_refused_in_plain_words_or_read_back_as_it_was_stored(text):
    try:
        binding = Binding.parse(text)
    except ValueError as error:
        assert str(error).startswith("should ")  # noqa: PT017
    else:
        assert Binding.parse(str(binding)) == binding
