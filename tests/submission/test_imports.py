"""Modules import each other in any way that students write, whatever the files are called."""

import sys

import pytest

from tests.submission.support import answer, notebook, stub

KERNELS = "SIX = int('6')\n" + answer("SIX + 1")
STYLES = [
    ("from .kernels import rbf_kernel", "rbf_kernel"),
    ("from kernels import rbf_kernel as k", "k"),
    ("from student_template.kernels import rbf_kernel", "rbf_kernel"),
    ("from homework3.kernels import rbf_kernel", "rbf_kernel"),
    ("import kernels", "kernels.rbf_kernel"),
    ("import math, kernels as k", "k.rbf_kernel"),
    ("from . import kernels", "kernels.rbf_kernel"),
    ("from student_template import kernels", "kernels.rbf_kernel"),
    ("import student_template.kernels", "student_template.kernels.rbf_kernel"),
    ("import student_template.kernels as k", "k.rbf_kernel"),
    ("import kernels", "getattr(kernels, 'rbf' + '_kernel')"),
    ("from .kernels import (\n    SIX,\n    rbf_kernel,\n)", "rbf_kernel"),
    ("try:\n    from .kernels import SIX\nexcept ImportError:\n    SIX = 0", "(lambda: SIX + 1)"),
]


@pytest.mark.parametrize(("line", "call"), [*STYLES, ("from kernels import *", "rbf_kernel")])
def test_import_at_the_top(loaded, line, call):
    work = loaded({"kernels.py": KERNELS, "model.py": f"{line}\n{answer(call + '()', 'SVM')}"})
    assert work("SVM") == 7
    assert work.notes == []
    assert work.findings["SVM"].uses == (() if "lambda" in call else ("rbf_kernel",))


@pytest.mark.parametrize(("line", "call"), STYLES)
def test_import_inside_a_function(loaded, line, call):
    body = f"{line}\nreturn {call}()".replace("\n", "\n    ")
    assert loaded({"kernels.py": KERNELS, "model.py": f"def SVM():\n    {body}"})("SVM") == 7


@pytest.mark.parametrize(("line", "call"), STYLES)
def test_modules_pasted_into_one_file(loaded, line, call):
    assert loaded(f"{KERNELS}\n{line}\n{answer(call + '()', 'SVM')}")("SVM") == 7


@pytest.mark.parametrize(
    "pattern",
    [
        "{} (1).py",
        "{}(2).py",
        "{}-2.py",
        "{}-0b5e7a52-7c1d-4f0e-9d3a-5f1f2b7c9e10.py",
        "student01_1234_56789_{}.py",
        "student01_LATE_1234_56789_{}-1.py",
        "anon_x7Kp2_56789_{}.py",
        "Student 01_77_assignsubmission_file_{}.py",
        "SVM_student01_attempt_2024-09-20-10-35-00_{}.py",
        "{}.PY",
        "{}.py.txt",
    ],
)
def test_renamed_files(loaded, pattern):
    files = {
        "utils": "SIX = 6",
        "kernels": "import utils\n" + answer("utils.SIX + 1"),
        "model": "from . import kernels\n" + answer("kernels.rbf_kernel()", "SVM"),
    }
    assert loaded({pattern.format(name): text for name, text in files.items()})("SVM") == 7


def test_files_with_other_names_altogether(loaded):
    model = "from kernels import rbf_kernel\nfrom my_helpers import one\n"
    files = {"part1.py": KERNELS, "part2.py": answer(1, "one")}
    work = loaded({**files, "part3.py": model + answer("rbf_kernel() + one()", "SVM")})
    assert work("SVM") == 8


@pytest.mark.parametrize("names", ["{}", "*"])
def test_circular_imports(loaded, names):
    kernels = f"from model import {names.format('ONE')}\nTWO = ONE + 1\n" + answer("TWO")
    model = f"from kernels import {names.format('TWO')}\nONE = 1\n" + answer("TWO + 1", "SVM")
    work = loaded({"kernels.py": kernels, "model.py": model})
    assert (work(), work("SVM"), work.notes) == (2, 3, [])


def test_a_package_of_helpers(loaded):
    files = {
        "tools/__init__.py": "from .numbers import SIX",
        "tools/numbers.py": "SIX = 6\nONE = 1",
        "work.py": "from tools import SIX, numbers\n" + answer("SIX + numbers.ONE"),
    }
    assert loaded(files)() == 7


def test_star_import_carries_the_siblings_own_imports(loaded):
    files = {"common.py": "from math import *\nimport numpy as np"}
    assert loaded({**files, "a.py": "from common import *\n" + answer("np.abs(sqrt(49))")})() == 7


@pytest.mark.parametrize("name", ["numpy", "random", "cvxopt"])
def test_own_file_never_shadows_a_provided_package(loaded, name):
    work = loaded({f"{name}.py": "raise SystemExit", "a.py": f"import {name}\n" + answer(name)})
    assert work() is sys.modules[name]


@pytest.mark.parametrize("name", ["svm", "utils", "selection", "pytest"])
def test_own_file_beats_an_installed_or_forbidden_package(loaded, name):
    assert loaded({f"{name}.py": "X = 7", "a.py": f"from {name} import X\n" + answer("X")})() == 7


def test_a_packages_submodule_is_not_mistaken_for_an_own_file(loaded):
    work = "from jinja2.utils import urlize\n" + answer("urlize.__module__")
    assert loaded({"utils.py": "urlize = 1", "a.py": work})() == "jinja2.utils"


@pytest.mark.parametrize("line", ["from solver import fast as solve_smo", "%run solver.py"])
def test_solver_in_a_file_beside_the_notebook(loaded, line):
    cells = notebook(stub("solve_smo"), line, answer("solve_smo()", "SVM"))
    solver = answer(7, "fast" if "fast" in line else "solve_smo")
    work = loaded({"solver.py": solver, "a.ipynb": cells})
    assert (work("solve_smo"), work("SVM")) == (7, 7)


def test_a_module_written_by_a_cell(loaded):
    cells = notebook("%%writefile util.py\nX = 7", "from util import X", answer("X"))
    assert loaded({"a.ipynb": cells})() == 7


def test_a_module_that_was_not_handed_in_is_named(loaded):
    work = loaded("from .helpers import gram\n" + answer("gram()") + answer(1, "SVM"))
    assert work("SVM") == 1
    assert "helpers.py is not in the submission" in work.loaded.why_undefined("gram").text
