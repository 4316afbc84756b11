"""The `docs` tool: the pages that a project's author needs."""

import re
from collections.abc import Mapping
from typing import Annotated

import trio
from pydantic import Field

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.home import shipped
from orchestrator.base.shapes.turns import ToolAnswer
from orchestrator.turns.tools.answers import cut
from orchestrator.turns.tools.use import Use
from orchestrator.turns.tools.worksite import Notes, Worksite

PAGES = ("definitions", "client", "tables", "services", "mail", "projects", "servers", "packages")
SECTIONS_SHOWN, SECTIONS_NAMED = 3, 10


class Docs(Use):
    """Read Tentbox's manual: how a project declares tables and functions in tent.ts, and how pages
    call them. Read the page `definitions` before you first write a tent.ts. With no arguments it
    gives the contents."""

    page: Annotated[str, Field(description=f"One of {', '.join(PAGES)}")] = ""
    search: Annotated[
        str, Field(max_length=1000, description="Words, or an error's code, to find sections by")
    ] = ""

    async def answer(self, site: Worksite, notes: Notes) -> ToolAnswer:
        text = await trio.to_thread.run_sync(self._look_up)
        return ToolAnswer(cut(text, "Find the rest with `search`."))

    def _look_up(self) -> str:
        # A model may ask for a page as another one links to it.
        name = self.page.lower().partition("#")[0].removeprefix("docs/").removesuffix(".md")
        if name and name not in PAGES:
            message = f"The manual has no page {self.page!r:.80}."
            raise TentError(Code.NOT_FOUND, message, f"Ask for one of {', '.join(PAGES)}.")
        with disk_errors("read the manual"):
            pages = {
                one: (shipped() / "docs" / f"{one}.md").read_text("utf-8")
                for one in ([name] if name else PAGES)
            }
        if self.search:
            return _found(pages, self.search)
        return pages[name] if name else _contents(pages)


def _sections(page: str) -> list[str]:
    return re.split(r"\n+(?=##+ )", page.strip())


def _heading(section: str) -> str:
    return section.partition("\n")[0].lstrip("# ")


def _contents(pages: Mapping[str, str]) -> str:
    return "\n".join(
        f"{name}: {'; '.join(map(_heading, _sections(page)))}" for name, page in pages.items()
    )


def _found(pages: Mapping[str, str], search: str) -> str:
    words = set(re.findall(r"\w+", search.lower()))

    def score(section: str) -> tuple[int, int, int]:
        text, heading = section.lower(), _heading(section).lower()
        counts = [text.count(word) for word in words]
        return sum(map(bool, counts)), sum(word in heading for word in words), sum(counts)

    sections = [(name, one) for name, page in pages.items() for one in _sections(page)]
    best = sorted(
        (found for found in sections if any(score(found[1]))),
        key=lambda found: score(found[1]),
        reverse=True,
    )
    if not best:
        return f"No section holds any of those words. The pages are:\n{_contents(pages)}"
    parts = [f"[From the page {name}]\n{section}" for name, section in best[:SECTIONS_SHOWN]]
    if further := best[SECTIONS_SHOWN:SECTIONS_NAMED]:
        names = "; ".join(f"{name}, {_heading(section)}" for name, section in further)
        parts.append(f"[Cut. Ask for the `page` to read these: {names}.]")
    return "\n\n".join(parts)
