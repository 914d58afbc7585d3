"""Kernels: inner products in a feature space that is never built.

A has shape (n, d) and B has shape (m, d), one point a row. They may be different sets, or the
same one. No function may change its arguments.
"""

import numpy as np


def linear_kernel(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Return the (n, m) matrix with K[i, j] = A[i] . B[j]."""
    raise NotImplementedError


def polynomial_kernel(
    A: np.ndarray, B: np.ndarray, degree: int, gamma: float, coef0: float
) -> np.ndarray:
    """Return the (n, m) matrix with K[i, j] = (gamma * A[i] . B[j] + coef0) ** degree."""
    raise NotImplementedError


def rbf_kernel(A: np.ndarray, B: np.ndarray, gamma: float) -> np.ndarray:
    """Return the (n, m) matrix with K[i, j] = exp(-gamma * ||A[i] - B[j]||^2)."""
    raise NotImplementedError


def sigmoid_kernel(A: np.ndarray, B: np.ndarray, gamma: float, coef0: float) -> np.ndarray:
    """Return the (n, m) matrix with K[i, j] = tanh(gamma * A[i] . B[j] + coef0).

    It is symmetric when A is B, but not always positive semidefinite.
    """
    raise NotImplementedError


def quadratic_features(X: np.ndarray) -> np.ndarray:
    """Return phi(X), one row a point, such that phi(A) @ phi(B).T = (A @ B.T + 1) ** 2.

    X has shape (n, d), for any d >= 1. Any such map will do: the number and order of its columns
    are your choice, but may depend on d alone, because A and B are mapped in separate calls.
    """
    raise NotImplementedError


def is_mercer(K: np.ndarray) -> bool:
    """Return whether the square matrix K is symmetric and positive semidefinite, up to round-off.

    Only clear cases are asked. A Gram matrix counts even when it is singular, so that round-off
    leaves it eigenvalues such as -1e-14, or makes K[i, j] and K[j, i] differ by as little.
    A matrix that does not count has an eigenvalue below -0.01, or an asymmetry above 0.01.
    """
    raise NotImplementedError
