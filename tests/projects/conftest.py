import pytest

from tests.support.outside import files_in, run_npm

CREATE_VITE = "create-vite@9.3.4"


@pytest.fixture(scope="session")
def vite_template(images, tmp_path_factory):
    """Gives the files that `npm create vite` writes for a template."""
    folder = run_npm(images, f"npm install {CREATE_VITE}", tmp_path_factory.mktemp("create-vite"))

    def generate(name):
        script = f"node node_modules/create-vite/index.js {name} --template {name} --no-interactive"
        return files_in(run_npm(images, script, folder) / name)

    return generate
