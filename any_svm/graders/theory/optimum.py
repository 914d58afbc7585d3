"""The optimum of a problem, under each of the conventions by which people define an SVM."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import cvxopt
import numpy as np

from .problems import Problem

Bias = Literal["free", "regularised", "none"]
_OPTIONS = {"show_progress": False, "abstol": 1e-8, "reltol": 1e-8}


@dataclass(frozen=True)
class Convention:
    """What a solver means by an SVM. The defaults are the textbook's, with a linear kernel."""

    factor: float = 1  # the C that is solved for, over the C of the problem
    has_fixed_c: bool = False  # then `factor` is C itself, whatever the problem says
    bias: Bias = "free"
    is_squared: bool = False  # the hinge loss is squared
    gamma: float | None = None  # the kernel is exp(-gamma ||a - b||^2)

    def c_for(self, problem: Problem) -> float:
        return self.factor * (1 if self.has_fixed_c else problem.C)

    def gram(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """Return the kernel's values. A regularised bias is one more feature, which is always 1."""
        values = A @ B.T if self.gamma is None else np.exp(-self.gamma * squared_distances(A, B))
        return np.asarray(values + (self.bias == "regularised"))


HARD_MARGIN = Convention(factor=1e4, has_fixed_c=True)


@dataclass(frozen=True)
class Optimum:
    """A solved problem. `scores` and `decisions` are f without and with b, at `problem.points`."""

    problem: Problem
    convention: Convention
    alpha: np.ndarray
    b: float

    @cached_property
    def K(self) -> np.ndarray:
        return self.convention.gram(self.problem.points, self.problem.X)

    @cached_property
    def scores(self) -> np.ndarray:
        return self.scores_of(self.alpha)

    @property
    def decisions(self) -> np.ndarray:
        return np.asarray(self.scores + self.b)

    @cached_property
    def spread(self) -> float:
        """How much f varies over the training points. Errors are measured as shares of it."""
        return float(self.scores[: self.problem.n].std()) + 1e-12

    def scores_of(self, alpha: np.ndarray) -> np.ndarray:
        return np.asarray(self.K @ (alpha * self.problem.y))

    def dual(self, alpha: np.ndarray) -> float:
        scores = self.scores_of(alpha)[: self.problem.n]
        return float(alpha.sum() - scores @ (alpha * self.problem.y) / 2)


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return np.asarray(np.sum(A**2, axis=1)[:, None] + np.sum(B**2, axis=1) - 2 * A @ B.T)


def solve(problem: Problem, convention: Convention) -> Optimum:
    return Optimum(problem, convention, *_solve_dual(problem, convention))


@lru_cache(maxsize=20_000)
def _solve_dual(problem: Problem, convention: Convention) -> tuple[np.ndarray, float]:
    """Solve with CVXOPT. Only a free bias brings the constraint sum(alpha y) = 0."""
    y, identity, C = problem.y, np.eye(problem.n), convention.c_for(problem)
    P = np.outer(y, y) * convention.gram(problem.X, problem.X)
    G, h = -identity, np.zeros(problem.n)
    if convention.is_squared:
        P = P + identity / (2 * C)
    else:
        G, h = np.vstack([G, identity]), np.r_[h, h + C]
    balance = (y[None, :], np.zeros(1)) if convention.bias == "free" else ()
    parts = map(cvxopt.matrix, (P, -np.ones(problem.n), G, h, *balance))
    found = cvxopt.solvers.qp(*parts, options=_OPTIONS)
    return np.ravel(found["x"]), float(found["y"][0]) if balance else 0.0
