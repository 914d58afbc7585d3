"""A crash in an explanation costs the student nothing, but it is recorded."""

import shutil

from msgspec.structs import replace

from svmgrade.judge.client import Judge
from tests.grading.test_rivals import WRONG
from tests.submission.support import write
from tests.support import lost

CRASHES = """
DIAGNOSES = {"linear_kernel": lambda student, failure: mistyped}
PICTURES = {"linear_kernel": lambda student, failure: 1 / 0}
"""


def test_a_diagnosis_and_a_picture_that_crash_are_recorded(course, tmp_path):
    copy = tmp_path / "course"
    for part in ("graders", "datasets", "reference"):
        shutil.copytree(course.root / part, copy / part)
    write(copy, {"graders/theory/diagnoses/kernels.py": CRASHES})
    with Judge(replace(course.select(["linear_kernel"]), folder=str(copy))) as judge:
        result = judge.grade(write(tmp_path / "work", {"a.py": WRONG}))
    assert lost(result) == {"linear_kernel"}
    diagnosis, picture = result.diagnosis_errors
    assert "NameError" in diagnosis
    assert picture.endswith("ZeroDivisionError('division by zero') (kernels.py, line 2)")
