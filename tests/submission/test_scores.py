"""Through the real judge: each form of real submissions scores as its clean form does."""

import json
import re

import pytest

from tests.submission.support import notebook, write, zipped
from tests.support import REFERENCE, TEMPLATE, lost, messages, scores

ONLY = ("linear_kernel", "rbf_kernel", "geometric_margins")
HEAD = "import numpy as np\n"
# Wrong on purpose, so that equal scores mean more than "all passed".
LINEAR = "def linear_kernel(A, B):\n    return A @ B.T + 1\n"
RBF = """def rbf_kernel(A, B, gamma):
    return np.exp(-gamma * ((A[:, None] - B) ** POWER).sum(axis=2))
"""
POWER = "POWER = 2\n"
MARGINS = """def geometric_margins(X, y, w, b):
    return y * (X @ w + b) / np.sqrt((w**POWER).sum())
"""
CLEAN = HEAD + POWER + LINEAR + RBF + MARGINS
KERNELS = HEAD + POWER + LINEAR + RBF
IMPORTING = HEAD + "from .kernels import POWER\n" + MARGINS
TRAINING = "X = pd.read_csv('absent.csv')\nwhile True:\n    plt.plot(rbf_kernel(X, X, 1))\n"

FORMS = {
    "magics": {
        "a.ipynb": notebook(
            "%matplotlib inline\n%autoreload 2\n!pip install x\n!wget x\npip install y\n" + HEAD,
            f"%%time\n{RBF}",
            POWER + LINEAR + MARGINS,
        )
    },
    "missing packages": {
        "a.ipynb": notebook("import keras, seaborn\nfrom google.colab import drive\n" + CLEAN)
    },
    "training": {
        "a.ipynb": notebook(
            f"import pandas as pd, matplotlib.pyplot as plt, sys\n{CLEAN}{TRAINING}",
            "plt.show()\ninput()\nsys.exit()",
        )
    },
    "later and repeated cells": {
        "a.ipynb": notebook(HEAD, RBF.replace("-gamma", "gamma"), RBF, RBF, LINEAR, MARGINS, POWER)
    },
    "sibling": {"my_kernels.py": KERNELS, "a.ipynb": notebook("from my_kernels import *", MARGINS)},
    "python 2 cell": {"a.ipynb": notebook(CLEAN + "print 'done'")},
    "CR only": {"a.py": CLEAN.replace("\n", "\r").encode()},
    "renamed": {"kernels (1).py": KERNELS, "margins-2.py": IMPORTING},
    "zip with junk": {
        "a.zip": zipped(
            {
                "hw/kernels.py": KERNELS,
                "hw/margins.py": IMPORTING,
                "hw/numpy.py": "raise SystemExit",
                "hw/conftest.py": "raise SystemExit",
                "hw/.ipynb_checkpoints/kernels.py": RBF.replace("-gamma", "gamma"),
                "__MACOSX/hw/._kernels.py": b"\0\5",
            }
        )
    },
    "needed statement crashes": {"a.py": CLEAN + "import os\nPOWER = os._exit(1)"},
}


@pytest.fixture(scope="module")
def clean(judge, tmp_path_factory):
    result = judge.grade(write(tmp_path_factory.mktemp("clean"), {"a.py": CLEAN}), only=ONLY)
    assert lost(result) == {"linear_kernel"}
    return scores(result)


@pytest.mark.parametrize("files", FORMS.values(), ids=FORMS)
def test_a_form_scores_as_the_clean_file(judge, clean, tmp_path, files):
    assert scores(judge.grade(write(tmp_path, files), only=ONLY)) == clean


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("print 'A'", "a.ipynb, cell 2, line 2: syntax error: this is Python 2"),
        ("xrange(1)", "xrange is Python 2"),
        ("np.mat(A)", "np.asmatrix"),
    ],
)
def test_code_that_cannot_run_here_gets_the_cause(judge, tmp_path, line, cause):
    cells = notebook(HEAD + POWER + MARGINS, RBF.replace(":\n", f":\n    {line}\n"))
    result = judge.grade(write(tmp_path, {"a.ipynb": cells}), only=ONLY[1:])
    assert lost(result) == {"rbf_kernel"}
    assert cause in messages(result)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.ipynb", notebook(CLEAN)[:-9]), ("a.zip", zipped({})), ("a.pdf", b"%PDF-1.7")],
    ids=["truncated", "empty", "pdf"],
)
def test_an_unreadable_submission_is_ungraded(judge, tmp_path, name, content):
    result = judge.grade(write(tmp_path, {name: content}) / name)
    assert (result.status, result.score) == ("ungraded", None)
    assert "has to be submitted" in result.reason


def test_the_template_notebook_filled_in_beside_untouched_modules(judge, tmp_path):
    whole = json.loads((TEMPLATE / "assignment.ipynb").read_bytes())
    (cell,) = (
        c for c in whole["cells"] if re.search("^def rbf_kernel", "".join(c["source"]), re.M)
    )
    cell["source"] = "".join(cell["source"]) + f"\n{POWER}{RBF}"
    files = {f"student_template/{path.name}": path.read_bytes() for path in TEMPLATE.glob("*.py")}
    files["student_template/assignment.ipynb"] = json.dumps(whole).encode()
    files["graders/formulas.py"] = (REFERENCE / "kernels.py").read_bytes()
    assert lost(judge.grade(write(tmp_path, files), only=ONLY[:2])) == {"linear_kernel"}
