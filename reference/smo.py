"""Sequential minimal optimisation: solve the dual two multipliers at a time.

K is a positive semidefinite (n, n) matrix. y has shape (n,) and holds both -1.0 and +1.0. C is
finite. The error of point k is E_k = f(x_k) - y_k, with f(x_k) = sum_i alpha_i y_i K[i, k] + b.

Nothing in this stage may call a QP or SVM solver, your own `solve_qp` included. Each of the two
solvers makes its own steps, and does not just return what the other finds. No function may change
its arguments.
"""

import numpy as np

from . import _arguments

_FLAT = 1e-12  # an eta below this counts as 0
_SMALLEST_MOVE = 1e-5


def pair_bounds(
    alpha_i: float, alpha_j: float, y_i: float, y_j: float, C: float
) -> tuple[float, float]:
    """Return (L, H), the lowest and highest value that alpha_j can move to.

    alpha_i moves with it, so that y_i alpha_i + y_j alpha_j stays the same, and both must stay
    inside [0, C].
    """
    _arguments.positive("C", C)
    if y_i == y_j:
        return max(0.0, alpha_i + alpha_j - C), min(C, alpha_i + alpha_j)
    return max(0.0, alpha_j - alpha_i), min(C, C + alpha_j - alpha_i)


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
    K, y = _arguments.problem(K, y)
    alpha = _arguments.vector("alpha", alpha, len(y))
    new_alpha = alpha.copy()
    errors = K @ (alpha * y) + b - y
    E_i, E_j = errors[i], errors[j]
    low, high = pair_bounds(alpha[i], alpha[j], y[i], y[j], C)
    eta = K[i, i] + K[j, j] - 2 * K[i, j]
    if eta > _FLAT:
        new_j = min(max(alpha[j] + y[j] * (E_i - E_j) / eta, low), high)
    elif abs(E_i - E_j) > _FLAT:  # equal points: D rises all the way to one end
        new_j = high if y[j] * (E_i - E_j) > 0 else low
    else:
        new_j = alpha[j]
    move_j = new_j - alpha[j]
    if abs(move_j) < _FLAT:
        return new_alpha, b
    move_i = -y[i] * y[j] * move_j
    new_alpha[i] = _snapped(alpha[i] + move_i, C)
    new_alpha[j] = _snapped(alpha[j] + move_j, C)

    b_i = b - E_i - y[i] * move_i * K[i, i] - y[j] * move_j * K[i, j]
    b_j = b - E_j - y[i] * move_i * K[i, j] - y[j] * move_j * K[j, j]
    if 0 < new_alpha[i] < C:
        return new_alpha, float(b_i)
    if 0 < new_alpha[j] < C:
        return new_alpha, float(b_j)
    return new_alpha, float(b_i + b_j) / 2


def _snapped(value: float, C: float) -> float:
    """Put a multiplier exactly on its bound if only round-off keeps it away."""
    return 0.0 if value < _FLAT * C else C if value > C - _FLAT * C else value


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
    K, y = _arguments.problem(K, y)
    _arguments.positive("C", C)
    rng = np.random.default_rng(seed)
    n = len(y)
    alpha, b = np.zeros(n), 0.0
    quiet_sweeps = 0
    while quiet_sweeps < max_passes:
        quiet_sweeps += 1
        for i in range(n):
            E_i = K[i] @ (alpha * y) + b - y[i]
            if (y[i] * E_i < -tol and alpha[i] < C) or (y[i] * E_i > tol and alpha[i] > 0):
                j = (i + int(rng.integers(1, n))) % n
                before = alpha
                alpha, b = pair_step(K, y, alpha, b, i, j, C)
                if abs(alpha[j] - before[j]) >= _SMALLEST_MOVE:
                    quiet_sweeps = 0
    return alpha, b


def solve_smo(K: np.ndarray, y: np.ndarray, C: float, tol: float) -> tuple[np.ndarray, float]:
    """Return (alpha, b) such that alpha is feasible and every KKT violation is at most tol.

    The checks allow 10 * tol. It must hold on every problem: with equal points (eta = 0), with a
    singular K, and with no free multiplier at the optimum. tol goes down to 1e-6 on small
    problems, where the last moves are far smaller than the 1e-5 that `pair_step` may skip.

    Each step moves one pair, chosen in any way you like. Keep the errors in an array and update it
    after each step, so that n = 500 fits the time limit.
    """
    K, y = _arguments.problem(K, y)
    _arguments.positive("C", C)
    _arguments.positive("tol", tol)
    alpha = np.zeros(len(y))
    # r[k] is the bias that would put point k on its margin. At alpha = 0 that is its label.
    r = y.copy()
    can_rise, can_fall = y > 0, y < 0  # the ways in which alpha[k] * y[k] can still move
    while True:
        # The maximal violating pair. r[i] - r[j] is the gap.
        i = np.where(can_rise, r, -np.inf).argmax()
        j = np.where(can_fall, r, np.inf).argmin()
        if r[i] - r[j] <= tol:
            return alpha, float(r[i] + r[j]) / 2

        low, high = pair_bounds(alpha[i], alpha[j], y[i], y[j], C)
        slope = y[j] * (r[j] - r[i])
        # Equal points have eta = 0. A tiny eta in its place sends them to the better end.
        eta = max(K[i, i] + K[j, j] - 2 * K[i, j], _FLAT)
        best = alpha[j] + slope / eta
        delta_j = min(max(best, low), high) - alpha[j]
        delta_i = -y[i] * y[j] * delta_j

        r -= y[i] * delta_i * K[i] + y[j] * delta_j * K[j]
        for k, delta in ((i, delta_i), (j, delta_j)):
            alpha[k] = _snapped(alpha[k] + delta, C)
            can_rise[k] = alpha[k] < C if y[k] > 0 else alpha[k] > 0
            can_fall[k] = alpha[k] > 0 if y[k] > 0 else alpha[k] < C
