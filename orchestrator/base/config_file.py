"""Reads `tentbox.toml` and the library's options into a `Config`, or says what is wrong."""

import difflib
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

import tomli
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from orchestrator.base.config import Config, DoorConfig
from orchestrator.base.config_api import check_key_env
from orchestrator.base.config_types import Table
from orchestrator.base.errors import Code, TentError
from orchestrator.base.home import Home
from orchestrator.base.quantities import MB, format_size
from orchestrator.base.text import clipped, decode

MAX_SIZE = MB

_MAY_HOLD_SECRETS = (
    *("packages.token", "packages.registry"),
    *("smtp", "smtp.host", "smtp.user", "smtp.password", "smtp.password_env"),
    *("api", "api.address", "api.keys", "api.keys.*", "api.keys.*.key", "api.keys.*.key_env"),
    *("targets", "targets.*", "targets.*.address", "targets.*.key", "targets.*.key_env"),
    *("agents", "agents.*", "agents.*.url", "agents.*.key_env"),
)
_EXPECTED = {
    "tuple_type": "should be a list",
    "model_type": "should be a table",
    "dict_type": "should be a table",
    "path_type": "should be a path",
    "missing": "is missing",
}


def load_config(
    home: Home, file: Path | None = None, options: Mapping[str, Any] | None = None
) -> Config:
    """`options` win over the file. The door's keys may stand among them without their table."""
    file = file or _file_in(home)
    settings = _read(file) if file else {}
    folder = file.parent if file else home.path
    config = _validated(settings, str(file), folder)
    for key, value in (options or {}).items():
        nested = {"door": {key: value}} if key in DoorConfig.model_fields else {key: value}
        settings = _merged(settings, nested)
    if options:
        config = _validated(settings, "the options", folder)
    _check_mail(config)
    if file:
        _check_templates(config, file)
    for name, target in config.targets.items():
        fix = "Set it to one of the target's keys where Tentbox is started."
        check_key_env(f"targets.{name}", target.read_key(), fix)
    return config


def read_config(home: Home) -> Config:
    """For a command that acts on none of it, and so needs none of the variables that it names."""
    file = _file_in(home)
    return _validated(_read(file) if file else {}, str(file), home.path)


def _check_mail(config: Config) -> None:
    """Of the file and the options together, since either may hold the server."""
    if config.mail and not config.smtp.host:
        raise TentError(
            Code.BAD_INPUT,
            "mail = true has the test side really send, but no mail server is set.",
            "Add an [smtp] table with a host and a sender, or remove mail = true.",
        )
    if config.smtp.password_env and not config.smtp.read_password():
        raise TentError(
            Code.BAD_INPUT,
            "The environment variable that smtp.password_env names is empty or not set.",
            "Set it to the mail server's password where Tentbox is started.",
        )


def _check_templates(config: Config, file: Path) -> None:
    for name, folder in config.templates.items():
        if Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder)):
            raise TentError(
                Code.BAD_INPUT,
                f"templates.{name} holds {file}, so every caller could copy its keys.",
                "Give the template a folder of its own.",
            )


def _file_in(home: Home) -> Path | None:
    if home.config.exists():
        return home.config
    return next(home.path.glob("".join(f"[{c}{c.upper()}]" for c in home.config.name)), None)


def _read(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_SIZE + 1)
        if len(data) <= MAX_SIZE:
            return tomli.loads(re.sub(r"\r\n?", "\n", decode(data)))
        cause, fix = f"it is over {format_size(MAX_SIZE)}", "Check that this is the right file."
    except OSError as error:
        cause, fix = str(error.strerror), "Check the path and its permissions."
    except tomli.TOMLDecodeError as error:
        cause, fix = f"it is not TOML: {error}", _mend_syntax(error)
    except RecursionError:
        cause, fix = "it is nested too deeply", "No setting is more than three tables deep."
    except ValueError as error:
        cause, fix = str(error), "Save it as UTF-8."
    raise TentError(Code.BAD_INPUT, f"{file} cannot be read: {cause}.", fix)


def _mend_syntax(error: tomli.TOMLDecodeError) -> str:
    rest = error.doc[error.pos : error.pos + 5]
    if not rest[:1].isascii():  # such as a curly quote, or a space that only looks like one
        name = unicodedata.name(rest[0], f"character {rest[0]!a}").lower()
        return f"Type the {name} there again as plain ASCII."
    if rest.lower().startswith(("true", "false")):
        return "Write true and false in lower case."
    return 'Mend that line. Text, sizes and durations need straight quotes: memory = "1GB"'


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merged(merged[key], value) if both_tables else value
    return merged


def _validated(settings: Mapping[str, Any], origin: str, folder: Path) -> Config:
    """A relative path among the settings starts from `folder`."""
    try:
        return Config.model_validate(settings, context=folder)
    except ValidationError as invalid:
        causes, fixes = zip(*map(_explain, invalid.errors()[:10]), strict=True)
    message = f"In {origin}: {'; '.join(causes)}."
    raise TentError(Code.BAD_INPUT, message, " ".join(dict.fromkeys(fixes)))


def _explain(error: ErrorDetails) -> tuple[str, str]:
    key = ".".join(part for part in error["loc"] if isinstance(part, str) and part != "[key]")
    if error["type"] == "extra_forbidden":
        return f"{clipped(key, 80)} is not a setting", f"Did you mean {_nearest(key)}?"
    rule = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    rule = _EXPECTED.get(error["type"], rule)
    if error["type"] in ("int_type", "float_type", "bool_type") and isinstance(error["input"], str):
        rule += ", without quotes"
    general = re.sub(r"^(agents|api\.keys|targets)\.[^.]*", r"\1.*", key)
    is_hidden = isinstance(error["input"], dict) or general in _MAY_HOLD_SECRETS
    value = "" if is_hidden else f" (it is {error['input']!r:.80})"
    key = clipped(key, 120)
    return f"{key} {rule}{value}", f"{'Add' if error['type'] == 'missing' else 'Correct'} {key}."


def _nearest(key: str) -> str:
    def likeness(known: str) -> tuple[float, float]:
        # The name counts before the table, as a right name often stands in the wrong table.
        names = difflib.SequenceMatcher(None, written.split(".")[-1], known.split(".")[-1])
        return names.ratio(), difflib.SequenceMatcher(None, written, known).ratio()

    written = key.lower()[:200]
    known, fixed = list(_keys(Config, key)), set(_keys(Config, ""))
    # A key in a table such as `[agents.NAME]` was surely meant for that table.
    return max([one for one in known if one not in fixed] or known, key=likeness)


def _keys(table: type[Table], written: str, prefix: str = "") -> Iterator[str]:
    """Of tables such as `[agents.NAME]`, only the keys of the one that `written` stands in."""
    for name, field in table.model_fields.items():
        yield (key := prefix + name)
        for inner in (field.annotation, *get_args(field.annotation)):
            if not (isinstance(inner, type) and issubclass(inner, Table)):
                continue
            if get_origin(field.annotation) is not Mapping:
                yield from _keys(inner, written, f"{key}.")
            elif named := re.match(rf"{re.escape(key)}\.[^.]{{1,64}}\.", written):
                yield from _keys(inner, written, named[0])
