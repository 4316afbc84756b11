"""The kit: our code in every document. Its parts are in page/, and share one scope."""

import json
from pathlib import Path

_PARTS = (
    *("originals", "values", "thrown", "requests", "readiness", "frame", "furnish", "painting"),
    *("formats", "reports", "console", "callers", "tab", "selectors", "elements", "exports"),
)
# Names our scripts in stacks, from which thrown.js then drops them.
NAME = "tentbox-kit"
_SOURCE_URL = f"\n//# sourceURL={NAME}"


def script() -> str:
    """The script that installs the kit. It must run before any of the page's own."""
    folder = Path(__file__).with_name("page")
    parts = "\n".join((folder / f"{part}.js").read_text("utf-8") for part in _PARTS)
    return f'(() => {{"use strict";\n{parts}}})(){_SOURCE_URL}'


def call(function: str, *arguments: object) -> str:
    """An expression that calls one of exports.js. It is undefined in a document with no kit."""
    return f"this.__tentbox?.{function}({json.dumps(arguments)[1:-1]}){_SOURCE_URL}"
