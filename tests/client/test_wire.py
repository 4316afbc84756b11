"""Each argument reaches its operation, and each answer comes back, whichever way they go.

The API is real. Behind it, each operation only notes what it was given, and answers with a sample.
"""

import contextlib
import dataclasses
import inspect
import io
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import pytest
from typer.main import get_command

import orchestrator
from orchestrator import Caller, Effect, Published
from orchestrator.base.plain import encode
from orchestrator.cli.commands import app
from tests.client.ways import KEY, LOOPS, OPERATIONS, client_on, commands, parameters
from tests.support.orchestrator import run_tentbox

TAR = bytes(range(256)) * 3000
GIVEN = {
    "id": "shop",
    "box": "abcd",
    "path": "src/é &=?#%41+.ts",
    "wait": False,
    "expires": "2m",
    "files": {"a.txt": "é", "b.bin": b"\xff\0", "c": None},
}


def sample(shape, seen=None):
    """A value of the type, with nothing left at its default. `seen` gets its dataclasses."""
    kind, parts = get_origin(shape) or shape, get_args(shape)
    if kind in (Union, UnionType):
        return sample([part for part in parts if part is not NoneType][-1], seen)
    if kind is Literal:
        return parts[-1]
    if kind in (list, Sequence, tuple):
        return (tuple if kind is tuple else list)([sample(parts[0], seen)])
    if kind in (dict, Mapping):
        # The commands look for a row's column, and for the parts of a turn's `error`.
        return dict.fromkeys([sample(str), "code", "message", "fix"], sample(parts[1], seen))
    if kind is Caller:
        return Caller("Zoë, 100% +1", ("a,b", "é f"))
    if dataclasses.is_dataclass(kind):
        (set() if seen is None else seen).add(kind)
        return kind(**{one.name: sample(one.type, seen) for one in dataclasses.fields(kind)})
    anything = {"é": [1, None, {"b": 2.5}]}
    plain = {str: "é &=?#%41+/😀", int: 7, float: 1.5, bool: True, bytes: bytes(range(256))}
    return {**plain, Path: Path("/a/é"), Any: anything, object: anything, None: None}[kind]


def answer_of(method):
    shape = method.__annotations__["return"]
    return shape if inspect.iscoroutinefunction(method) else list[get_args(get_args(shape)[0])[0]]


def test_every_shape_of_an_answer_is_exported():
    shapes = set()
    for method in OPERATIONS.values():
        sample(answer_of(method), shapes)
    assert len(shapes) > 20
    assert [one for one in shapes if getattr(orchestrator, one.__name__, None) is not one] == []


def recorder(method, heard):
    async def hear(*arguments, **options):
        given = inspect.signature(method).bind(None, *arguments, **options).arguments
        del given["self"]
        if given.get("archive"):
            given["archive"] = given["archive"].read()
        if "into" in given:
            given.pop("into").write(TAR)
        if "on_output" in given:
            await given.pop("on_output")("stderr", TAR)
        heard.append(given)
        return sample(answer_of(method))

    @contextlib.asynccontextmanager
    async def follow(*arguments, **options):
        yield _Items(await hear(*arguments, **options))

    return hear if inspect.iscoroutinefunction(method) else follow


class _Items(list):
    async def __anext__(self):
        if not self:
            raise StopAsyncIteration
        return self.pop(0)


@pytest.fixture
def heard(boxless, monkeypatch):
    """By operation, the arguments of each call."""
    # A backup's answer is part of its bytes, so only a real one can be tried.
    heard = {name: [] for name in OPERATIONS.keys() - {"backup"}}
    for name, calls in heard.items():
        monkeypatch.setattr(boxless.workspaces, name, recorder(OPERATIONS[name], calls))
    return heard


