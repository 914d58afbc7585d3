"""The course through the command line, and as the base of an instructor's own."""

import csv
import re
import sys

from svmgrade.course.config import load_course
from svmgrade.judge.client import Judge
from tests.any_svm.support import failed, solver
from tests.support import ROOT, linux_only, svmgrade

CONFINE = [] if sys.platform == "linux" else ["--no-confine"]


def own_course(folder, options):
    folder.mkdir()
    settings = f'format = 1\nextends = "any-svm"\n[options]\n{options}'
    (folder / "assignment.toml").write_text(settings, encoding="utf-8")
    return Judge(load_course(folder))


def test_the_manual_shows_what_the_example_gets():
    page = (ROOT / "docs" / "any-svm.md").read_text(encoding="utf-8")
    done = svmgrade("grade", "examples/my_svm.py", "--course", "any-svm", *CONFINE, cwd=ROOT)
    shown = re.search(r"```text\n(.*?)```", page, re.S)[1].splitlines()
    assert "80/100" in done.stdout
    assert [line for line in shown if line.removesuffix(" ...") not in done.stdout] == []


def test_a_batch(tmp_path):
    work = {"ann": solver("qp_class"), "bob": solver("closure", (" + offset", "")), "cy": "x = 1"}
    (tmp_path / "class").mkdir()
    for name, text in work.items():
        (tmp_path / "class" / f"{name}.py").write_text(text, encoding="utf-8")
    options = ["--course", "any-svm", "--jobs", "1", *CONFINE]
    done = svmgrade("batch", "class", "--out", "out", *options, cwd=tmp_path)
    with (tmp_path / "out" / "grades.csv").open(encoding="utf-8-sig") as file:
        assert [row["score"] for row in csv.DictReader(file)] == ["100", "80", ""], done.stderr
    assert "model = SVM(" in (tmp_path / "out" / "feedback" / "ann.html").read_text("utf-8")


def test_an_instructor_states_the_interface(graded, tmp_path):
    lines = 'train = "m = SVM(C, kernel, gamma).fit(X, y)"\npredict = "m.guess(points)"'
    renamed = ("def predict", "def guess")
    with own_course(tmp_path / "course", lines) as judge:
        assert graded(solver("qp_class", renamed), judge).score == 100
        assert graded(solver("qp_class", renamed, (" + self.b", "")), judge).score == 80
        assert "no attribute 'guess'" in graded(solver("qp_class"), judge).reason
        assert "defines nothing that these lines call" in graded(solver("pegasos"), judge).reason


def test_an_instructor_says_what_is_required(graded, tmp_path):
    names = ("soft_margin", "multipliers", "rbf", "unusual_problems")
    with own_course(tmp_path / "course", "".join(f"require_{n} = true\n" for n in names)) as judge:
        assert graded(solver("smo_gram"), judge).score == 100
        assert list(failed(graded(solver("hard_margin"), judge))) == [
            "bias",
            "multipliers",
            "kernels",
        ]
        assert failed(graded(solver("qp_class"), judge))["bias"].mistake == "unusual-problem"


@linux_only
def test_a_submission_cannot_read_the_other_courses_solution(graded):
    path = ROOT / "reference" / "model.py"
    result = graded(f"def fit(X, y):\n    return open({str(path)!r}).read()\n")
    assert "PermissionError" in result.reason
