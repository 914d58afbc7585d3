"""Large data: linear solvers that need no Gram matrix, and features that stand in for a kernel.

X has shape (n, d), one point a row. y has shape (n,) and holds both -1.0 and +1.0. The RBF kernel
is k(a, b) = exp(-gamma * ||a - b||^2). Nothing in this stage may call a QP solver or a general
optimiser; an LP solver is allowed. No function may change its arguments.
"""

import numpy as np


def dual_coordinate_descent(
    X: np.ndarray, y: np.ndarray, C: float, tol: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return (w, alpha), of shapes (d,) and (n,), for the linear SVM with no bias: f(x) = w . x.

        P(w) = 1/2 ||w||^2 + C sum_i max(0, 1 - y_i w . x_i)
        D(alpha) = sum(alpha) - 1/2 ||w||^2,  where  w = sum_i alpha_i y_i x_i

    The only constraint is 0 <= alpha <= C. Add no column to X. Sweep over the points, each time
    in a new random order drawn from seed. Give each alpha_i its best value, and update w by the
    change. A row of X may be all zeros.

    Stop when P(w) - D(alpha) <= tol * P(w); the checks allow 2 * tol. On small problems tol goes
    down to 1e-6, which can take thousands of sweeps. One problem has n = 20,000, d = 20 and
    tol = 0.01: an (n, n) matrix does not fit in memory, and one step must cost O(d).
    """
    raise NotImplementedError


def l1_svm(X: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, float]:
    """Return the (w, b) that minimise sum_j |w_j| + C sum_i max(0, 1 - y_i (w . x_i + b)).

    b is not penalised. State this as a linear programme, and solve it with `cvxopt.solvers.lp`
    at its default accuracy or with another LP solver. n is at most 60, and d may exceed n.

    The objective must be within 1e-4 * max(1, optimum) of the optimum. A weight that is 0 at the
    optimum must be below 1e-3 in size; only clear cases are asked.
    """
    raise NotImplementedError


def cosine_kernel(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Return the (n, m) matrix with K[i, j] = A[i] . B[j] / (||A[i]|| ||B[j]||).

    A has shape (n, d) and B has shape (m, d). If either row is all zeros, the entry is 0. Every
    other row has a length of at least 0.1.
    """
    raise NotImplementedError


def fourier_features(X: np.ndarray, n_features: int, gamma: float, seed: int) -> np.ndarray:
    """Return random features Z, of shape (n, n_features), such that Z @ Z.T estimates k(X, X).

    Draw independent frequencies w with normal entries of variance 2 * gamma. A column is
    sqrt(2 / n_features) * cos(w . x + u), with its own w and its own u uniform on [0, 2 pi).
    A cosine and a sine of each w . x, with no u, are right too: n_features is even.

    With 20,000 features, every entry of Z @ Z.T must be within 0.1 of the kernel, and its mean
    over five seeds within 0.045. The same seed must give the same map for any X of that width,
    and another seed another map.
    """
    raise NotImplementedError


def nystroem_features(X: np.ndarray, landmarks: np.ndarray, gamma: float) -> np.ndarray:
    """Return Z(X), one row a point, such that Z(A) @ Z(B).T = k(A, L) @ pinv(k(L, L)) @ k(L, B).

    L is `landmarks`, of shape (m, d). Any such map will do, to within 1e-3 an entry. It has at
    most m columns, and may not depend on X, because A and B are mapped in separate calls.

    Landmarks may repeat, which makes k(L, L) singular. Only clear cases are asked: each of its
    eigenvalues is 0 but for round-off, or at least 0.01.
    """
    raise NotImplementedError
