"""A slip in a solver or in the pair step gets its true cause and its line."""

from pathlib import Path

import pytest

from tests.support import REFERENCE

HERE = Path(__file__).parent
SOLUTION = HERE / "solution.py"
STYLES = REFERENCE / "_audit" / "styles"
KKT_TEST = "(y[i] * E < -tol and alpha[i] < C) or (y[i] * E > tol and alpha[i] > 0)"
STEPS = "        step_i, step_j = new_i - alpha[i], new_j - alpha[j]\n"
WRITE = "        alpha[i], alpha[j] = new_i, new_j\n"

# The task, words of the cause, a part of a suspect line, and then the old and the new text.
SLIPS = [
    ("pair_step", "leave out b", "K[:, k] - y[k]", "K[:, k] + b - y[k]", "K[:, k] - y[k]"),
    ("pair_step", "eta is 0", "/ eta", "    if eta < 1e-12:\n        return new, b\n", ""),
    (
        "pair_step",
        "old value of the other",
        "b1 =",
        "y[i] * di * K[i, i]",
        "y[i] * (new[i] - alpha[j]) * K[i, i]",
    ),
    ("pair_step", "exactly once", "Ej =", "alpha, b, j)\n", "alpha, b, j) - y[j]\n"),
    (
        "pair_step",
        "the point itself",
        "y[k]) @",
        "(alpha * y) @ K[:, k]",
        "(alpha * y[k]) @ K[:, k]",
    ),
    ("simplified_smo", "in a row", "passes += 1", "        else:\n            passes = 0\n", ""),
    (
        "simplified_smo",
        "without the point's label",
        "E < -tol",
        KKT_TEST,
        KKT_TEST.replace("y[i] * ", ""),
    ),
    (
        "simplified_smo",
        "even if some were tried",
        "changed += 1",
        "if np.abs(alpha - old).max() >= 1e-5:\n                    changed += 1",
        "changed += 1",
    ),
    (
        "solve_smo",
        "without its label",
        "r -=",
        "y[i] * step_i * K[i] + y[j] * step_j * K[j]",
        "step_i * K[i] + step_j * K[j]",
    ),
    ("solve_smo", "`step_i` is 0", "step_i, step_j =", STEPS + WRITE, WRITE + STEPS),
    ("solve_smo", "wrong direction", "slope =", "y[j] * (r[j] - r[i])", "y[j] * (r[i] - r[j])"),
    ("solve_smo", "as small as the gap", "return alpha", "(r[i] + r[j]) / 2", "(r[i] - r[j]) / 2"),
    (
        "solve_smo",
        "pair_bounds is given",
        "lo, hi =",
        "hi = pair_bounds(alpha[i]",
        "hi = pair_bounds(alpha[j]",
    ),
    (
        "solve_smo",
        "partner goes the wrong way",
        "new_i = alpha",
        "alpha[i] - y[i] * y[j] * (",
        "alpha[i] - (",
    ),
    ("solve_smo", "by reference", "r = y", "r = y.copy()", "r = y"),
    ("simplified_smo", "is picked as", "integers(n + 1)", "integers(n)", "integers(n + 1)"),
    ("solve_smo", "search offers", "down =", "alpha > 0, alpha < C)", "alpha > 0, alpha > C)"),
    (
        "simplified_smo",
        "array of integers",
        "[0] * n",
        "np.zeros(n)\n    b",
        "np.array([0] * n)\n    b",
    ),
    ("simplified_smo", "without testing its count", "break", "passes += 1", "break"),
    (
        "simplified_smo",
        "your test for a move misses it",
        "np.abs(alpha - old)",
        "C)\n                if",
        "C)\n                old = alpha\n                if",
    ),
    (
        "simplified_smo",
        "Each quiet sweep ends",
        "break",
        "changed += 1\n",
        "changed += 1\n            else:\n                break\n",
    ),
    ("pair_step", "still holds the right value", "dj < 1e-5", "abs(dj) < 1e-5", "dj < 1e-5"),
    (
        "solve_smo",
        "from an empty set",
        "np.argmin",
        "np.argmin(np.where(down, r, np.inf))",
        "np.argmin(r[down & up])",
    ),
    ("solve_smo", "never looks at tol", "<= 1e-3", "<= tol", "<= 1e-3"),
    (
        "solve_smo",
        "minus eta",
        "curv =",
        "curv = K[i, i] + K[j, j] - 2",
        "curv = -K[i, i] - K[j, j] + 2",
    ),
    (
        "solve_smo",
        "within its set",
        "j = np.argmin",
        "np.argmin(np.where(down, r, np.inf))",
        "np.argmin(r[down])",
    ),
    ("solve_smo", "no step at all", "r = -y", "r = y.copy()", "r = -y"),
    (
        "solve_smo",
        "two points are equal",
        "continue",
        "new_j = hi if slope > 0 else lo",
        "continue",
    ),
    (
        "solve_smo",
        "interval of its partner",
        "lo, hi =",
        "hi = pair_bounds(alpha[i], alpha[j], y[i], y[j]",
        "hi = pair_bounds(alpha[j], alpha[i], y[j], y[i]",
    ),
]

