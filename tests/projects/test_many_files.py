import pytest

from tests.projects.in_the_page import ask
from tests.projects.many_files import FILES_IN_A_PART, many_files
from tests.support.releases import in_both_modes


@pytest.mark.slow
def test_five_thousand_files_build_in_a_box_of_the_default_size(start_tentbox):
    workspace = start_tentbox().create(many_files(5000))
    workspace.save({"src/1249/weigh.ts": "export const weigh = (_: number[]) => 2"})
    assert workspace.build()["ok"], workspace.findings
    for _ in in_both_modes(workspace):
        shown = ask(workspace, "(await $('p')).innerText.trim()")
        assert shown == f"Part number {5000 // FILES_IN_A_PART + 1}"
