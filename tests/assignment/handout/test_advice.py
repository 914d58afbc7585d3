"""A student who does just what the pages say gets the solvers right."""

from pathlib import Path

import numpy as np
import pytest

from graders.theory import samples
from reference import kkt
from tests.assignment.handout import by_the_page
from tests.assignment.handout.pages import stated
from tests.support import lost, messages


@pytest.mark.parametrize("C", stated("C"))
@pytest.mark.parametrize("seed", range(10))
def test_the_gap_rule_ends_within_half_of_tol_on_degenerate_problems(C, seed):
    (tol,), rng = stated("tol"), np.random.default_rng(seed)
    X, y = samples.overlap(20, seed)
    X = X.round()[rng.permutation(20)]  # equal points of either label, and a kernel of rank 2
    alpha, b = by_the_page.solve_smo(X @ X.T, y, C, tol)
    assert kkt.kkt_violations(X @ X.T, y, alpha, b, C).max() <= tol / 2
    assert abs(alpha @ y) < 1e-9


def test_the_checks_give_full_marks_to_solvers_written_from_the_pages(judge):
    tasks = ["solve_qp", "smo"]
    result = judge.grade(Path(by_the_page.__file__), only=tasks)
    assert not lost(result), messages(result)
