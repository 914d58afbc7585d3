"""The part of this package that students and platforms need, as a package of its own."""

import codecs
import json
import re
from importlib import metadata

import svmgrade
from svmgrade.authoring.shipped_files import shipped
from svmgrade.course.layout import ENGINE, ENGINE_FOLDER, REQUIREMENTS_FILE
from svmgrade.course.model import Course
from svmgrade.support.files import Files, read_tree, under

# What only an instructor's commands use.
_INSTRUCTOR_PARTS = {"__main__.py", "_course", "api.py", "authoring", "batch", "canvas", "cli"}
_INSTRUCTOR_LIBRARIES = {
    "cloudpickle",
    "dateparser",
    "dulwich",
    "filelock",
    "matplotlib",
    "pyyaml",
    "rich",
    "tomli-w",
    "tox",
    "typer",
}
_STARTUP_FILE = "svmgrade-pytest.pth"

_PYPROJECT = """\
[build-system]
requires = ["hatchling>=1.27"]
build-backend = "hatchling.build"

[tool.hatch.build]
ignore-vcs = true
only-include = ["svmgrade", "{startup_file}"]

[tool.hatch.build.hooks.custom]

[project]
name = "svmgrade"
version = "{version}+student"
description = "Runs the checks in graders/. You need not read or change it."
license = "MIT"
license-files = ["LICENSE"]
requires-python = "{python}"
dependencies = {dependencies}

[project.entry-points.pytest11]
svmgrade = "svmgrade.options"
"""

_REQUIREMENTS = """\
# Install from this folder: pip install -r requirements.txt
--prefer-binary
--only-binary cvxopt
./engine
# Another version would draw other examples from the same seed.
hypothesis=={hypothesis}
"""


def engine_files(course: Course, *, plots: bool) -> Files:
    """Return `engine/`, and a `requirements.txt` for it and the course's own libraries."""
    parts = sorted({path.name for path in ENGINE.iterdir()} - _INSTRUCTOR_PARTS)
    installed = metadata.distribution("svmgrade")
    lines = [line for line in installed.requires or [] if "extra ==" not in line]
    libraries = {re.split(r"[^\w.-]", line)[0].lower(): line for line in lines}
    needed = [line for name, line in libraries.items() if name not in _INSTRUCTOR_LIBRARIES]
    pyproject = _PYPROJECT.format(
        startup_file=_STARTUP_FILE,
        version=svmgrade.__version__,
        python=installed.metadata["Requires-Python"],
        dependencies=json.dumps(needed, indent=4),
    )
    requirements = _REQUIREMENTS.format(hypothesis=metadata.version("hypothesis"))
    if plots:
        requirements += f"# For the notebook and the handout's plots.\n{libraries['matplotlib']}\n"
    own = read_tree(course.root, REQUIREMENTS_FILE).get(REQUIREMENTS_FILE, b"")
    engine = under("svmgrade", read_tree(ENGINE, *parts)) | read_tree(ENGINE.parent, _STARTUP_FILE)
    engine["pyproject.toml"] = pyproject.encode()
    engine["hatch_build.py"] = shipped("engine_hook.py")
    engine["LICENSE"] = (installed.read_text("licenses/LICENSE") or "").encode()
    listed = requirements.encode() + own.removeprefix(codecs.BOM_UTF8)
    return under(ENGINE_FOLDER, engine) | {REQUIREMENTS_FILE: listed}
