"""Tests the properties that every kernel has: symmetry and the Mercer condition."""

from collections.abc import Callable

import numpy as np

from graders.theory import formulas
from svmgrade.checks import Failure, expect, expect_close

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]
ROUND_OFF = 1e-8


def spectrum(K: np.ndarray) -> np.ndarray:
    return np.linalg.eigvalsh((K + K.T) / 2)


def is_indefinite(eigenvalues: np.ndarray) -> bool:
    return bool(eigenvalues[0] < -ROUND_OFF * max(1, eigenvalues[-1]))


def expect_mercer(K: np.ndarray, X: np.ndarray) -> None:
    """Expect a Gram matrix in which different points, and only those, have a distance."""
    expect_close(K, K.T, "K must equal its transpose. K")
    if is_indefinite(eigenvalues := spectrum(K)):
        raise Failure(f"K has the eigenvalue {eigenvalues[0]:.4g}. A Gram matrix has none below 0.")
    apart = K.diagonal()[:, None] + K.diagonal() - 2 * K
    distances = formulas.squared_distances(X, X)
    wrong = np.where(distances == 0, abs(apart) > 1e-6 * max(1, K.max()), apart <= 0)
    wrong &= (distances == 0) | (distances > 0.01)
    if wrong.any():
        i, j = np.argwhere(wrong)[0]
        raise Failure(
            f"Points {i} and {j} {'differ' if distances[i, j] else 'are equal'}, yet their squared "
            f"distance in feature space, K[{i}, {i}] + K[{j}, {j}] - 2 K[{i}, {j}], is "
            f"{apart[i, j] + 0:.4g}."
        )


def expect_symmetric(kernel: Kernel, A: np.ndarray, B: np.ndarray, right: np.ndarray) -> None:
    """Expect k(a, b) = k(b, a). A constant would pass that, so K must vary if `right` does."""
    K = kernel(A, B)
    # Reversed, so that an entry is tied to its two points and not to its place.
    swapped = kernel(B, A[::-1]).T[::-1]
    i, j = np.unravel_index(np.abs(swapped - K).argmax(), K.shape)
    expect(
        abs(swapped[i, j] - K[i, j]) <= 1e-6 * max(1.0, abs(float(K[i, j]))),
        f"With a = A[{i}] and b = B[{j}], k(a, b) is {K[i, j]:.6g}, "
        f"but k(b, a) is {swapped[i, j]:.6g}.",
    )
    expect(
        np.ptp(K) > 0 or np.ptp(right) < 0.1, f"Every entry is {K[0, 0]:g}, whatever the points."
    )
