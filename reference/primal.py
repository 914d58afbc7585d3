"""Training a linear SVM in its weights, with no multipliers and no kernel.

X has shape (n, d), one point a row, and y has shape (n,) and holds -1.0 and +1.0. The primal
objective is P(w, b) = 1/2 ||w||^2 + C sum_i max(0, 1 - y_i (w . x_i + b)).
No function may change its arguments.
"""

import cvxopt
import numpy as np

from . import _arguments


def solve_primal_qp(X: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, float]:
    """Return the (w, b) that minimise P. w has shape (d,), and b is not penalised.

    State this as a quadratic programme with one slack for each point, and solve it with
    `cvxopt.solvers.qp`. Points may repeat, and d may exceed n.

    P(w, b) must be within 0.5% of the optimum. CVXOPT's default accuracy is enough.
    """
    X, y = _arguments.labelled(X, y)
    _arguments.positive("C", C)
    n, d = X.shape
    # The variables are w, b and the slacks.
    P = np.diag(np.concatenate([np.ones(d), [0.0], np.zeros(n)]))
    q = np.concatenate([np.zeros(d + 1), np.full(n, C)])
    margin_rows = np.column_stack([y[:, None] * X, y, np.eye(n)])
    slack_rows = np.eye(len(q))[d + 1 :]
    G = -np.vstack([margin_rows, slack_rows])
    h = np.concatenate([-np.ones(n), np.zeros(n)])
    found = cvxopt.solvers.qp(*map(cvxopt.matrix, (P, q, G, h)), options={"show_progress": False})
    if found["status"] != "optimal":
        raise ValueError("CVXOPT did not converge. Are the features of about unit scale?")
    z = np.ravel(found["x"])
    return z[:d], float(z[d])


def hinge_subgradient(
    X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float, C: float
) -> tuple[np.ndarray, float]:
    """Return (g_w, g_b), a subgradient of P at (w, b). g_w has shape (d,), and g_b is a number.

    Where P is smooth, this is its gradient. A point whose margin is exactly 1 makes a kink. It may
    count fully, not at all, or with any share in between, but with the same share in g_w and g_b.
    """
    X = _arguments.finite("X", X, 2)
    y, w = _arguments.vector("y", y, len(X)), _arguments.vector("w", w, X.shape[1])
    _arguments.positive("C", C)
    pulls = C * y * (y * (X @ w + b) < 1)
    return w - pulls @ X, float(-pulls.sum())


def pegasos(X: np.ndarray, y: np.ndarray, lam: float, n_steps: int, seed: int) -> np.ndarray:
    """Return w, of shape (d,), after n_steps steps of stochastic subgradient descent on

        F(w) = lam/2 ||w||^2 + 1/n sum_i max(0, 1 - y_i w . x_i)

    There is no bias, so add no column to X. Start from w = 0. Step t = 1, 2, ... takes one point,
    and moves w by 1 / (lam t) times a subgradient of F for that point alone, downhill.

    Draw the points from seed with any generator, or go through them in any order that gives each
    an equal share. You may project w onto the ball of radius 1 / sqrt(lam) after each step, and
    you may return an average of the steps' w in place of the last one.

    After 10,000 steps, F(w) must be within 2% of the optimum for at least two of three seeds. In
    one problem the features are only about 0.03 in size, and lam is 0.0002.
    """
    X, y = _arguments.labelled(X, y)
    _arguments.positive("lam", lam)
    _arguments.positive("n_steps", n_steps)
    drawn = np.random.default_rng(seed).integers(len(y), size=n_steps)
    signed = y[:, None] * X
    w = np.zeros(X.shape[1])
    for t, i in enumerate(drawn.tolist(), start=1):
        step = 1 / (lam * t)
        has_loss = signed[i].dot(w) < 1
        w *= 1 - step * lam
        if has_loss:
            w += step * signed[i]
    return w


def multiclass_hinge_loss(X: np.ndarray, labels: np.ndarray, W: np.ndarray, lam: float) -> float:
    """Return L(W) = lam/2 sum(W^2) + 1/n sum_i sum_{c != labels[i]} max(0, 1 + S_ic - S_i,own).

    W has shape (d, k), one column for each class, and the scores are S = X @ W. S_i,own is the
    score of point i for its own class. labels holds n integers from 0 to k - 1. A class may have
    no points, and lam may be 0.
    """
    X, labels, W = _classified(X, labels, W)
    return float(lam / 2 * np.sum(W**2) + _hinges(X, labels, W).sum() / len(X))


def multiclass_hinge_gradient(
    X: np.ndarray, labels: np.ndarray, W: np.ndarray, lam: float
) -> np.ndarray:
    """Return the gradient of `multiclass_hinge_loss` in W. It has the shape of W, (d, k).

    The arguments are the same. Where 1 + S_ic - S_i,own is exactly 0, the loss has a kink, and any
    subgradient is right.
    """
    X, labels, W = _classified(X, labels, W)
    slopes = (_hinges(X, labels, W) > 0).astype(float)
    slopes[np.arange(len(X)), labels] = -slopes.sum(axis=1)
    return np.asarray(lam * W + X.T @ slopes / len(X))


def _hinges(X: np.ndarray, labels: np.ndarray, W: np.ndarray) -> np.ndarray:
    """Return the (n, k) terms of the loss, with 0 for each point's own class."""
    scores, own = X @ W, (np.arange(len(X)), labels)
    hinges = np.maximum(0, 1 + scores - scores[own][:, None])
    hinges[own] = 0
    return np.asarray(hinges)


def _classified(X: np.ndarray, labels: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, ...]:
    X, W = _arguments.finite("X", X, 2), _arguments.finite("W", W, 2)
    labels = _arguments.vector("labels", labels, len(X))
    if not np.isin(labels, np.arange(W.shape[1])).all():
        raise ValueError(f"labels must be whole numbers from 0 to {W.shape[1] - 1}")
    return X, labels.astype(int), W