@pytest.mark.parametrize("over", ["socket", "tcp"])
@pytest.mark.parametrize("loop", LOOPS)
def test_each_argument_and_each_answer_crosses_the_wire_unchanged(boxless, heard, loop, over):
    to = {"url": boxless.url, "key": KEY} if over == "tcp" else {"home": boxless.home}
    with client_on(loop, **to) as client:
        for name in heard:
            method, written = OPERATIONS[name], io.BytesIO()
            ends = {"into": written, "on_output": lambda _, data, to=written: to.write(data)}
            plain = {
                one.name: GIVEN[one.name] if one.name in GIVEN else sample(one.annotation)
                for one in parameters(method)
                if one.name not in {"archive", "from_dir", *ends}
            }
            taken = {one.name for one in parameters(method)}
            options = plain | {end: ends[end] for end in taken & ends.keys()}
            if "archive" in taken and name != "create":
                plain["archive"], options["archive"] = TAR, io.BytesIO(TAR)
            answer = getattr(client, name)(**options)
            if not inspect.iscoroutinefunction(method):
                with answer as items:
                    answer = list(items)
            # As texts, since `==` leaves some fields out.
            assert repr(answer) == repr(sample(answer_of(method))), name
            assert heard[name][-1] == plain, name
            assert written.getvalue() == (TAR if taken & ends.keys() else b""), name

        owner = sample(Caller)
        client.create("shop", archive=io.BytesIO(TAR), owner=owner, caller=owner)
        assert heard["create"][-1] == {
            "id": "shop",
            "archive": TAR,
            "owner": owner,
            "caller": owner,
        }


WORDS = {
    "id": "shop",
    "archive": "file",
    "file": "out",
    "files": "file",
    "expect": "file=",
    "pairs": "A=1",
    "words": "A=1",
    "budget": "calls=1",
    "at": "{}",
    "input": "1",
    "arguments": "1",
    "then": "stop",
    "data": "back",
}
# Each of these excludes another option, never ends, or starts a browser.
NOT_TRIED = {"from_dir", "template", "follow", "launch"}
# Their values are their own: a file's name, text in place of bytes, the output beside the code.
OWN_VALUES = {"export", "shot", "read", "box_exec"}


def all_options(command):
    for one in command.params:
        word = WORDS.get(one.name, "5")
        if one.param_type_name == "argument":
            yield word
        elif one.name not in NOT_TRIED:
            yield from (one.secondary_opts or one.opts)[:1] + ([] if one.is_flag else [word])


def test_each_command_passes_on_each_option_and_prints_the_librarys_value(
    boxless, heard, tmp_path, monkeypatch, capsysbinary
):
    def run(*arguments):
        top.main(["--home", str(boxless.home), *arguments], standalone_mode=False)
        return capsysbinary.readouterr()

    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_text("Text")
    top, tried = get_command(app), set()
    for words, command in commands(top):
        if (name := re.sub("[ -]", "_", words)) not in heard or name == "events":
            continue
        method, arguments = OPERATIONS[name], [*words.split(), *all_options(command)]
        assert b"".join(run(*arguments)), name
        given = heard[name][-1]
        unset = {
            one.name
            for one in parameters(method)
            if given.get(one.name, one.default) == one.default
        }
        assert unset <= {"caller", "into", "on_output", *NOT_TRIED}, name
        value = json.loads(run("--json", *arguments).out)["value"]
        assert name in OWN_VALUES or value == json.loads(encode(sample(answer_of(method)))), name
        tried.add(name)
    assert heard.keys() - tried == {"events", "follow_logs"}


def test_a_dry_run_marks_what_needs_accepting(boxless, monkeypatch):
    async def publish(id, **_):
        impact = (
            Effect("added", "tags", 0, False, "Adds tags."),
            Effect("dropped", "notes", 3, True, "Drops notes.\nNo impact."),
        )
        return Published(
            version="v2", previous="v1", url="URL", point=1, impact=impact, dry_run=True
        )

    monkeypatch.setattr(boxless.workspaces, "publish", publish)
    assert run_tentbox(
        "publish", "shop", "--dry-run", "--home", boxless.home
    ).stdout.splitlines() == [
        "Impact on the live data:",
        "  Adds tags.",
        '! "Drops notes.\\nNo impact."',
        "What is marked with ! hides or exposes data, and needs --accept-impact.",
        "Nothing was changed. Version v2 would be live at URL",
    ]
