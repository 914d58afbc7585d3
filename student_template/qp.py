"""The dual problem, and its solution by a general quadratic programming solver.

    maximise    D(alpha) = sum_i alpha_i - 1/2 sum_ij alpha_i alpha_j y_i y_j K_ij
    subject to  0 <= alpha_i <= C  and  sum_i alpha_i y_i = 0

K is a positive semidefinite (n, n) matrix, often singular. y has shape (n,) and holds both -1.0
and +1.0. No function may change its arguments.
"""

import numpy as np


def dual_objective(K: np.ndarray, y: np.ndarray, alpha: np.ndarray) -> float:
    """Return D(alpha), for any alpha of shape (n,), feasible or not.

    At the optimum it equals the primal objective.
    """
    raise NotImplementedError


def build_qp(K: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, ...]:
    """Return (P, q, G, h, A, b): the dual in CVXOPT's form, in the variable alpha.

        minimise 1/2 alpha' P alpha + q' alpha  subject to  G alpha <= h  and  A alpha = b

    The objective must be exactly -D(alpha), so add no ridge here. P is (n, n), q is (n,), and
    G and A have n columns. Their rows may come in any order and at any scale. C = inf is the
    hard margin, where alpha has no upper bound: every entry that you return must still be finite.
    NumPy arrays and CVXOPT matrices are both accepted.
    """
    raise NotImplementedError


def solve_qp(K: np.ndarray, y: np.ndarray, C: float) -> np.ndarray:
    """Return the optimal alpha, of shape (n,), to the accuracy of `cvxopt.solvers.qp`'s defaults.

    It satisfies 0 <= alpha <= C, sum(alpha * y) = 0 and the KKT conditions.

    C = inf is the hard margin. If the classes are then not separable there is no optimum: raise
    ValueError. CVXOPT may not raise by itself, and with a ridge on P it even reports success.
    Only clear cases are asked: separable ones have multipliers below 1000.
    """
    raise NotImplementedError
