"""The dual problem, and its solution by a general quadratic programming solver.

    maximise    D(alpha) = sum_i alpha_i - 1/2 sum_ij alpha_i alpha_j y_i y_j K_ij
    subject to  0 <= alpha_i <= C  and  sum_i alpha_i y_i = 0

K is a positive semidefinite (n, n) matrix, often singular. y has shape (n,) and holds both -1.0
and +1.0. No function may change its arguments.
"""

import cvxopt
import numpy as np

from . import _arguments


def dual_objective(K: np.ndarray, y: np.ndarray, alpha: np.ndarray) -> float:
    """Return D(alpha), for any alpha of shape (n,), feasible or not.

    At the optimum it equals the primal objective.
    """
    K, y = _arguments.problem(K, y)
    alpha = _arguments.vector("alpha", alpha, len(y))
    signed = alpha * y
    return float(alpha.sum() - signed @ K @ signed / 2)


def build_qp(K: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, ...]:
    """Return (P, q, G, h, A, b): the dual in CVXOPT's form, in the variable alpha.

        minimise 1/2 alpha' P alpha + q' alpha  subject to  G alpha <= h  and  A alpha = b

    The objective must be exactly -D(alpha), so add no ridge here. P is (n, n), q is (n,), and
    G and A have n columns. Their rows may come in any order and at any scale. C = inf is the
    hard margin, where alpha has no upper bound: every entry that you return must still be finite.
    NumPy arrays and CVXOPT matrices are both accepted.
    """
    K, y = _arguments.problem(K, y)
    _arguments.positive("C", C, may_be_infinite=True)
    n = len(y)
    P = np.outer(y, y) * K
    q = -np.ones(n)
    G, h = -np.eye(n), np.zeros(n)
    if np.isfinite(C):
        G, h = np.vstack([G, np.eye(n)]), np.concatenate([h, np.full(n, C)])
    return P, q, G, h, y.reshape(1, n), np.zeros(1)


def solve_qp(K: np.ndarray, y: np.ndarray, C: float) -> np.ndarray:
    """Return the optimal alpha, of shape (n,), to the accuracy of `cvxopt.solvers.qp`'s defaults.

    It satisfies 0 <= alpha <= C, sum(alpha * y) = 0 and the KKT conditions.

    C = inf is the hard margin. If the classes are then not separable there is no optimum: raise
    ValueError. CVXOPT may not raise by itself, and with a ridge on P it even reports success.
    Only clear cases are asked: separable ones have multipliers below 1000.
    """
    P, q, G, h, A, b = (cvxopt.matrix(part) for part in build_qp(K, y, C))
    inseparable = "the classes are not separable, so a hard margin has no solution"
    try:
        solution = cvxopt.solvers.qp(P, q, cvxopt.sparse(G), h, A, b, options=_QUIET)
    except (ArithmeticError, ValueError) as error:
        raise ValueError(inseparable if np.isinf(C) else "K is not a kernel matrix") from error
    alpha = np.clip(np.ravel(solution["x"]), 0, C)
    # The status can be wrong either way, so look at the answer itself.
    if np.isinf(C) and not _separates(K, y, alpha):
        raise ValueError(inseparable)
    return np.asarray(alpha)


_QUIET = {"show_progress": False}
_RUNAWAY = 1e10  # above this, round-off in the scores can look like a gap


def _separates(K: np.ndarray, y: np.ndarray, alpha: np.ndarray) -> bool:
    """Whether alpha separates the classes. At a hard-margin optimum their scores lie 2 apart."""
    y = np.asarray(y)
    if alpha.max() > _RUNAWAY:
        return False
    scores = K @ (alpha * y)
    return bool(abs(scores[y > 0].min() - scores[y < 0].max() - 2) < 0.01)
