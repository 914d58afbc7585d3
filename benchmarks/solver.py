"""The reference `solve_smo`, its RBF kernel included, beside scikit-learn and CVXOPT."""

import statistics
import time
from collections.abc import Callable, Iterator

import cvxopt
import numpy as np
from sklearn.svm import SVC

from reference.kernels import rbf_kernel
from reference.qp import build_qp, solve_qp
from reference.smo import solve_smo


def seconds(sides: list[Callable[[], object]], rounds: int) -> list[float]:
    """Medians. The sides take turns, so that a drift in the machine's speed hits all alike."""
    spans: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for work, own in zip(sides, spans, strict=True):
            work()  # so that no side pays for the memory that the one before it gave back
            start = time.perf_counter()
            work()
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in spans]


def with_dense_g(K: np.ndarray, y: np.ndarray, C: float) -> object:
    """As most people call CVXOPT. The reference `solve_qp` makes G sparse first."""
    parts = map(cvxopt.matrix, build_qp(K, y, C))
    return cvxopt.solvers.qp(*parts, options={"show_progress": False})


def compare(n: int, d: int, C: float) -> str:
    """Two Gaussian clouds whose centres are two deviations apart, with gamma = 1 / d."""
    y = np.resize([1.0, -1.0], n)
    X = np.random.default_rng(0).normal(size=(n, d)) + y[:, None] / np.sqrt(d)
    sides: list[Callable[[], object]] = [
        lambda: solve_smo(rbf_kernel(X, X, 1 / d), y, C, 1e-3),
        lambda: SVC(C=C, gamma=1 / d, tol=1e-3).fit(X, y),
        lambda: with_dense_g(rbf_kernel(X, X, 1 / d), y, C),
        lambda: solve_qp(rbf_kernel(X, X, 1 / d), y, C),
    ]
    ours, theirs, *programmes = seconds(sides, 7) if n <= 1000 else seconds(sides[:2], 3)
    dense, sparse = [f"{spent / ours:.1f}" for spent in programmes] or ["", ""]
    beside_svc = f"{ours:.3f} | {theirs:.3f} | {ours / theirs:.2f}"
    return f"| {n} | {d} | {C:g} | {beside_svc} | {dense} | {sparse} |"


def table() -> Iterator[str]:
    yield "| n | d | C | `solve_smo`, s | `SVC`, s | Ratio | Lead over CVXOPT | With a sparse G |"
    yield "|---|---|---|---|---|---|---|---|"
    yield from (compare(n, d, C) for C in (1, 100) for n in (1000, 5000) for d in (10, 64))
