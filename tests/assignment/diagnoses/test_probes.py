"""The stored answers of the catalogue's mistakes, tried without a worker."""

import tomllib

import pytest

from graders.theory.diagnoses import margins
from svmgrade.checks import Bank, wrong_solutions
from svmgrade.course.config import load_course
from tests.support import REFERENCE

COURSE = load_course()
STAGES = [stage.name for stage in COURSE.all_stages]


@pytest.mark.parametrize("stage", STAGES)
def test_every_other_form_of_a_mistake_fits_the_reference(stage):
    """The audit grades only `edits`. An entry of `also` that no longer fits would go unnoticed."""
    source = (REFERENCE / f"{stage}.py").read_text(encoding="utf-8")
    path = REFERENCE / "_audit" / "mistakes" / f"{stage}.toml"
    for entry in tomllib.loads(path.read_text(encoding="utf-8"))["mistake"]:
        for old, new in entry.get("also", []):
            assert source.count(old) == 1, entry["name"]
            compile(source.replace(old, new), entry["name"], "exec")


def test_two_edits_of_one_line_are_combined():
    found = {
        frozenset(entry.name for entry in entries): source
        for entries, source in wrong_solutions(REFERENCE / "margins.py", ["primal_objective"], 2)
    }
    names = {"__package__": "reference"}
    exec(found[frozenset(["primal-mean-hinge", "primal-without-half"])], names)
    assert names["primal_objective"]([[0.0], [0.0]], [1.0, -1.0], [3.0], 0.0, 2.0) == 9 + 2


def test_the_stored_answers_are_the_same_on_every_seed():
    first, second = (margins.W.table(Bank(COURSE, seed))["wrong"][0] for seed in (1, 2))
    assert first.tobytes() == second.tobytes()
