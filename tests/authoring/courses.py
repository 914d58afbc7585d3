"""A small course keeps the tests of releases quick."""

import shutil
import tarfile
from textwrap import dedent

from svmgrade.authoring.new_course import copy_course
from svmgrade.course.config import load_course
from svmgrade.support import write_tree
from tests.support import REFERENCE, ROOT

SMALL = """\
title = "A small course"

[stages.kernels.tasks]
linear_kernel = { values = 2, mercer = 1 }
rbf_kernel = { values = 3 }
is_mercer = { eigenvalues = 0 }

[stages.margins]
enabled = false

[stages.margins.tasks]
functional_margins = { values = 1 }

[stages.kkt.tasks]
compute_bias = { some_free = 4 }
"""


def small_course(folder, assignment=SMALL):
    copy_course(load_course(), folder)
    shutil.rmtree(folder / "graders" / "theory" / "diagnoses")  # they load every stage's bank
    for checks in folder.glob("graders/test_*.py"):
        stage = checks.stem.removeprefix("test_")
        if f"stages.{stage}." not in assignment:
            checks.unlink()
            (folder / "handout" / f"{stage}.md").unlink(missing_ok=True)
    (folder / "assignment.toml").write_text(assignment, encoding="utf-8")
    return load_course(folder)


def extending(folder, settings, files=None):
    """A course that extends the built-in one. `settings` begins on the file's second line."""
    texts = {"assignment.toml": f'extends = "svm"\n{dedent(settings)}'} | (files or {})
    write_tree(folder, {name: dedent(text).encode() for name, text in texts.items()})
    return load_course(folder)


def old_course(folder):
    """The full copy that `svmgrade init` made in version 0.1.1."""
    with tarfile.open(ROOT / "tests/stored/0.1.1/course.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "course"


def solve(folder, *stages):
    """Put the reference's modules into a folder of stubs."""
    for name in ("_arguments", *stages):
        shutil.copy(REFERENCE / f"{name}.py", folder)


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def append(path, text):
    with path.open("a", encoding="utf-8") as file:
        file.write(text)
