"""A target's settings, the archive that it is sent, and its answers."""

import io
import json
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import Code, TentError
from orchestrator.base.config_file import load_config
from orchestrator.base.home import Home
from orchestrator.base.text import printable
from orchestrator.builds.bundles import Bundles
from orchestrator.builds.packages.cache import read_ask
from orchestrator.evals.publish_limit import PublishLimit
from orchestrator.publishing.targets import archive
from orchestrator.publishing.targets.answers import read_published, read_refusal
from tests.support.orchestrator import tar_of
from tests.support.targets import release

KEY = "s3cret-" + "k" * 24
SERVED = release(server="export default {}")
WHOLE = tar_of(SERVED)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


def target_in(folder, lines):
    text = f"\ufeff[targets.far]\n{lines}\n".replace("\n", "\r\n")
    (folder / "tentbox.toml").write_text(text, newline="")
    return load_config(Home(folder)).targets["far"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (" HTTPS://API.Example.com/ ", "https://api.example.com"),
        ("https://example.com:8443/Tent/v1/", "https://example.com:8443/Tent"),
        ("https://bücher.example", "https://xn--bcher-kva.example"),
        ("http://LocalHost:8401/v1", "http://localhost:8401"),
        ("http://[::1]:8401", "http://[::1]:8401"),
    ],
)
def test_an_address_is_read_as_people_copy_it(tmp_path, monkeypatch, written, meant):
    monkeypatch.setenv("FAR_KEY", f"{KEY}\n")
    target = target_in(tmp_path, f'address = "{written}"\nkey_env = "FAR_KEY"')
    assert (target.address, target.read_key()) == (meant, KEY)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (f'address = "http://far.example"\nkey = "{KEY}"', "allow_plain_http = true"),
        (f'address = "http://localhost.far.example"\nkey = "{KEY}"', "allow_plain_http = true"),
        (f'address = "https://me:{KEY}@far.example"\nkey = "{KEY}"', "with no password"),
        (f'address = "far.example"\nkey = "{KEY}"', "targets.far.address should be"),
        (f'address = "https://far.example:99999"\nkey = "{KEY}"', "targets.far.address should"),
        (f'key = "{KEY}"', "targets.far.address is missing"),
        ('address = "https://far.example"', "a key or a key_env"),
        ('address = "https://far.example"\nkey = "s3cret"', "one of the target's keys"),
        (f'address = "https://far.example"\nkey = ["{KEY}"]', "targets.far.key"),
        (f'address = "https://far.example"\nkey_env = "{KEY}"', "name of an environment variable"),
        ('address = "https://far.example"\nkey_env = "s3cret_unset"', "empty or not set"),
        (f'Address = "https://far.example"\nkey = "{KEY}"', "Did you mean targets.far.address?"),
    ],
)
def test_a_wrong_target_is_refused_with_its_cause_and_without_its_key(tmp_path, lines, cause):
    with pytest.raises(TentError) as caught:
        target_in(tmp_path, lines)
    said = f"{caught.value.message} {caught.value.fix}"
    assert cause in said
    assert "s3cret" not in said


def test_plain_http_is_allowed_in_so_many_words(tmp_path):
    lines = f'address = "http://far.example"\nkey = "{KEY}"\nallow_plain_http = true'
    target = target_in(tmp_path, lines)
    assert target.address == "http://far.example"
    assert KEY not in repr(target)


def sealed(data, folder):
    incoming = archive.read(io.BytesIO(data))
    return incoming.seal(Bundles(folder / "bundles"), folder / "scratch", lambda ask: "ours")


def test_a_bundle_arrives_as_it_left_and_with_a_package_key_of_the_targets_own(tmp_path):
    manifest = json.dumps({"dependencies": {"hono": "^4"}, "scripts": {"prepare": "x"}})
    members = release("é" * 300_000, server="export default {}")
    first = sealed(
        tar_of(members | {"package.json": manifest, "package-lock.json": "{}"}), tmp_path
    )
    outgoing = archive.of_bundle(first, "ada")
    data = b"".join(outgoing.pieces())
    assert len(data) == outgoing.size
    with tarfile.open(fileobj=io.BytesIO(data)) as peer:
        assert set(peer.getnames()) == {*members, "package.json", "package-lock.json"}
    second = sealed(data, tmp_path / "onward")
    assert (second.version, second.sizes) == (first.version, first.sizes)
    key, ask = read_ask(second.packages)
    assert (key, ask.manifest, ask.lock) == ("ours", '{"dependencies": {"hono": "^4"}}', "{}")
    assert not (tmp_path / "scratch").exists()


@given(st.integers(0, len(WHOLE.rstrip(b"\0")) + 512))
def test_an_archive_that_is_cut_anywhere_is_refused(length):
    with pytest.raises(TentError) as caught:
        archive.read(io.BytesIO(WHOLE[:length]))
    assert caught.value.code is Code.BAD_BUNDLE


@given(st.sampled_from(["format", "owner", "back", "other"]), JSON)
def test_any_head_is_read_or_refused(field, value):
    head = {"format": 1, "owner": None, field: value}
    is_sound = (
        (field == "format" and value == 1)
        or (field == "owner" and (value is None or (isinstance(value, str) and value != "")))
        or (field == "back" and value is None)
    )
    data = io.BytesIO(tar_of(SERVED | {"release.json": json.dumps(head)}))
    if is_sound:
        assert archive.read(data).head.owner == head["owner"]
    else:
        with pytest.raises(TentError, match="T0013"):
            archive.read(data)


def test_a_bundle_that_no_target_would_take_is_not_sent(tmp_path):
    bundle = sealed(WHOLE, tmp_path)
    bundle.sizes.update({f"{number:064}": 100 << 20 for number in range(6)})
    with pytest.raises(TentError, match=r"T0003.*600 MB"):
        archive.of_bundle(bundle, None)


@given(st.sampled_from(["version", "previous", "url", "impact", "findings", "newer"]), JSON)
def test_any_answer_is_read_safely_or_not_at_all(field, value):
    fields = {"version": "a" * 16, "previous": None, "url": "https://a.example", "dry_run": False}
    body = json.dumps({"ok": True, "value": fields | {field: value}}).encode()
    published = read_published(body, "far")
    assert published or field != "newer"
    assert not published or (published.version, published.url) == ("a" * 16, "https://a.example")


@given(st.sampled_from(["T9103", "T3102", "T4242"]) | st.text(), st.text(), JSON)
def test_any_refusal_is_safe_to_print(code, text, claim):
    findings = [claim, {"code": text, "level": "error", "message": text, "where": claim}]
    error = {"code": code, "message": text, "fix": text, "findings": findings}
    refusal = read_refusal(json.dumps({"ok": False, "error": error}).encode(), "far")
    assert refusal.code == ("T9103" if code == "T9103" else "T0032")
    for said in (refusal.message, refusal.fix, *map(str, refusal.findings)):
        assert printable(said) == said


async def test_evals_publish_once_in_ten_seconds_and_a_refusal_does_not_count(mock_clock):
    limit = PublishLimit()
    with pytest.raises(TentError, match="T9101"), limit.once():
        raise TentError(Code.CHECK_FAILED, "No.", "Mend it.")
    with limit.once():
        mock_clock.jump(60)
        with pytest.raises(TentError, match="T7102"), limit.once():
            pass
    mock_clock.jump(9.5)
    with pytest.raises(TentError, match="T7102"), limit.once():
        pass
    mock_clock.jump(0.5)
    with limit.once():
        pass
