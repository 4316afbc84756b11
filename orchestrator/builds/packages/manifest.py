"""What a project asks for, read off its package.json and its lock file."""

import functools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from semantic_version import NpmSpec, Version

from orchestrator.base.errors import Finding, Place
from orchestrator.base.home import shipped
from orchestrator.base.quantities import MB
from orchestrator.base.text import clipped, decode, printable

MANIFEST = "package.json"
LOCK = "package-lock.json"
# npm prefers the first.
LOCKS = ("npm-shrinkwrap.json", LOCK)
MAX_MANIFEST = MB
MAX_LOCK = 32 * MB
MAX_DEPENDENCIES = 1000
MAX_OVERRIDE_DEPTH = 10
MAX_FINDINGS = 20

NAME = r"(?:@[\w-][\w.~-]{0,213}/[\w-]|[A-Za-z0-9])[\w.~-]{0,213}"
NOT_FROM_REGISTRY, MISSHAPEN = "T1021", "T1022"

_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
# A range or a tag, of the package itself or of another. In overrides, also a `$reference`.
_FROM_REGISTRY = re.compile(
    rf"\${NAME}|npm:{NAME}|(?:npm:{NAME}@)?(?!\.|.*\.(?:tgz|tar|tar\.gz)$)[\w .^~<>=|*+-]*",
    re.ASCII | re.IGNORECASE,
)
_MAX_SPEC = 500
# What `tent` offers to a project that has no packages of its own.
_IN_THE_IMAGE = re.compile(r"react|react-dom|vite|@vitejs/plugin-react|typescript|@types/.*")


@dataclass(frozen=True, slots=True)
class Ask:
    """All that a package box is given, and so all that its result depends on."""

    manifest: str
    """The dependencies alone, so that a project's name and scripts make no difference."""
    lock: str | None


class Manifest:
    def __init__(self, saved: bytes) -> None:
        """Raises ValueError if it is not JSON."""
        self._text = as_text(saved)
        try:
            self._fields = json.loads(self._text)
        except RecursionError:
            self._fields = []

    def faults(self) -> tuple[Finding, ...]:
        """The other methods need a manifest that has none."""
        found = (fault for fault, _ in zip(self._faults(), range(MAX_FINDINGS), strict=False))
        return tuple(map(self.placed, found))

    def ask(self, lock: bytes | None) -> Ask | None:
        """None if the image has all that it takes."""
        dependencies = [pair for section in _SECTIONS for pair in self._section(section).items()]
        is_particular = lock is not None or self._section("overrides")
        if not dependencies or (not is_particular and all(map(_is_in_the_image, dependencies))):
            return None
        kept = {name: part for name in (*_SECTIONS, "overrides") if (part := self._section(name))}
        # npm goes by the first override that matches, so their order stays.
        tidy = {
            name: part if name == "overrides" else dict(sorted(part.items()))
            for name, part in kept.items()
        }
        return Ask(json.dumps(tidy), None if lock is None else as_text(lock))

    def placed(self, finding: Finding) -> Finding:
        """At the first name in its message's quotes that is a key here."""
        keys = (
            re.search(rf"{re.escape(quoted)}\s*:", self._text)
            for quoted in re.findall(r'"[^"\s]+"', finding.message)[:4]
        )
        before = next((self._text[: key.start()] for key in keys if key), "")
        column = len(before) - before.rfind("\n")
        return replace(finding, where=Place(MANIFEST, before.count("\n") + 1, column))

    def _section(self, name: str) -> Mapping[str, object]:
        return self._fields.get(name) or {}

    def _faults(self) -> Iterator[Finding]:
        if not isinstance(self._fields, dict):
            yield _misshapen("package.json should be one object, and not deeply nested.")
            return
        for section in (*_SECTIONS, "overrides"):
            if not isinstance(listed := self._section(section), dict):
                yield _misshapen(f'"{section}" should be an object of names and versions.')
            elif len(listed) > MAX_DEPENDENCIES:
                message = f'"{section}" lists more than {MAX_DEPENDENCIES:,} packages.'
                yield _error(MISSHAPEN, message, "Take out what the app does not use.")
            elif section == "overrides":
                yield from _override_faults(listed, MAX_OVERRIDE_DEPTH)
            else:
                for name, spec in listed.items():
                    is_name = re.fullmatch(NAME, name, re.ASCII)
                    yield from _spec_faults(name, spec) if is_name else [_no_name(name)]


def as_text(saved: bytes) -> str:
    """As `tent` reads a source: by its byte order mark, as UTF-8, or else as Windows-1252."""
    try:
        text = decode(saved)
    except ValueError:
        zero = saved.find(b"\0", 0, 2)
        text = saved.decode(("utf-16-be", "utf-16-le", "cp1252")[zero], errors="replace")
    return text.replace("\r\n", "\n")


def _override_faults(overrides: Mapping[str, object], depth: int) -> Iterator[Finding]:
    for name, spec in overrides.items():
        if isinstance(spec, dict) and depth:
            yield from _override_faults(spec, depth - 1)
        else:
            yield from _spec_faults(name, spec)


def _spec_faults(name: str, spec: object) -> Iterator[Finding]:
    if not isinstance(spec, str) or len(spec) > _MAX_SPEC:
        yield _misshapen(f'"{_shown(name)}" should have a version or a range, as text.')
    elif not _FROM_REGISTRY.fullmatch(spec):
        yield _error(
            NOT_FROM_REGISTRY,
            f'"{_shown(name)}" is to come from {_shown(spec)}, and only packages of the registry'
            " are installed: none from Git, a URL, a folder or a workspace.",
            "Name a published version, or copy its code into the project.",
        )


def _is_in_the_image(dependency: tuple[str, object]) -> bool:
    name, spec = dependency
    if not (version := _images_versions().get(name)):
        return False
    try:
        return bool(NpmSpec(spec or "*").match(Version(version)))
    except (ValueError, AttributeError):  # a tag, or a range that only npm can read
        return False


@functools.cache
def _images_versions() -> Mapping[str, str]:
    listed = json.loads((shipped() / "box/tent" / MANIFEST).read_bytes())["dependencies"]
    return {name: version for name, version in listed.items() if _IN_THE_IMAGE.fullmatch(name)}


def _no_name(name: str) -> Finding:
    return _error(MISSHAPEN, f'"{_shown(name)}" is not the name of a package.', "Correct it.")


def _misshapen(message: str) -> Finding:
    return _error(MISSHAPEN, message, 'Write it as in { "dependencies": { "hono": "^4.0.0" } }.')


def _error(code: str, message: str, fix: str) -> Finding:
    return Finding(code, "error", message, fix)


def _shown(text: str) -> str:
    return clipped(printable(text), 120)
