import pytest

from tests.projects.in_the_page import ask
from tests.projects.many_files import FILES_IN_A_PART, many_files
from tests.support.releases import browser_files, serve_release


@pytest.mark.slow
def test_five_thousand_files_build_in_a_box_of_the_default_size(start_tentbox):
    workspace = start_tentbox().create(many_files(5000))
    workspace.save({"src/1249/weigh.ts": "export const weigh = (_: number[]) => 2"})
    assert workspace.build()["ok"], workspace.findings
    parts = 5000 // FILES_IN_A_PART
    # A preview of so many modules can take longer to load than an eval waits.
    served = browser_files(workspace)
    assert all(b"jsxDEV" in served[f"/src/{n}/p{n}.tsx"] for n in range(parts))
    assert b"=> 2" in served["/src/1249/weigh.ts"]

    serve_release(workspace)
    assert ask(workspace, "(await $('p')).innerText.trim()") == f"Part number {parts + 1}"
