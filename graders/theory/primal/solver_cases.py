"""Problems for the two primal solvers, each with the certified least value of its objective."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graders.theory import formulas
from graders.theory.cases.bank_tools import Data, Rng, collect, reference, restored
from svmgrade.checks import Mistake, Student, parts, scalar, stored, vector

QP_EXCESS = 0.005
PEGASOS_EXCESS = 0.02
PEGASOS_STEPS = 10_000

MANY_POINTS = Mistake(
    "pegasos-many-points",
    "n_steps counts steps, not passes over the data, and a step looks at one point only.",
    "handout/primal.md#pegasos",
)


@dataclass(frozen=True, eq=False)
class Primal:
    """A linear problem. `strength` is C for the QP, and lam for Pegasos."""

    X: np.ndarray
    y: np.ndarray
    strength: float
    least: float

    def qp_objective(self, w: np.ndarray, b: float) -> float:
        return formulas.hinge_objective(float(w @ w), self.y * (self.X @ w + b), self.strength)

    def pegasos_objective(self, w: np.ndarray) -> float:
        margins = self.y * (self.X @ w)
        return formulas.hinge_objective(self.strength * float(w @ w), margins, 1 / len(self.y))


def ask_qp(solution: Any, X: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, float]:
    w, b = parts(solution.solve_primal_qp(X, y, C), "w", "b")
    return vector(w, X.shape[1], "w"), scalar(b, "b")


def ask_pegasos(student: Student, p: Primal, seed: int) -> np.ndarray:
    return vector(student.pegasos(p.X, p.y, p.strength, PEGASOS_STEPS, seed), p.X.shape[1], "w")


def _classes(rng: Rng, n: int, d: int, distance: float) -> tuple[np.ndarray, np.ndarray]:
    """Draw two classes of unequal size, whose centres are that far apart."""
    y = rng.permutation(np.where(np.arange(n) < 0.4 * n, 1.0, -1.0))
    direction = (-1.0) ** np.arange(d) / np.sqrt(d)
    X = rng.normal(0, 0.7 / np.sqrt(d), (n, d)) + np.outer(y, distance / 2 * direction)
    return X.round(2), y


def _with_clear_bias(rng: Rng, k: int) -> dict[str, Any] | None:
    """Draw the k-th QP problem. Its b is one number, far from 0, and of alternating sign."""
    n, d, C = [(7, 2, 2.0), (12, 3, 0.5), (9, 1, 10.0), (8, 20, 3.0), (60, 4, 0.05)][k]
    X, y = _classes(rng, n, d, 1.2)
    X[0], y[0] = X[1], -y[1]  # no boundary gets both right, so a slack is needed
    X[:, ::2] += 1.5 * (-1) ** k
    if (found := reference("_oracle").optimum(X @ X.T, y, C)) is None:
        return None
    alpha, b = found
    if b * (-1) ** k > -0.5 or not np.any((alpha > 0.05 * C) & (alpha < 0.95 * C)):
        return None
    return {"X": X, "y": y, "strength": C, "least": formulas.dual(X @ X.T, y, alpha)}


def draw_qp_problems(rng: Rng) -> Data:
    return collect(5, lambda k: _with_clear_bias(rng, k))


def _without_bias(X: np.ndarray, y: np.ndarray, lam: float) -> dict[str, Any] | None:
    """Find the least F. With each point's mirror image in the other class, b = 0 is optimal."""
    both, labels = np.vstack([X, -X]), np.concatenate([y, -y])
    K = both @ both.T
    if (found := reference("_oracle").optimum(K, labels, 1 / (lam * len(labels)))) is None:
        return None
    return {"X": X, "y": y, "strength": lam, "least": lam * formulas.dual(K, labels, found[0])}


def _pegasos_problem(rng: Rng, k: int) -> dict[str, Any] | None:
    """Draw the k-th problem. Each shows another kind of mistake."""
    if k == 0:  # each point has a feature of its own, so none may be left out
        X = np.diag(rng.uniform(0.9, 1.1, 4).round(2))
        return _without_bias(X, np.array([1.0, -1.0, -1.0, 1.0]), 0.3)
    if k == 1:  # w is long, so steps that are too small do not get there
        X, y = _classes(rng, 10, 2, 1.6)
        return _without_bias((X / 20).round(4), y, 0.0002)
    # The points pull in many directions, so steps that stay too large keep w from settling.
    return _without_bias(*_classes(rng, 40, 12, 0.6), 0.016)


def _draw_pegasos_problems(rng: Rng) -> Data:
    return collect(3, lambda k: _pegasos_problem(rng, k))


qp_problems = restored(stored("primal.qp")(draw_qp_problems), Primal)
pegasos_problems = restored(stored("primal.pegasos")(_draw_pegasos_problems), Primal)


def points_used(student: Student, n_steps: int) -> int:
    """Count the points that went into w. Each has a feature of its own here."""
    y = np.resize([1.0, -1.0], 12)
    w = vector(student.pegasos(np.eye(12), y, 0.5, n_steps, 0), 12, "w")
    return int(np.sum(np.abs(w) > 1e-6))
