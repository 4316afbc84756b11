"""An installed copy does the whole job, with no checkout and no Node."""

import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from build import ProjectBuilder
from packaging.requirements import Requirement

from tests.support.orchestrator import run_tentbox

TOP = Path(__file__).parents[2]


def run(*command, **options):
    subprocess.run(command, check=True, capture_output=True, **options)


@pytest.fixture
def repository(tmp_path):
    """The working tree, committed, as a clone of it would be."""
    git = ("git", f"--git-dir={tmp_path}/repository", f"--work-tree={TOP}")
    run("git", "init", "--bare", tmp_path / "repository")
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=Tests", "-c", "user.email=tests@localhost", "commit", "-m", "All")
    return f"git+file://{tmp_path}/repository"


@pytest.fixture
def wheel(tmp_path):
    """Made from the sdist, with the backend at hand. For the repository, pip installs one."""
    builder = ProjectBuilder(TOP)
    assert builder.check_dependencies("wheel") == set()
    run("tar", "-xf", builder.build("sdist", tmp_path), "-C", tmp_path)
    (unpacked,) = tmp_path.glob("tentbox-*/")
    built = ProjectBuilder(unpacked).build("wheel", tmp_path)
    with zipfile.ZipFile(built) as archive:
        names = archive.namelist()
    assert {name.split("/")[0].split("-")[0] for name in names} == {"orchestrator", "tentbox"}
    assert not [name for name in names if "node_modules" in name]
    return built


def needed_by(distribution, extras=()):
    """The names of all that it requires, at any depth."""
    for one in map(Requirement, distribution.requires or ()):
        if not one.marker or any(one.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield one.name
            yield from needed_by(metadata.distribution(one.name), one.extras)


def copy_dependencies(wheel, into):
    """Ours are the locked ones. Only those that the wheel asks for, so a missing one is missed."""
    (declared,) = metadata.distributions(name="tentbox", path=[wheel])
    for name in set(needed_by(declared)):
        for file in metadata.files(name):
            if ".." not in file.parts and file.locate().exists():
                (into / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file.locate(), into / file)


@pytest.mark.parametrize("source", ["wheel", pytest.param("repository", marks=pytest.mark.slow)])
def test_dev_works_from_an_installed_copy(request, images, start_tentbox, tmp_path, source):
    programs = tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", "--without-pip", programs.parent)
    if source == "wheel":  # for the repository, pip fetches them
        (packages,) = programs.parent.glob("lib/*/site-packages")
        copy_dependencies(request.getfixturevalue(source), packages)
    run(
        *(sys.executable, "-m", "pip", "--python", programs / "python", "install", "--no-compile"),
        *("--constraint", TOP / "requirements.lock", request.getfixturevalue(source)),
    )
    program = str(programs / "tentbox")
    built = run_tentbox("images", "build", "--json", program=program, cwd=tmp_path)
    assert built.json["value"] == images

    (template,) = programs.parent.glob("lib/*/site-packages/orchestrator/**/templates/react")
    folder = template.rename(tmp_path / "my-app")
    tentbox = start_tentbox(command=("dev", folder), program=program, env={"PATH": str(programs)})
    app = tentbox.workspace("my-app")
    assert app.get().status_code == 200
    app.save({"src/App.tsx": (folder / "src/App.tsx").read_text() + "\ndocument.title = 'Saved'"})
    assert app.eval_file("document.title") == '"Saved"'
    assert tentbox.create(template="server").get("/api/count").json() == {"count": 0}
    manual = app.call("POST", "/tool", json={"name": "docs", "arguments": {"page": "definitions"}})
    assert "tent.ts" in manual["value"]["text"], manual
    assert not manual["value"]["failed"]
