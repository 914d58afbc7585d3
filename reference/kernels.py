"""Kernels: inner products in a feature space that is never built.

A has shape (n, d) and B has shape (m, d), one point a row. They may be different sets, or the
same one. No function may change its arguments.
"""

import numpy as np

from . import _arguments


def linear_kernel(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Return the (n, m) matrix with K[i, j] = A[i] . B[j]."""
    A, B = _arguments.points(A, B)
    return np.asarray(A @ B.T)


def polynomial_kernel(
    A: np.ndarray, B: np.ndarray, degree: int, gamma: float, coef0: float
) -> np.ndarray:
    """Return the (n, m) matrix with K[i, j] = (gamma * A[i] . B[j] + coef0) ** degree."""
    A, B = _arguments.points(A, B)
    return np.asarray((gamma * (A @ B.T) + coef0) ** degree)


def rbf_kernel(A: np.ndarray, B: np.ndarray, gamma: float) -> np.ndarray:
    """Return the (n, m) matrix with K[i, j] = exp(-gamma * ||A[i] - B[j]||^2)."""
    A, B = _arguments.points(A, B)
    # ||a - b||^2 = a.a - 2 a.b + b.b. The matrix is large, so it is changed in place.
    K = -2 * A @ B.T
    K += np.sum(A * A, axis=1)[:, None]
    K += np.sum(B * B, axis=1)
    K *= -gamma
    return np.asarray(np.exp(K, out=K))


def sigmoid_kernel(A: np.ndarray, B: np.ndarray, gamma: float, coef0: float) -> np.ndarray:
    """Return the (n, m) matrix with K[i, j] = tanh(gamma * A[i] . B[j] + coef0).

    It is symmetric when A is B, but not always positive semidefinite.
    """
    A, B = _arguments.points(A, B)
    return np.asarray(np.tanh(gamma * (A @ B.T) + coef0))


def quadratic_features(X: np.ndarray) -> np.ndarray:
    """Return phi(X), one row a point, such that phi(A) @ phi(B).T = (A @ B.T + 1) ** 2.

    X has shape (n, d), for any d >= 1. Any such map will do: the number and order of its columns
    are your choice, but may depend on d alone, because A and B are mapped in separate calls.
    """
    X = _arguments.finite("X", X, 2)
    # With z = (x, 1), (z.z')^2 is the sum over all i and j of (z_i z_j)(z'_i z'_j).
    Z = np.column_stack([X, np.ones(len(X))])
    i, j = np.triu_indices(Z.shape[1])
    return np.asarray(Z[:, i] * Z[:, j] * np.where(i == j, 1.0, np.sqrt(2)))


def is_mercer(K: np.ndarray) -> bool:
    """Return whether the square matrix K is symmetric and positive semidefinite, up to round-off.

    Only clear cases are asked. A Gram matrix counts even when it is singular, so that round-off
    leaves it eigenvalues such as -1e-14, or makes K[i, j] and K[j, i] differ by as little.
    A matrix that does not count has an eigenvalue below -0.01, or an asymmetry above 0.01.
    """
    K = _arguments.finite("K", K, 2)
    if K.shape[0] != K.shape[1]:
        raise ValueError(f"K must be square, but its shape is {K.shape}")
    round_off = 1e-9 * np.abs(K).max()
    symmetric = np.abs(K - K.T).max() <= round_off
    return bool(symmetric and np.linalg.eigvalsh(K).min() >= -round_off)
