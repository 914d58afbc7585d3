import os
import shutil
import subprocess
import sys
import venv

import nbformat
import pytest

from svmgrade.authoring.release import build_release
from tests.authoring.courses import small_course


@pytest.fixture(scope="session")
def release(course, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    build_release(course, folder, "github")
    return folder


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return small_course(tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="session")
def student_bin(release, tmp_path_factory):
    """A new virtual environment, filled as on Colab: by the notebook's cell, from a zip."""
    home = tmp_path_factory.mktemp("colab")
    venv.create(home / "venv", with_pip=True, symlinks=sys.platform != "win32")
    programs = home / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    shutil.make_archive(home / "assignment-main", "zip", release.parent, release.name)
    notebook = nbformat.read(release / "student_template" / "assignment.ipynb", as_version=4)
    install = next(cell.source for cell in notebook.cells if cell.cell_type == "code")
    start = "import svmgrade.notebook; svmgrade.notebook.start(); import handout.experiments"
    done = subprocess.run(
        [programs / "python", "-I", "-c", f"{install}\n{start}"],
        cwd=home,
        env=os.environ | {"PIP_COMPILE": "0"},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.stdout.strip() == "Installed.", done.stdout + done.stderr
    assert done.returncode == 0, done.stderr
    return programs


@pytest.fixture
def clone(release, tmp_path):
    return shutil.copytree(release, tmp_path / "clone")
