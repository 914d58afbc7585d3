"""Optima for the bank: CVXOPT at a tight tolerance, believed only with a certificate."""

import cvxopt
import numpy as np

from .qp import build_qp, dual_objective

_LARGEST_GAP = 1e-8


def optimum(K: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, float] | None:
    """(alpha, b) with a relative duality gap below 1e-8, or None. CVXOPT's status is ignored."""
    P, q, G, h, A, b = (cvxopt.matrix(part) for part in build_qp(C * K, y, 1.0))  # in alpha / C
    for solver, tolerance in ((None, 1e-12), ("ldl", 1e-10)):
        options = dict.fromkeys(("abstol", "reltol", "feastol"), tolerance)
        options |= {"show_progress": False, "maxiters": 40}
        try:
            found = cvxopt.solvers.qp(
                P, q, cvxopt.sparse(G), h, A, b, None, solver, options=options
            )
        except (ArithmeticError, ValueError):
            continue
        share = np.clip(np.ravel(found["x"]), 0, 1)
        alpha = C * np.where(share < 1e-9, 0, np.where(share > 1 - 1e-9, 1, share))
        scores = K @ (alpha * y)
        # With p positive labels, the hinge loss is least from the p-th of these to the next.
        positives = int((y > 0).sum())
        bias = float(np.sort(y - scores)[positives - 1 : positives + 1].mean())
        primal = scores @ (alpha * y) / 2 + C * np.maximum(0, 1 - y * (scores + bias)).sum()
        gap = abs(primal - dual_objective(K, y, alpha)) + abs(alpha @ y)
        if gap < _LARGEST_GAP * primal:
            return alpha, bias
    return None


def by_default_settings(K: np.ndarray, y: np.ndarray, C: float) -> tuple[str, np.ndarray]:
    """What a plain call of CVXOPT says, so that the bank asks for nothing beyond it."""
    parts = (cvxopt.matrix(part) for part in build_qp(K, y, C))
    try:
        found = cvxopt.solvers.qp(*parts, options={"show_progress": False})
    except (ArithmeticError, ValueError) as error:
        return type(error).__name__, np.zeros(len(y))
    return found["status"], np.ravel(found["x"])


def steps_needed(K: np.ndarray, y: np.ndarray, C: float, tol: float) -> int:
    """By second-order selection (Fan, Chen and Lin 2005), the best of the usual rules."""
    beta, errors, steps = np.zeros(len(y)), -y, 0
    while True:
        room_above, room_below = np.maximum(0, C * y) - beta, beta - np.minimum(0, C * y)
        i = np.where(room_above > 1e-12 * C, errors, np.inf).argmin()
        gaps = np.where(room_below > 1e-12 * C, errors - errors[i], 0).clip(min=0)
        if gaps.max() <= tol:
            return steps
        eta = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], 1e-12)
        j = (gaps**2 / eta).argmax()
        step = min(gaps[j] / eta[j], room_above[i], room_below[j])
        beta[i] += step
        beta[j] -= step
        errors, steps = errors + step * (K[i] - K[j]), steps + 1
