import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.builds.packages.manifest import Manifest


def manifest(**fields):
    return Manifest(json.dumps(fields, indent=2).encode())


@pytest.mark.parametrize(
    "spec",
    [
        "",
        "*",
        "latest",
        "^1.2.3",
        "~1.0.0-beta.1+a",
        ">=1 <2 || 3.x",
        "1 - 2",
        "npm:@a/b@^1",
        "npm:b",
    ],
)
def test_what_the_registry_can_give_is_asked_for(spec):
    assert manifest(dependencies={"a": spec}).faults() == ()


@pytest.mark.parametrize(
    "spec",
    [
        *("me/repo", "github:me/repo#main", "git+ssh://git@host/repo.git", "https://host/a.tgz"),
        *("file:../a", "./a", "..", "a.TGZ", "C:\\a", "~/a", "link:a", "workspace:*", "catalog:"),
        *("npm:a@github:me/repo", "npm:a@a.tgz", "1\nb"),
    ],
)
@pytest.mark.parametrize("section", ["dependencies", "devDependencies", "overrides"])
def test_all_else_is_refused_at_its_line(section, spec):
    (fault,) = manifest(**{section: {"fine": "1", "a": spec}}).faults()
    assert (fault.code, fault.where.line, fault.where.column) == ("T1021", 4, 5)


@pytest.mark.parametrize(
    "saved",
    [
        b"[]",
        b"[" * 100_000,
        b'{"dependencies": ["react"]}',
        b'{"dependencies": {"react": 19}}',
        b'{"dependencies": {"../up": "1"}}',
        b'{"dependencies": {"--registry=a": "1"}}',
        b'{"overrides": ' + b'{"a":' * 50 + b'"1"' + b"}" * 51,
        json.dumps({"dependencies": {f"a{n}": "1" for n in range(1001)}}).encode(),
    ],
    ids=range(8),
)
def test_a_misshapen_manifest_says_so(saved):
    assert [fault.code for fault in Manifest(saved).faults()] == ["T1022"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_neither_the_way_of_saving_nor_the_order_changes_what_is_asked(encoding):
    fields = {"author": "Zoë", "dependencies": {"b": "1", "a": "1"}, "scripts": {"x": "y"}}
    text = json.dumps(fields, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    ask = Manifest(text.encode(encoding)).ask("{\r\n}".encode(encoding))
    assert ask == manifest(dependencies={"a": "1", "b": "1"}).ask(b"{\n}")


def test_the_image_serves_only_a_project_that_it_satisfies_whole():
    assert manifest(dependencies={"react": ">=19"}).ask(None) is None
    assert manifest(dependencies={"react": ">=19"}).ask(b"{}")
    assert manifest(dependencies={"react": ">=19", "hono": "*"}).ask(None)
    assert manifest(dependencies={"react": "^18"}).ask(None)
    assert manifest(dependencies={"react": "canary"}).ask(None)


names = st.sampled_from(["react", "vite", "@a/b", "dependencies"]) | st.text(max_size=5)
specs = st.text("0123456789.^~<>=|*-x v", max_size=12) | st.text(max_size=8)
values = st.recursive(
    specs | st.none() | st.integers(), lambda inner: st.dictionaries(names, inner)
)


@given(st.dictionaries(st.sampled_from(["dependencies", "overrides", "workspaces"]), values))
def test_any_manifest_has_faults_or_asks_for_a_part_of_itself(fields):
    read = manifest(**fields)
    if not read.faults() and (ask := read.ask(None)):
        assert "workspaces" not in (asked := json.loads(ask.manifest))
        assert all(fields[section] == listed for section, listed in asked.items())
