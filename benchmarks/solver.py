"""The reference `solve_smo`, its RBF kernel included, beside scikit-learn and CVXOPT."""

import statistics
import time
from collections.abc import Callable, Iterator

import numpy as np
from sklearn.svm import SVC

from reference.kernels import rbf_kernel
from reference.qp import solve_qp
from reference.smo import solve_smo


def seconds(work: Callable[[], object], times: int) -> float:
    spans = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        spans.append(time.perf_counter() - start)
    return statistics.median(spans)


def compare(n: int, d: int, C: float) -> str:
    """Two Gaussian clouds whose centres are two deviations apart, with gamma = 1 / d."""
    y = np.resize([1.0, -1.0], n)
    X = np.random.default_rng(0).normal(size=(n, d)) + y[:, None] / np.sqrt(d)
    times = 21 if n <= 1000 else 3
    ours = seconds(lambda: solve_smo(rbf_kernel(X, X, 1 / d), y, C, 1e-3), times)
    theirs = seconds(lambda: SVC(C=C, gamma=1 / d, tol=1e-3).fit(X, y), times)
    qp = (
        f"{seconds(lambda: solve_qp(rbf_kernel(X, X, 1 / d), y, C), 1) / ours:.0f}"
        if n <= 1000
        else ""
    )
    return f"| {n} | {d} | {C:g} | {ours:.3f} | {theirs:.3f} | {ours / theirs:.2f} | {qp} |"


def table() -> Iterator[str]:
    yield "| n | d | C | `solve_smo`, s | `SVC`, s | Ratio | Times faster than CVXOPT |"
    yield "|---|---|---|---|---|---|---|"
    yield from (compare(n, d, C) for C in (1, 100) for n in (1000, 5000) for d in (10, 64))
