"""Large data: linear solvers that need no Gram matrix, and features that stand in for a kernel.

X has shape (n, d), one point a row. y has shape (n,) and holds both -1.0 and +1.0. The RBF kernel
is k(a, b) = exp(-gamma * ||a - b||^2). Nothing in this stage may call a QP solver or a general
optimiser; an LP solver is allowed. No function may change its arguments.
"""

from collections.abc import Iterator

import cvxopt
import numpy as np

from . import _arguments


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
    X, y = _arguments.labelled(X, y)
    _arguments.positive("C", C)
    if not tol >= _SMALLEST_TOL:
        raise ValueError(f"tol must be at least {_SMALLEST_TOL:g}, not {tol}")
    return next((w, alpha) for w, alpha, gap in _sweeps(X, y, C, seed) if gap <= tol)


_SMALLEST_TOL = 1e-12  # round-off may keep a smaller gap out of reach for ever


def _sweeps(
    X: np.ndarray, y: np.ndarray, C: float, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Yield w, alpha and the relative duality gap after each sweep."""
    rng = np.random.default_rng(seed)
    signed = y[:, None] * X
    curvatures = np.sum(X * X, axis=1)
    # Along the multiplier of a zero row, D is a line that rises all the way to C.
    alpha = np.where(curvatures > 0, 0.0, C)
    movable = np.flatnonzero(curvatures)
    w = np.zeros(X.shape[1])
    while True:
        for i in rng.permutation(movable).tolist():
            best = alpha[i] + (1 - signed[i].dot(w)) / curvatures[i]
            clipped = min(max(best, 0.0), C)
            if clipped != alpha[i]:
                w += (clipped - alpha[i]) * signed[i]
                alpha[i] = clipped
        primal = w @ w / 2 + C * np.maximum(0, 1 - signed @ w).sum()
        yield w, alpha, (primal - (alpha.sum() - w @ w / 2)) / primal


def l1_svm(X: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, float]:
    """Return the (w, b) that minimise sum_j |w_j| + C sum_i max(0, 1 - y_i (w . x_i + b)).

    b is not penalised. State this as a linear programme, and solve it with `cvxopt.solvers.lp`
    at its default accuracy or with another LP solver. n is at most 60, and d may exceed n.

    The objective must be within 1e-4 * max(1, optimum) of the optimum. A weight that is 0 at the
    optimum must be below 1e-3 in size; only clear cases are asked.
    """
    X, y = _arguments.labelled(X, y)
    _arguments.positive("C", C)
    w, b, _ = _l1_programme(X, y, C)
    return w, b


def _l1_programme(X: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, float, np.ndarray]:
    """Return w, b, and the multipliers of the margin constraints."""
    n, d = X.shape
    # The variables are u, v, the slacks and b, with w = u - v. All but b are at least 0.
    cost = np.concatenate([np.ones(2 * d), np.full(n, C), [0.0]])
    signed = y[:, None] * X
    margin_rows = np.column_stack([signed, -signed, np.eye(n), y])
    sign_rows = np.eye(len(cost))[:-1]
    G = -np.vstack([margin_rows, sign_rows])
    h = np.concatenate([-np.ones(n), np.zeros(len(sign_rows))])
    found = cvxopt.solvers.lp(*map(cvxopt.matrix, (cost, G, h)), options={"show_progress": False})
    if found["status"] != "optimal":
        raise ValueError("CVXOPT did not converge. Are the features of about unit scale?")
    x = np.ravel(found["x"])
    return x[:d] - x[d : 2 * d], float(x[-1]), np.ravel(found["z"])[:n]


def cosine_kernel(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Return the (n, m) matrix with K[i, j] = A[i] . B[j] / (||A[i]|| ||B[j]||).

    A has shape (n, d) and B has shape (m, d). If either row is all zeros, the entry is 0. Every
    other row has a length of at least 0.1.
    """
    A, B = _arguments.points(A, B)
    return np.asarray(_directions(A) @ _directions(B).T)


def _directions(X: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    return np.asarray(X / np.where(lengths > 0, lengths, 1))


def fourier_features(X: np.ndarray, n_features: int, gamma: float, seed: int) -> np.ndarray:
    """Return random features Z, of shape (n, n_features), such that Z @ Z.T estimates k(X, X).

    Draw independent frequencies w with normal entries of variance 2 * gamma. A column is
    sqrt(2 / n_features) * cos(w . x + u), with its own w and its own u uniform on [0, 2 pi).
    A cosine and a sine of each w . x, with no u, are right too: n_features is even.

    With 20,000 features, every entry of Z @ Z.T must be within 0.1 of the kernel, and its mean
    over five seeds within 0.045. The same seed must give the same map for any X of that width,
    and another seed another map.
    """
    X = _arguments.finite("X", X, 2)
    _arguments.positive("n_features", n_features)
    _arguments.positive("gamma", gamma)
    generator = np.random.default_rng(seed)
    frequencies = generator.normal(0, np.sqrt(2 * gamma), (X.shape[1], n_features))
    phases = generator.uniform(0, 2 * np.pi, n_features)
    return np.asarray(np.sqrt(2 / n_features) * np.cos(X @ frequencies + phases))


def nystroem_features(X: np.ndarray, landmarks: np.ndarray, gamma: float) -> np.ndarray:
    """Return Z(X), one row a point, such that Z(A) @ Z(B).T = k(A, L) @ pinv(k(L, L)) @ k(L, B).

    L is `landmarks`, of shape (m, d). Any such map will do, to within 1e-3 an entry. It has at
    most m columns, and may not depend on X, because A and B are mapped in separate calls.

    Landmarks may repeat, which makes k(L, L) singular. Only clear cases are asked: each of its
    eigenvalues is 0 but for round-off, or at least 0.01.
    """
    X, landmarks = _arguments.points(X, landmarks)
    _arguments.positive("the number of landmarks", len(landmarks))
    _arguments.positive("gamma", gamma)
    values, vectors = np.linalg.eigh(_rbf(landmarks, landmarks, gamma))
    kept = values > 1e-12 * values.max()
    return np.asarray(_rbf(X, landmarks, gamma) @ (vectors[:, kept] / np.sqrt(values[kept])))


def _rbf(A: np.ndarray, B: np.ndarray, gamma: float) -> np.ndarray:
    """Compute the RBF kernel one column at a time. Equal landmarks then get equal columns."""
    squares = np.column_stack([np.sum((A - point) ** 2, axis=1) for point in B])
    return np.asarray(np.exp(-gamma * squares))