# The same, in solutions that are built in other ways.
SLIPS_IN_STYLES = [
    (
        "platt",
        "solve_smo",
        "no longer matches",
        "self.errors +=",
        "y2 * (a2 - alph2)",
        "(a2 - alph2)",
    ),
    ("keerthi", "solve_smo", "It stops although", "while F[i_low]", "+ 2 * tol", "+ 0.5"),
    (
        "plain_loops",
        "solve_smo",
        "leaves out point",
        "range(n - 1)",
        "range(n):\n            errors[k] +=",
        "range(n - 1):\n            errors[k] +=",
    ),
    (
        "cvxopt_matrices",
        "solve_smo",
        "rightly changes",
        "alpha[i] +=",
        "alpha[i] -=",
        "alpha[i] +=",
    ),
    (
        "lecture_notes",
        "simplified_smo",
        "never visit",
        "range(m - 1)",
        "i in range(m):\n            E_i",
        "i in range(m - 1):\n            E_i",
    ),
    (
        "keerthi",
        "simplified_smo",
        "error must be 0",
        "return sum(F",
        "return -sum(F",
        "return sum(F",
    ),
]


def graded(judge, folder, task, source, *edits):
    """The task's result for a file with these edits: old and new text by turns."""
    text = source.read_text(encoding="utf-8")
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    (folder / "work.py").write_text(text, encoding="utf-8")
    result = judge.grade(folder / "work.py", only=[task])
    assert result.diagnosis_errors == []
    return result.tasks[0]


def expect_cause(outcome, words, line):
    causes = {check.cause for check in outcome.checks if check.cause}
    assert len(causes) == 1, causes
    assert words in causes.pop()
    assert any(line in suspect.text for check in outcome.checks for suspect in check.suspects)


@pytest.mark.parametrize(("task", "words", "line", "old", "new"), SLIPS, ids=[s[1] for s in SLIPS])
def test_a_slip_gets_one_true_cause_and_its_line(smo_judge, tmp_path, task, words, line, old, new):
    expect_cause(graded(smo_judge, tmp_path, task, SOLUTION, old, new), words, line)


@pytest.mark.parametrize("slip", SLIPS_IN_STYLES, ids=[slip[0] for slip in SLIPS_IN_STYLES])
def test_solvers_that_are_built_in_other_ways_are_followed_too(smo_judge, tmp_path, slip):
    style, task, words, line, *edit = slip
    expect_cause(graded(smo_judge, tmp_path, task, STYLES / f"{style}.py", *edit), words, line)


@pytest.mark.parametrize(
    ("name", "task", "words", "line"),
    [
        ("dust_in_cache", "solve_smo", "`E` no longer matches the errors", "cache[free] = 0"),
        ("optimal_or_not", "simplified_smo", "leaves `b` as it was", "alpha, b, quiet ="),
        ("partner_never_last", "simplified_smo", "inner loop never ends", "while second == first"),
        ("sign_in_error", "simplified_smo", "uses the sign of f", "np.sign"),
    ],
)
def test_a_faulty_solver_gets_one_true_cause(smo_judge, tmp_path, name, task, words, line):
    expect_cause(graded(smo_judge, tmp_path, task, HERE / "solvers" / f"{name}.py"), words, line)


def test_the_first_wrong_step_is_marked_in_a_figure(smo_judge, tmp_path):
    outcome = graded(smo_judge, tmp_path, "solve_smo", SOLUTION, "r -= y[i]", "r -= 1.5 * y[i]")
    climb, optimum, mark = outcome.figures[0].layers
    assert (mark.x, mark.y) == ([1], [climb.y[1]])
    assert 0 == climb.y[0] < climb.y[1] < optimum.y[0]


def test_a_limit_on_steps_that_is_too_low_is_named(smo_judge, tmp_path):
    edit = "    while True:\n        up", "    for step in range(1500):\n        up"
    expect_cause(
        graded(smo_judge, tmp_path, "solve_smo", SOLUTION, *edit), "fixed number", "range(1500)"
    )
