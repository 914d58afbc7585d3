from decimal import Decimal

from svmgrade.batch.copies import find_copies, fingerprints
from svmgrade.reports.class_rows import GradeRow, Mark
from tests.batch.classes import RIGHT
from tests.support import REFERENCE, TEMPLATE

KERNELS = """import numpy as np
def rbf_kernel(A, B, gamma):
    squares = ((A[:, None] - B[None]) ** 2).sum(axis=2)
    return np.exp(-gamma * squares)
def is_mercer(K, tol):
    lowest = np.linalg.eigvalsh(K).min()
    return bool(np.allclose(K, K.T) and lowest >= -tol)
"""


def copies(course, teams=(), **sources):
    rows = [
        GradeRow(
            student=name,
            stem=name,
            mark=Mark(Decimal(0), 1),
            origin="team" if name in teams else name,
            solvers=fingerprints(dict(zip("abc", files, strict=False)), course),
        )
        for name, files in sources.items()
    ]
    return [(found.students, found.shared) for found in find_copies(rows)]


def test_short_functions_are_a_copy_together_under_other_names_and_in_another_order(course):
    renamed = KERNELS.replace("squares", "d2") + "# my own\nprint(1)\n"
    first, _, second = renamed.partition("def is_mercer")
    other = KERNELS.replace(".min()", "[0]")
    found = copies(course, ann=[KERNELS], bob=[f"def is_mercer{second}", first], cy=[other])
    assert found == [(["ann", "bob"], "all code")]


def test_a_long_function_is_a_copy_by_itself(course):
    solver = (REFERENCE / "smo.py").read_text(encoding="utf-8")
    ((students, shared),) = copies(course, ann=[solver, KERNELS], bob=[solver, RIGHT])
    assert students == ["ann", "bob"]
    assert "solve_smo" in shared


def test_one_line_answers_stubs_and_teams_are_no_copies(course):
    stubs = [(TEMPLATE / name).read_text(encoding="utf-8") for name in ("smo.py", "model.py")]
    assert copies(course, ann=[RIGHT, *stubs], bob=[RIGHT, *stubs]) == []
    assert copies(course, teams=("ann", "bob"), ann=[KERNELS], bob=[KERNELS]) == []
