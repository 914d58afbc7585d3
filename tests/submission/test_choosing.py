"""Which definition is the student's answer, and what is said when there is none."""

import pytest

from svmgrade.submission import read_submission
from tests.submission.support import answer, notebook, stub, write, zipped
from tests.support import REFERENCE, TEMPLATE

CLONE = {
    "assignment.toml": "",
    "graders/theory/formulas.py": answer(0),
    "engine/svmgrade/x.py": answer(0),
    "handout/worked.ipynb": notebook(answer(0)),
    "reference/kernels.py": answer(0),
    "student_template/kernels.py": stub(),
    "student_template/assignment.ipynb": notebook("# Kernels", stub()),
}
SIGNS = {
    "stub": {"kernels.py": stub(), "kernels (1).py": answer(7)},
    "same code": {
        "kernels.py": answer(7),
        "a.ipynb": notebook('def rbf_kernel():\n "Hi"\n return 7'),
    },
    "stage": {"kernels.py": answer(7), "attempt.py": answer(0)},
    "backup": {"kernels-2.py": answer(7), "backup/kernels.py": answer(0)},
    "copy": {"a.ipynb": notebook(answer(7)), "a-Copy1.ipynb": notebook(answer(0))},
    "scratch": {"kernels.py": answer(7), "Untitled3.ipynb": notebook(answer(0))},
    "test": {"work.py": answer(7), "test_work.py": answer(0)},
    "imported": {
        "a.py": answer(0),
        "b.py": answer(7),
        "c.py": "from b import rbf_kernel\n" + answer(1, "SVM"),
    },
    "works": {"a.py": answer("1 +"), "b.py": answer(7)},
    "variable": {"a.py": "rbf_kernel = abs(-1)", "b.py": answer(7)},
    "comparison": {"a.py": "from sklearn.metrics.pairwise import rbf_kernel", "b.py": answer(7)},
    "comparison by star": {
        "a.py": "from sklearn.metrics.pairwise import rbf_kernel",
        "b.py": answer(7) + "from a import *",
    },
    "stub by star": {"kernels.py": stub(), "b.py": answer(7) + "from kernels import *"},
    "audit": {"a.py": answer(7), "_audit/styles/b.py": answer(0)},
    "clone, modules": {**CLONE, "student_template/kernels.py": answer(7)},
    "clone, notebook": {**CLONE, "student_template/assignment.ipynb": notebook(answer(7))},
    "clone, moved notebook": {**CLONE, "mine.ipynb": notebook(answer(7))},
    "clone, zipped": {
        "a.zip": zipped(
            {f"repo-main/{k}": v for k, v in {**CLONE, "a.ipynb": notebook(answer(7))}.items()}
        )
    },
}


@pytest.mark.parametrize("files", SIGNS.values(), ids=SIGNS)
def test_a_sign_decides(hand_in, files):
    assert hand_in(files)() == 7


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": answer(1), "b.py": answer(2)},
        {"kernels.py": answer(1), "assignment.ipynb": notebook(answer(2))},
        {"kernels.py": answer(1), "kernels_final.py": answer(2)},
        {"kernels-1.py": answer(1), "kernels-2.py": answer(2)},
        {"a.py": "X = 1\n" + answer("X"), "b.py": "X = 2\n" + answer("X")},
        {
            "kernels.py": answer(1),
            "kernels (1).py": answer(2),
            "model.py": "from .kernels import rbf_kernel\n" + answer(1, "SVM"),
        },
    ],
)
def test_with_no_sign_both_are_named(refusal, files):
    reason = refusal(files)
    assert "two different implementations" in reason
    assert all(name in reason for name in list(files)[:2])


def test_doubt_about_a_task_that_is_not_graded_stops_nothing(tmp_path, course):
    write(tmp_path, {"a.py": answer(1) + answer(1, "SVM"), "b.py": answer(2)})
    findings = read_submission(tmp_path, course.select(["SVM"])).findings
    assert (findings["SVM"].state, findings["rbf_kernel"].state) == ("found", "broken")


def test_the_copy_that_lost_is_mentioned(hand_in):
    assert hand_in(SIGNS["stage"]).notes == [
        "rbf_kernel is taken from kernels.py, line 1, not from attempt.py, line 1."
    ]


def test_work_split_between_modules_and_notebook_fits_together(hand_in):
    model = "from . import kernels\n" + answer("kernels.rbf_kernel() + 1", "scale_gamma")
    cells = notebook(answer(5), stub("scale_gamma"), answer("scale_gamma() + 1", "SVM"))
    assert hand_in({"kernels.py": stub(), "model.py": model, "a.ipynb": cells})("SVM") == 7


def test_an_untouched_clone_is_not_started_and_says_what_it_left_out(hand_in):
    work = hand_in({**CLONE, "mine.py": answer(7)})
    assert work.findings["rbf_kernel"].state == "stub"
    assert work.notes[0].startswith("mine.py was left out")
    assert work.program.sources == {}


@pytest.mark.parametrize(("path", "state"), [(REFERENCE, "found"), (TEMPLATE, "stub")])
def test_the_courses_own_folders(course, path, state):
    program = read_submission(path, course)
    assert {program.findings[task.name].state for task in course.tasks} == {state}
    assert program.notes == []
    assert bool(program.sources) == (state == "found")


@pytest.mark.parametrize(
    ("source", "state"),
    [
        ("def SVM(): pass", "stub"),
        ("def SVM(): ...", "stub"),
        ("def SVM(): raise NotImplementedError('soon')", "stub"),
        ("SVM = None", "stub"),
        ("class SVM:\n    'Doc.'\n    def fit(self): pass", "stub"),
        ("class SVM:\n    def fit(self): pass\n    def predict(self): return 1", "found"),
        ("class SVM:\n    pass\nSVM.fit = lambda self: self", "found"),
        ("class SVM(dict):\n    pass", "found"),
        ("def SVM():\n    x = 1\n    raise NotImplementedError", "found"),
    ],
)
def test_what_counts_as_started(hand_in, source, state):
    assert hand_in(source).findings["SVM"].state == state


def test_a_missing_task_gets_a_hint(hand_in):
    source = answer(1, "RBFKernel") + answer(1, "linear_kernel") + "    def SVM(): return 1"
    findings = hand_in(source).findings
    assert findings["rbf_kernel"].state == "missing"
    assert "RBFKernel (work.py, line 1)" in findings["rbf_kernel"].message
    assert "line 5 is indented" in findings["SVM"].message
    assert findings["sigmoid_kernel"].message == "sigmoid_kernel is not defined in the hand-in."
