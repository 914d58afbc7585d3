"""The part of this package that students and platforms need, as a package of its own."""

import codecs
import json
import re
from importlib import metadata
from pathlib import Path

import svmgrade
from svmgrade.course.model import Course
from svmgrade.support.files import Files, read_tree, under

_INSTRUCTOR_PARTS = {"__main__.py", "_course", "authoring", "batch", "cli"}
_INSTRUCTOR_LIBRARIES = {"filelock", "matplotlib", "pyyaml", "rich", "tomli-w", "tox", "typer"}

_PYPROJECT = """\
[build-system]
requires = ["flit_core>=3.11,<4"]
build-backend = "flit_core.buildapi"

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
./engine
# Another version would draw other examples from the same seed.
hypothesis=={hypothesis}
"""


def engine_files(course: Course, *, plots: bool) -> Files:
    """`engine/`, and the `requirements.txt` that installs it and the course's own libraries."""
    package = Path(svmgrade.__file__).parent
    parts = sorted({path.name for path in package.iterdir()} - _INSTRUCTOR_PARTS)
    installed = metadata.distribution("svmgrade")
    lines = [line for line in installed.requires or [] if "extra ==" not in line]
    libraries = {re.split(r"[^\w.-]", line)[0].lower(): line for line in lines}
    needed = [line for name, line in libraries.items() if name not in _INSTRUCTOR_LIBRARIES]
    pyproject = _PYPROJECT.format(
        version=svmgrade.__version__,
        python=installed.metadata["Requires-Python"],
        dependencies=json.dumps(needed, indent=4),
    )
    requirements = _REQUIREMENTS.format(hypothesis=metadata.version("hypothesis"))
    if plots:
        requirements += f"# For the notebook and the handout's plots.\n{libraries['matplotlib']}\n"
    own = read_tree(course.root, "requirements.txt").get("requirements.txt", b"")
    return {
        **under("engine/svmgrade", read_tree(package, *parts)),
        "engine/pyproject.toml": pyproject.encode(),
        "engine/LICENSE": (installed.read_text("licenses/LICENSE") or "").encode(),
        "requirements.txt": requirements.encode() + own.removeprefix(codecs.BOM_UTF8),
    }
