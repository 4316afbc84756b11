import re
from pathlib import Path

from orchestrator import Code
from orchestrator.base.errors import http_status

TOP = Path(__file__).parents[2]


def listed_in(page):
    return set(re.findall(r"^\| `?(T\d{4})`? \|", (TOP / page).read_text(), re.MULTILINE))


def test_the_docs_list_every_error_code_with_its_status():
    rows = re.findall(r"^\| (T\d{4}) \| (\d+) \|", (TOP / "docs/errors.md").read_text(), re.M)
    assert dict(rows) == {code.value: str(http_status(code)) for code in Code}


def test_the_docs_list_every_code_of_a_finding():
    codes = set(re.findall(r"T\d{4}", (TOP / "box/tent/src/codes.ts").read_text()))
    assert codes
    assert listed_in("docs/projects.md") == codes
