import re
from pathlib import Path

from svmgrade.course.config import load_course
from svmgrade.judge.client import Judge

SOLVERS = Path(__file__).parent / "solvers"
CASES = Path(__file__).parent / "cases"


def solver(name, *edits):
    """The text of one of our solvers. Each edit is an old and a new text."""
    text = (SOLVERS / f"{name}.py").read_text(encoding="utf-8")
    for old, new in edits:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def case(name):
    return (CASES / f"{name}.py").read_text(encoding="utf-8")


def failed(result):
    """The checks that failed for a reason of their own, and not only in proportion."""
    checks = [check for task in result.tasks for check in task.checks if check.status == "failed"]
    return {check.name: check for check in checks if not check.is_absent}


def remarks(result):
    return "\n".join(remark for task in result.tasks for remark in task.remarks)


def adapter_in(text):
    """The adapter that some feedback proposes."""
    return re.search(r"^def train_svm_for_grading.*\n(    .*\n?)+", text, re.M)[0]


def own_course(folder, settings="", limits=""):
    folder.mkdir()
    text = f'format = 1\nextends = "any-svm"\n{settings}\n[limits]\nsearch_seconds = 0\n{limits}'
    (folder / "assignment.toml").write_text(text, encoding="utf-8")
    return Judge(load_course(folder))
