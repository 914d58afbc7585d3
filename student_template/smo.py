"""Sequential minimal optimisation: solve the dual two multipliers at a time.

K is a positive semidefinite (n, n) matrix. y has shape (n,) and holds both -1.0 and +1.0. C is
finite. The error of point k is E_k = f(x_k) - y_k, with f(x_k) = sum_i alpha_i y_i K[i, k] + b.

Nothing in this stage may call a QP or SVM solver, your own `solve_qp` included. Each of the two
solvers makes its own steps, and does not just return what the other finds. No function may change
its arguments.
"""

import numpy as np


def pair_bounds(
    alpha_i: float, alpha_j: float, y_i: float, y_j: float, C: float
) -> tuple[float, float]:
    """Return (L, H), the lowest and highest value that alpha_j can move to.

    alpha_i moves with it, so that y_i alpha_i + y_j alpha_j stays the same, and both must stay
    inside [0, C].
    """
    raise NotImplementedError


def pair_step(
    K: np.ndarray, y: np.ndarray, alpha: np.ndarray, b: float, i: int, j: int, C: float
) -> tuple[np.ndarray, float]:
    """Return (new_alpha, new_b) after the best move of multipliers i and j, where i != j.

    alpha is feasible. Leave it as it is and return a new (n,) array. With
    eta = K[i, i] + K[j, j] - 2 K[i, j], the best alpha_j is alpha_j + y_j (E_i - E_j) / eta,
    clipped to [L, H], and alpha_i follows it. A move of less than 1e-5 may be skipped.

    If the pair moved and one of the two is now free (strictly between 0 and C), new_b must put
    that point on the margin: its new error is 0. Otherwise any finite new_b will do.

    Equal points give eta = 0 or, by round-off, a tiny number of either sign. The answer must then
    be finite, feasible and no worse than before.
    """
    raise NotImplementedError


def simplified_smo(
    K: np.ndarray, y: np.ndarray, C: float, tol: float, max_passes: int, seed: int
) -> tuple[np.ndarray, float]:
    """Return (alpha, b), starting from alpha = 0 and b = 0.

    Sweep over all points. For each i that violates its KKT condition by more than tol, draw a
    random partner j != i and make the pair step. Stop after max_passes quiet sweeps in a row:
    sweeps in which no multiplier moved by 1e-5 or more. Use seed for your random numbers.

    The answer must be feasible on every problem, even with equal points. With max_passes = 200,
    alpha and b must be near the optimum on nearly all well-posed problems.
    """
    raise NotImplementedError


def solve_smo(K: np.ndarray, y: np.ndarray, C: float, tol: float) -> tuple[np.ndarray, float]:
    """Return (alpha, b) such that alpha is feasible and every KKT violation is at most tol.

    The checks allow 10 * tol. It must hold on every problem: with equal points (eta = 0), with a
    singular K, and with no free multiplier at the optimum. tol goes down to 1e-6 on small
    problems, where the last moves are far smaller than the 1e-5 that `pair_step` may skip.

    Each step moves one pair, chosen in any way you like. Keep the errors in an array and update it
    after each step, so that n = 500 fits the time limit.
    """
    raise NotImplementedError
