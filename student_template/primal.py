"""Training a linear SVM in its weights, with no multipliers and no kernel.

X has shape (n, d), one point a row, and y has shape (n,) and holds -1.0 and +1.0. The primal
objective is P(w, b) = 1/2 ||w||^2 + C sum_i max(0, 1 - y_i (w . x_i + b)).
No function may change its arguments.
"""

import numpy as np


def solve_primal_qp(X: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, float]:
    """Return the (w, b) that minimise P. w has shape (d,), and b is not penalised.

    State this as a quadratic programme with one slack for each point, and solve it with
    `cvxopt.solvers.qp`. Points may repeat, and d may exceed n.

    P(w, b) must be within 0.5% of the optimum. CVXOPT's default accuracy is enough.
    """
    raise NotImplementedError


def hinge_subgradient(
    X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float, C: float
) -> tuple[np.ndarray, float]:
    """Return (g_w, g_b), a subgradient of P at (w, b). g_w has shape (d,), and g_b is a number.

    Where P is smooth, this is its gradient. A point whose margin is exactly 1 makes a kink. It may
    count fully, not at all, or with any share in between, but with the same share in g_w and g_b.
    """
    raise NotImplementedError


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
    raise NotImplementedError


def multiclass_hinge_loss(X: np.ndarray, labels: np.ndarray, W: np.ndarray, lam: float) -> float:
    """Return L(W) = lam/2 sum(W^2) + 1/n sum_i sum_{c != labels[i]} max(0, 1 + S_ic - S_i,own).

    W has shape (d, k), one column for each class, and the scores are S = X @ W. S_i,own is the
    score of point i for its own class. labels holds n integers from 0 to k - 1. A class may have
    no points, and lam may be 0.
    """
    raise NotImplementedError


def multiclass_hinge_gradient(
    X: np.ndarray, labels: np.ndarray, W: np.ndarray, lam: float
) -> np.ndarray:
    """Return the gradient of `multiclass_hinge_loss` in W. It has the shape of W, (d, k).

    The arguments are the same. Where 1 + S_ic - S_i,own is exactly 0, the loss has a kink, and any
    subgradient is right.
    """
    raise NotImplementedError
