"""Which definition is the student's answer, and what is said when there is none."""

import json

import pytest

from svmgrade.submission import Versions, read_submission
from svmgrade.worker.child.loader import Loaded
from tests.submission.archives import tarred
from tests.submission.support import answer, notebook, stub, write, zipped
from tests.support import REFERENCE, TEMPLATE

RELEASE = {
    "assignment.toml": "",
    "graders/theory/formulas.py": answer(0),
    "engine/svmgrade/x.py": answer(0),
    "handout/worked.ipynb": notebook(answer(0)),
    "student_template/kernels.py": stub(),
    "student_template/assignment.ipynb": notebook("# Kernels", stub()),
}
CLONE = {**RELEASE, "reference/kernels.py": answer(0), "tests/test_x.py": answer(0)}
ONE_VERSION = {
    "stub": {"kernels.py": stub(), "kernels (1).py": answer(7)},
    "same code": {
        "kernels.py": answer(7),
        "a.ipynb": notebook('def rbf_kernel():\n "Hi"\n return 7'),
    },
    "same folders": {
        f"{folder}/{name}": text
        for folder in "ab"
        for name, text in {"k.py": "from u import X\n" + answer("X"), "u.py": "X = 7"}.items()
    },
    "works": {"a.py": answer("1 +"), "b.py": answer(7)},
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
    "clone, module at the root": {**CLONE, "my_svm.py": answer(7)},
    "clone, own folder": {**RELEASE, "src/my_svm.py": answer(7)},
    "clone, archive at the root": {**CLONE, "work.tgz": tarred({"a.py": answer(7)})},
    "clone, zipped": {
        "a.zip": zipped(
            {f"repo-main/{k}": v for k, v in {**CLONE, "a.ipynb": notebook(answer(7))}.items()}
        )
    },
}
ONE, TWO = answer(1), answer(2)
USES_X = "from utils import X\n" + answer("X")
TWO_VERSIONS = {
    "two names": {"a.py": ONE, "b.py": TWO},
    "notebook": {"kernels.py": ONE, "Copy of assignment.ipynb": notebook(TWO)},
    "backup": {"kernels.py": ONE, "old/kernels.py": TWO},
    "numbered": {"kernels-1.py": ONE, "kernels-2.py": TWO},
    "constant": {"a.py": "X = 1\n" + answer("X"), "b.py": "X = 2\n" + answer("X")},
    "import": {"a.py": "from math import floor as f\n" + answer("f(1.5)")}
    | {"b.py": "from math import ceil as f\n" + answer("f(1.5)")},
    "helper": {"a.py": USES_X, "utils.py": "X = 1", "utils (1).py": "X = 2"},
    "helper from Drive": {"a.py": USES_X, "utils.py": "X = 1", "Copy of utils.py": "X = 2"},
    "helper by folder": {"1/a.py": USES_X, "1/utils.py": "X = 1"}
    | {"2/a.py": USES_X, "2/utils.py": "X = 2"},
    "merge conflict": {
        "a.py": "def rbf_kernel():\n<<<<<<< HEAD\n return 1\n||||||| base\n return 3\n"
        "=======\n return 2\n>>>>>>> main\n"
    },
    "name used again": {"a.ipynb": notebook("X = 1", answer("X"), "X = 3", "for X in [2]: pass")},
    "built-in used again": {"a.py": answer("abs(-1)") + "abs = lambda x: 2"},
}


def answers_of_all_versions(folder, course, files):
    versions = Versions(write(folder, files), course)
    every = [versions.first, *(rival.version for rival in versions.rivals("rbf_kernel"))]
    loaded = [Loaded(version.program.code, (), lambda *_: None) for version in every]
    return sorted(one.lookup("rbf_kernel")() for one in loaded)


@pytest.mark.parametrize("files", ONE_VERSION.values(), ids=ONE_VERSION)
def test_one_answer_needs_one_try(tmp_path, course, files):
    assert answers_of_all_versions(tmp_path, course, files) == [7]


@pytest.mark.parametrize("files", TWO_VERSIONS.values(), ids=TWO_VERSIONS)
def test_each_rival_becomes_a_version(tmp_path, course, files):
    assert answers_of_all_versions(tmp_path, course, files) == [1, 2]


def test_too_many_rival_files_are_refused(refusal):
    assert "limit of 40 files" in refusal({f"{n}.py": answer(n) for n in range(41)})


def test_work_split_between_modules_and_notebook_fits_together(loaded):
    model = "from . import kernels\n" + answer("kernels.rbf_kernel() + 1", "scale_gamma")
    cells = notebook(answer(5), stub("scale_gamma"), answer("scale_gamma() + 1", "SVM"))
    assert loaded({"kernels.py": stub(), "model.py": model, "a.ipynb": cells})("SVM") == 7


def test_an_untouched_clone_is_not_started(loaded):
    work = loaded(CLONE)
    assert (work.findings["rbf_kernel"].state, work.program.sources) == ("stub", {})


@pytest.mark.parametrize(("kind", "named"), [("markdown", "Markdown"), ("raw", "raw")])
@pytest.mark.parametrize("beside", [{}, {"kernels.py": stub()}])
def test_an_answer_in_a_text_cell_is_pointed_to(loaded, kind, named, beside):
    whole = json.loads(notebook(stub(), "x = 1"))
    whole["cells"].append({"cell_type": kind, "source": f"Mine:\n```\n{answer(7)}```"})
    found = loaded({"a.ipynb": json.dumps(whole).encode(), **beside}).findings["rbf_kernel"]
    assert f"a.ipynb, cell 3, line 3: rbf_kernel stands in a {named} cell" in found.message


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
def test_what_counts_as_started(loaded, source, state):
    assert loaded(source).findings["SVM"].state == state


def test_a_missing_task_gets_a_hint(loaded):
    source = answer(1, "RBFKernel") + answer(1, "linear_kernel") + "    def SVM(): return 1"
    findings = loaded(source).findings
    assert findings["rbf_kernel"].state == "missing"
    assert "RBFKernel (work.py, line 1)" in findings["rbf_kernel"].message
    assert "line 5 is indented" in findings["SVM"].message
    assert findings["sigmoid_kernel"].message == "sigmoid_kernel is not defined in the submission."


def test_a_near_name_is_pointed_out_beside_a_stub_and_in_a_file_of_its_own(course, tmp_path):
    (tmp_path / "kernels.py").write_text("def rbf_kernel(A, B, gamma):\n    pass\n")
    (tmp_path / "mine.py").write_text("def rbf_kernal(A, B, gamma):\n    return A\n")
    assert any("rbf_kernal (mine.py)" in note for note in read_submission(tmp_path, course).notes)
