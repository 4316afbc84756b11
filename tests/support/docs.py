"""The examples in the README and the docs."""

import re
import textwrap
from pathlib import Path

TOP = Path(__file__).parents[2]
PAGES = {path.stem: path for path in (TOP / "README.md", *sorted(TOP.glob("docs/*.md")))}


def examples(page, *languages):
    fenced = re.findall(r"^ *```(\w+)\n(.*?)^ *```$", PAGES[page].read_text(), re.M | re.S)
    return [textwrap.dedent(text) for language, text in fenced if language in languages]
