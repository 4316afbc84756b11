import json

import pytest

RELEASE = "/box/work/release"


@pytest.fixture
def built(tentbox):
    """Makes a workspace that must have built."""

    def create(files):
        workspace = tentbox.create(files)
        assert workspace.version, workspace.findings
        return workspace

    return create


@pytest.fixture
def release():
    """Builds a workspace's release by hand, and gives the text of each of its browser files."""

    def build(workspace):
        ran = workspace.exec("tent", "build", "--out", RELEASE, "--json")
        assert ran.exit == 0, ran
        script = f"""
            const read = (name) => require('fs').readFileSync('{RELEASE}/' + name, 'utf8')
            const {{ browser }} = JSON.parse(read('description.json'))
            for (const url in browser) browser[url] = read('files/' + browser[url].hash)
            JSON.stringify(browser)"""
        return json.loads(workspace.exec("node", "--print", script).stdout)

    return build
