"""Each row of the table "When it goes wrong": its cause really gives its symptom."""

import re
from pathlib import Path

import cvxopt
import numpy as np
import pytest

from graders.theory import samples
from reference import kernels, kkt, model, qp
from tests.assignment.handout import by_the_page
from tests.assignment.handout.pages import read

X, y = samples.imbalance(30, 0)
X = X + 1  # off centre, so that b matters
K = X @ X.T
TESTED = []


def row(cause):
    """Mark a test as the proof for the row whose cause starts with these words."""
    TESTED.append(cause)
    return lambda test: test


class Hangs(Exception):
    pass


def solve(*edits, K=K, y=y, C=1.0):
    """Run the handout's solve_smo with old text replaced by new. Raise Hangs after 5,000 steps."""
    source = Path(by_the_page.__file__).read_text(encoding="utf-8")
    for old, new in [*edits, ("    while True:", "    for _ in steps():")]:
        assert source.count(old) == 1
        source = source.replace(old, new)

    def steps():
        yield from range(5000)
        raise Hangs

    names = {"steps": steps}
    exec(source, names)
    with np.errstate(all="ignore"):
        return names["solve_smo"](K, y, C, 1e-3)


def share_positive(alpha, b):
    return np.mean(K @ (alpha * y) + b > 0)


@row("Labels 0 and 1")
def test_labels_0_and_1():
    zero_one = (y + 1) / 2
    with pytest.raises(Hangs):
        solve(y=zero_one)
    alpha = by_the_page.solve_qp(K, zero_one, 1.0)
    assert np.ptp(K @ (alpha * zero_one)) < 1e-5


@row("$b$ is missing")
def test_a_wrong_bias():
    alpha, b = solve()
    right = share_positive(alpha, b)
    assert min(share_positive(alpha, 0), share_positive(alpha, -b)) > 2 * right
    assert share_positive(alpha, np.mean(y - K @ (alpha * y))) != right


@row("`C` or `gamma` is so small")
@pytest.mark.parametrize("options", [{"C": 0.01}, {"gamma": 1e-4}])
def test_a_tiny_c_or_gamma(options):
    assert set(model.SVM(**options).fit(X, y).predict(X)) == {-1}


@row("`gamma` is too large")
def test_a_huge_gamma():
    (train, labels), (new, truth) = samples.moons(60, 0), samples.moons(200, 1)
    machine = model.SVM(gamma=1e4).fit(train, labels)
    assert len(machine.support_) == 60
    assert np.mean(machine.predict(train) == labels) == 1
    assert np.mean(machine.predict(new) == truth) < 0.6


@row("New data was not standardised")
def test_new_data_in_its_own_units():
    (train, labels), (new, truth) = samples.blobs(40, 0), samples.blobs(200, 1)
    scaled = model.Standardizer().fit(50 * train + 100).transform(50 * train + 100)
    machine = model.SVM().fit(scaled, labels)
    assert np.mean(machine.predict(scaled) == labels) == 1
    assert np.mean(machine.predict(50 * new + 100) == truth) < 0.6


@row("The same pair is chosen")
@row("The step has a wrong sign")
@pytest.mark.parametrize(
    "edit",
    [
        (
            "    old_i, old_j =",
            "    if abs(new_j - alpha[j]) < 0.01:\n        return 0, 0\n    old_i, old_j =",
        ),
        ("r[j] - r[i])", "r[i] - r[j])"),
    ],
)
def test_it_never_converges(edit):
    with pytest.raises(Hangs):
        solve(edit)


@row("It gave up after")
def test_it_stops_too_early():
    alpha, b = by_the_page.simplified_smo(K, y, 1.0, 1e-3, 1, 0)
    assert kkt.kkt_violations(K, y, alpha, b, 1.0).max() > 0.01


@row("A stale entry")
def test_a_stale_cache_hides_a_violator():
    alpha, b = solve(
        ("r -= y[i] * delta_i * K[i] + y[j] * delta_j * K[j]", "r[[i, j]] = r[[i, j]].mean()")
    )
    assert kkt.kkt_violations(K, y, alpha, b, 1.0).max() > 0.01


@row("Equal points give")
def test_not_a_number():
    unguarded = ("if eta < 1e-12:", "if False:"), ("slope / eta", "float(slope) / float(eta)")
    with pytest.raises(ZeroDivisionError):
        solve(*unguarded, K=np.ones((2, 2)), y=np.array([1.0, -1.0]))
    points, labels = samples.overlap(20, 0)
    alpha, _ = solve(K=kernels.rbf_kernel(points, points, 1.0), y=labels, C=0.01)
    with pytest.warns(RuntimeWarning):
        assert np.isnan(alpha[(alpha > 0) & (alpha < 0.01)].mean())


@row("One multiplier was changed or clipped")
def test_the_balance_drifts():
    alpha, _ = solve(("slope / eta, low), high)", "slope / eta, 0), C)"))
    assert abs(alpha @ y) > 0.01


def call_cvxopt(**changed):
    parts = dict(zip("PqGhAb", map(cvxopt.matrix, qp.build_qp(K, y, 1.0)), strict=True)) | changed
    cvxopt.solvers.qp(**parts, options={"show_progress": False})


@row("It was given NumPy arrays")
def test_cvxopt_with_numpy_arrays():
    with pytest.raises(ValueError, match="kktsolver"):
        call_cvxopt(**dict(zip("PqGhAb", qp.build_qp(K, y, 1.0), strict=True)))


@row("A part holds integers")
@pytest.mark.parametrize(
    "changed", [{"q": cvxopt.matrix([-1] * 30)}, {"q": -np.ones(30)}, {"A": cvxopt.matrix(y)}]
)
def test_cvxopt_with_a_wrong_part(changed):
    with pytest.raises(TypeError):
        call_cvxopt(**changed)


@row("`h` holds `inf`")
def test_cvxopt_with_an_infinite_bound():
    with pytest.raises(ValueError, match="domain error"):
        call_cvxopt(h=cvxopt.matrix(np.repeat([0, np.inf], 30)))


@row("A column met a vector")
def test_cvxopts_column_is_broadcast():
    column = np.array(cvxopt.matrix(qp.solve_qp(K, y, 1.0)))
    assert (column * y).shape == (30, 30)


def test_every_row_has_a_test():
    table = read("README").partition("## When it goes wrong")[2]
    causes = re.findall(r"^\|[^|]*\| ([^|]+) \|", table, re.M)[1:]
    assert len(causes) == len(TESTED)
    assert [cause for cause in causes if not cause.startswith(tuple(TESTED))] == []
