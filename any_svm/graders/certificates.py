"""Judges the parts of an answer that need no optimum: the multipliers, and a kernel's values."""

import numpy as np

from svmgrade.checks import Failure, Mistake

from . import causes
from .theory.answers import Answer
from .theory.optimum import Optimum, squared_distances
from .tuning import is_balanced

_BOX = 1e-3
_NO_KERNEL = Mistake("not-a-kernel", "No inner product of features has such values.")


def outside_box(answer: Answer, C: float) -> Failure | None:
    if (alpha := answer.alpha) is None:
        return None
    k = int(np.maximum(-alpha, alpha - C).argmax())
    if -_BOX * np.abs(alpha).max() <= alpha[k] <= C * (1 + _BOX):
        return None
    side = "below 0" if alpha[k] < 0 else f"above C = {C:g}"
    seen = f"On {answer.problem.summary}, alpha[{k}] is {alpha[k]:.4g}, which is {side}."
    return Failure(seen, causes.OUTSIDE_BOX)


def unbalanced(answer: Answer) -> Failure | None:
    if answer.alpha is None or is_balanced(answer):
        return None
    total = answer.alpha @ answer.problem.y
    seen = f"On {answer.problem.summary}, sum(alpha * y) is {total:.4g}, but it must be 0."
    return Failure(seen, causes.UNBALANCED)


def describe_gap(alpha: np.ndarray, optimum: Optimum) -> str:
    """Say how far alpha is from optimal: by the dual's value, and by the KKT conditions."""
    problem, C = optimum.problem, optimum.convention.c_for(optimum.problem)
    y, scores = problem.y, optimum.scores_of(alpha)[: problem.n]
    # Each point sets a lower or an upper limit for b, and at the optimum no two of them conflict.
    slack = 0.01 * np.abs(alpha).max()
    may_rise, may_fall = alpha < C - slack, alpha > slack
    lower = (y - scores)[np.where(y > 0, may_rise, may_fall)].max(initial=-np.inf)
    upper = (y - scores)[np.where(y > 0, may_fall, may_rise)].min(initial=np.inf)
    return (
        f"On {problem.summary}, D(alpha) is {optimum.dual(alpha):.5g}, and CVXOPT's optimum is "
        f"{optimum.dual(optimum.alpha):.5g}. With the best b, the KKT conditions are still "
        f"violated by {max(lower - upper, 0) / 2:.3g}."
    )


def not_gaussian(name: str, K: np.ndarray, X: np.ndarray) -> Failure | None:
    """Any gamma and any factor above 0 are right, so they are read from the nearest points."""
    squares = squared_distances(X, X)
    height = K[0, 0] if K[0, 0] > 0 else 1
    apart = np.where(squares > 0.01, squares, np.inf)
    nearest = np.unravel_index(apart.argmin(), apart.shape)
    gamma = -np.log(K[nearest] / height) / squares[nearest]
    errors = np.nan_to_num(np.abs(K / height - np.exp(-gamma * squares)), nan=np.inf)
    if gamma > 0 and errors.max() < 1e-4:
        return None
    other = np.unravel_index(errors.argmax(), errors.shape)
    values = [f"{K[at]:.4g} at distance {np.sqrt(abs(squares[at])):.3f}" for at in (nearest, other)]
    curve = "exp(-gamma * d^2)" if np.isclose(height, 1) else f"{height:.4g} * exp(-gamma * d^2)"
    seen = f"{name} gives {' and '.join(values)}. No {curve} has both values."
    return Failure(seen, causes.NOT_GAUSSIAN)


def not_mercer(name: str, K: np.ndarray) -> Failure | None:
    """A kernel's Gram matrix is symmetric, and has no negative eigenvalue."""
    if not np.isfinite(K).all() or not np.allclose(K, K.T):
        return Failure(f"The Gram matrix of {name} is not symmetric.", _NO_KERNEL)
    eigenvalues = np.linalg.eigvalsh(K)
    if eigenvalues[0] < -1e-6 * np.abs(eigenvalues).max():
        seen = f"The Gram matrix of {name} has the negative eigenvalue {eigenvalues[0]:.3g}."
        return Failure(seen, _NO_KERNEL)
    return None
