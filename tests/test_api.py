"""`svmgrade.grade`, on paths and on live objects."""

import random
import sys

import nbclient
import nbformat
import numpy as np
import pytest

import svmgrade
from svmgrade.errors import SvmgradeError
from svmgrade.results import Result
from tests.any_svm.solvers.smo_gram import smo
from tests.support import ROOT


def test_a_path():
    path = str(ROOT / "examples" / "my_svm.py")
    result = svmgrade.grade(path, course="any-svm", confine=sys.platform == "linux")
    assert isinstance(result, Result)
    assert result.score == 82
    assert Result.from_json(result.to_json()).tasks == result.tasks


def test_a_live_function_is_graded_as_the_task_of_its_name():
    def linear_kernel(A, B):
        return np.inner(A, B)

    result = svmgrade.grade(linear_kernel)
    assert [(task.name, task.status) for task in result.tasks] == [("linear_kernel", "passed")]


def test_a_live_object_leaves_the_callers_process_as_it_was():
    state = random.getstate(), list(sys.path), list(sys.meta_path), dict(smo.__globals__)
    assert svmgrade.grade(smo, course="any-svm").score == 100
    assert state == (random.getstate(), sys.path, sys.meta_path, smo.__globals__)


def test_a_notebook_shows_the_feedback_on_its_own_class():
    cells = [
        (ROOT / "examples" / "my_svm.py").read_text(encoding="utf-8"),
        'import svmgrade\nsvmgrade.grade(MySVM, course="any-svm")',
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(notebook).execute()
    shown = notebook.cells[1].outputs[-1].data["text/plain"]
    assert "82/100" in shown
    assert "self.b = np.mean(" in shown


def test_what_cannot_be_graded_gets_a_clear_error(tmp_path):
    with pytest.raises(SvmgradeError, match="There is no"):
        svmgrade.grade(tmp_path / "nothing.py")
    rows = (row for row in ())
    with pytest.raises(SvmgradeError, match="Save its code in a file"):
        svmgrade.grade(lambda X, y: rows, course="any-svm")
