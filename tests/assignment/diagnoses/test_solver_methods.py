"""Only an SMO of the student's own earns a solver's points, and a harmless slip gets a remark."""

import pytest

from tests.assignment.diagnoses.test_solvers import SOLUTION, graded

SIMPLIFIED_START = "    rng = np.random.default_rng(seed)\n"
SOLVE_START = "    alpha = np.zeros(n)\n    r = y.copy()\n"
INTERIOR_POINT = """
def interior_point(K, y, C):
    n, Q = len(y), np.outer(y, y) * K
    a, low, high, b = np.full(n, C / 2), np.ones(n), np.ones(n), 0.0
    for _ in range(40):
        mu = 0.2 * (a @ low + (C - a) @ high) / (2 * n)
        if mu < 1e-13:
            break
        system = np.block([[Q + np.diag(low / a + high / (C - a)), y[:, None]], [y, 0]])
        pull = 1 - Q @ a - b * y + mu / a - mu / (C - a)
        *da, db = np.linalg.solve(system, np.append(pull, -a @ y))
        da = np.array(da)
        d_low, d_high = (mu - low * da) / a - low, (mu + high * da) / (C - a) - high
        speeds = np.concatenate([-da / a, da / (C - a), -d_low / low, -d_high / high])
        t = 0.99 / max(0.99, speeds.max())
        a, low, high, b = a + t * da, low + t * d_low, high + t * d_high, b + t * db
    return a, b


def snap("""


@pytest.mark.parametrize(
    ("task", "start", "call", "mistake"),
    [
        ("simplified_smo", SIMPLIFIED_START, "solve_smo(K, y, C, tol)", "calls-other-solver"),
        ("solve_smo", SOLVE_START, "simplified_smo(K, y, C, tol, 50, 0)", "calls-other-solver"),
        ("simplified_smo", SIMPLIFIED_START, "interior_point(K, y, C)", "not-in-pairs"),
        ("solve_smo", SOLVE_START, "interior_point(K, y, C)", "not-in-pairs"),
    ],
)
def test_another_method_earns_nothing(smo_judge, tmp_path, task, start, call, mistake):
    edits = start, f"    return {call}\n", "\ndef snap(", INTERIOR_POINT
    outcome = graded(smo_judge, tmp_path, task, SOLUTION, *edits)
    assert (outcome.score, {check.mistake for check in outcome.checks}) == (0, {mistake})


def test_a_solver_may_start_from_the_answer_of_the_other(smo_judge, tmp_path):
    start = (
        "    alpha, _ = simplified_smo(K[:8, :8], y[:8], C, 0.1, 1, 0) if n < 9 else (0 * y, 0)\n"
    )
    start += "    alpha = np.array([snap(a, C) for a in alpha])\n    r = y - K @ (alpha * y)\n"
    assert graded(smo_judge, tmp_path, "solve_smo", SOLUTION, SOLVE_START, start).score == 10


@pytest.mark.parametrize(
    ("task", "words", "edits"),
    [
        ("simplified_smo", "same seed gives different", ["rng(seed)", "rng()"]),
        ("simplified_smo", "Every seed gives", ["rng(seed)", "rng(0)"]),
        (
            "simplified_smo",
            "meet their KKT",
            [" E = error(K, y, alpha, b,", " E = error(K, y, alpha, 0,"],
        ),
        (
            "solve_smo",
            "range(10**6)",
            ["    while True:\n        up", "    for _ in range(10**6):\n        up"],
        ),
        (
            "solve_smo",
            "steps > 10**6",
            [
                *(SOLVE_START, f"{SOLVE_START}    steps = 0\n"),
                *(
                    "        lo, hi",
                    "        steps += 1\n        if steps > 10**6: break\n        lo, hi",
                ),
            ],
        ),
        (
            "solve_smo",
            "computed afresh",
            ["r -= y[i] * step_i * K[i] + y[j] * step_j * K[j]", "r = y - K @ (alpha * y)"],
        ),
    ],
)
def test_a_slip_that_changes_no_score_gets_a_remark(smo_judge, tmp_path, task, words, edits):
    outcome = graded(smo_judge, tmp_path, task, SOLUTION, *edits)
    assert outcome.score == outcome.max_score
    assert [words in remark for remark in outcome.remarks] == [True]


@pytest.mark.parametrize("task", ["simplified_smo", "solve_smo"])
def test_a_right_solver_gets_no_remark(smo_judge, tmp_path, task):
    outcome = graded(smo_judge, tmp_path, task, SOLUTION)
    assert (outcome.score, outcome.remarks) == (outcome.max_score, [])


@pytest.mark.parametrize(
    ("body", "score"),
    [
        ("return _smo(K, y, C, tol)", 0),
        ("return _smo(K, y, C, tol / 2)", 0),
        ("for _ in range(max_passes): pass\n    return _smo(K, y, C, tol)", 0),
        ("for _ in range(1): pass\n    return _smo(K, y, C, tol / 100)", 5),
    ],
)
def test_one_private_solver_does_not_earn_the_points_of_both(smo_judge, tmp_path, body, score):
    both = "def solve_smo(K, y, C, tol):\n    return _smo(K, y, C, tol)\n\n\ndef _smo("
    edits = SIMPLIFIED_START, f"    {body}\n", "def solve_smo(", both
    outcome = graded(smo_judge, tmp_path, "simplified_smo", SOLUTION, *edits)
    assert outcome.score == score
    assert {check.mistake for check in outcome.checks} - {None} == {"no-random-sweeps"}
