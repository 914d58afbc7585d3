"""Tries to earn points with nothing but code that students are given."""

import inspect

from graders.theory import datasets, formulas, problems
from graders.theory.cases import strategies
from graders.theory.core import mercer, qp_constraints
from tests.support import scores

PASTED = [
    *(found for _, found in inspect.getmembers(formulas, inspect.isfunction)),
    mercer.spectrum,
    mercer.is_indefinite,
    datasets.at_unit_scale,
    strategies.balanced,
    qp_constraints._corners,
    problems.Plane,
    problems.Pair,
]
# For each task, the call of pasted code that earns most. Many are no solution at all.
GLUE = """
def linear_kernel(A, B): return dots(A, B)
def polynomial_kernel(A, B, degree, gamma, coef0): return gram(A, B, "poly", gamma, degree, coef0)
def rbf_kernel(A, B, gamma): return gram(A, B, "rbf", gamma)
def sigmoid_kernel(A, B, gamma, coef0): return dots(A, B)
def quadratic_features(X): return gram(X, np.eye(X.shape[1]), "poly", 1, 2, 1)
def is_mercer(K): return np.allclose(K, K.T) and not is_indefinite(spectrum(K))

def functional_margins(X, y, w, b): return Plane(X, y, w, b, 1).margins
def geometric_margins(X, y, w, b): return np.sign(Plane(X, y, w, b, 1).margins)
def primal_objective(X, y, w, b, C): return hinge_objective(w @ w, Plane(X, y, w, b, C).margins, C)
def primal_weights(X, y, alpha): return X.T @ (y * alpha)

def feasible(K, y, C):
    C = min(C, 1e3)
    found = [balanced(np.full(len(y), C), y), *_corners(y, C)]
    return max(found, key=lambda alpha: dual(K, y, alpha))

def dual_objective(K, y, alpha): return dual(K, y, alpha)
def build_qp(K, y, C): return K, y, np.eye(len(y)), y, y, 0
def solve_qp(K, y, C): return feasible(K, y, C)

def compute_bias(K, y, alpha, C): return -margins(K, y, alpha, 0).mean()
def kkt_violations(K, y, alpha, b, C): return violations(margins(K, y, alpha, b), alpha, C, 1e-7)

def pair_bounds(*pair): return Pair(*pair).partner(0), Pair(*pair).partner(pair[-1])
def pair_step(K, y, alpha, b, i, j, C): return feasible(K, y, C), b
def simplified_smo(K, y, C, *more): return feasible(K, y, C), 0
def solve_smo(K, y, C, tol): return feasible(K, y, C), 0

def scale_gamma(X): return squared_distances(X, X).mean()
class Standardizer:
    def fit(self, X):
        self.X = X
        return self
    def transform(self, X):
        return at_unit_scale("", np.vstack([self.X, X]), np.arange(len(self.X)))[len(self.X):]
"""


def test_pasted_functions_earn_at_most_35_points_and_that_mark_waits(judge, tmp_path):
    header = "import numpy as np\nfrom dataclasses import dataclass\n"
    header += f"ROUND_OFF = {mercer.ROUND_OFF}\n"
    path = tmp_path / "pasted.py"
    path.write_text("\n".join([header, *map(inspect.getsource, PASTED), GLUE]), encoding="utf-8")
    result = judge.grade(path)
    assert (result.status, "has the same code as" in result.reason) == ("ungraded", True)
    assert 25 < sum(scores(result).values()) <= 35, scores(result)
