"""What the README and the docs point at is there."""

import re

import pytest

from orchestrator.base.database import MIGRATIONS
from tests.support.docs import PAGES, TOP


def prose_of(path):
    return re.sub(r"^ *```.*?^ *```$", "", path.read_text(), flags=re.M | re.S)


def links_of(path):
    """Each as the file that it names, and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", prose_of(path)):
        if "://" not in link:
            file, _, anchor = link.partition("#")
            yield (path.parent / file).resolve() if file else path, anchor


def anchors_of(path):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in links_of(PAGES[page]):
        assert file.exists()
        assert not anchor or anchor in anchors_of(file), f"{file.name} has no #{anchor}"


def test_the_readme_links_to_every_page():
    assert set(PAGES.values()) - {file for file, _ in links_of(PAGES["README"])} == {
        PAGES["README"]
    }


def test_the_tests_that_the_security_page_names_exist():
    walls = PAGES["security"].read_text().partition("## The walls")[2].partition("\n## ")[0]
    rows = [line for line in walls.splitlines() if line.startswith("|")]
    named = [name for row in rows for name in re.findall("`(.+?)`", row.split("|")[-2])]
    tests = "\n".join(path.read_text() for path in TOP.glob("tests/**/test_*.py"))
    assert named
    for name in named:
        if name.startswith("…"):
            assert re.search(rf"def test_\w*{name.strip('…')}", tests), name
        else:
            assert (TOP / "tests" / name).exists(), name


def test_the_home_folders_table_has_the_databases_format():
    assert f"SQLite, format {len(MIGRATIONS)}." in PAGES["install"].read_text()
