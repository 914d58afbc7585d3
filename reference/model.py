"""From a solver to a classifier that works on real data.

X has shape (n, d), one point a row. No function or method may change its arguments.
"""

from typing import Self

import numpy as np

from . import _arguments
from .kernels import linear_kernel, polynomial_kernel, rbf_kernel
from .smo import solve_smo


class Standardizer:
    """Shifts and scales each column, by the statistics of the training data alone."""

    def fit(self, X: np.ndarray) -> Self:
        """Remember each column's mean and population deviation (divide by n), and return self.

        A later call forgets the earlier one.
        """
        X = _arguments.finite("X", X, 2)
        self.mean_ = X.mean(axis=0)
        deviation = X.std(axis=0)
        # Round-off can give a constant column a tiny deviation, so compare its values instead.
        self.scale_ = np.where(np.ptp(X, axis=0) > 0, deviation, 1.0)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return (X - mean) / deviation, with the statistics from `fit`, in the shape of X.

        A column that was constant in `fit` has deviation 0. Centre it, and do not scale it.
        The checks fill such a column with a whole number, so that its deviation is exactly 0.
        """
        X, _ = _arguments.points(X, self.mean_[None])
        return np.asarray((X - self.mean_) / self.scale_)


def scale_gamma(X: np.ndarray) -> float:
    """Return 1 / (d * X.var()): the population variance of all entries of X together."""
    X = _arguments.finite("X", X, 2)
    _arguments.positive("the variance of X", float(X.var()))
    return float(1 / (X.shape[1] * X.var()))


class SVM:
    """A binary classifier on top of your kernels and your solver. It does not standardise.

    kernel is "linear", "poly" or "rbf". gamma is a number, or "scale" for `scale_gamma` of the
    training data, settled anew by each `fit`. degree and coef0 belong to "poly". C and tol go
    to your solver. The checks compare decision values with the optimum's, to within 0.05.

    After `fit` it has two attributes:
        classes_   the two label values, sorted. The second is the positive class
        support_   the indices of the training points whose alpha is clearly above 0. Any
                   threshold from 1e-6 to 1e-3 is right
    """

    def __init__(
        self,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
    ) -> None:
        """Keep the options for `fit`."""
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol

    def fit(self, X: np.ndarray, labels: np.ndarray) -> Self:
        """Train on X, forgetting any earlier training, and return self.

        labels has shape (n,) and holds any two values, such as 0 and 1, or two strings. Raise
        ValueError if it holds one value, or more than two.
        """
        X = _arguments.finite("X", X, 2)
        self.classes_ = np.unique(labels)
        if len(self.classes_) != 2:
            raise ValueError(f"labels must hold two different values, not {len(self.classes_)}")
        y = np.where(np.asarray(labels) == self.classes_[1], 1.0, -1.0)
        self.gamma_ = scale_gamma(X) if self.gamma == "scale" else float(self.gamma)
        alpha, self.b_ = solve_smo(self._gram(X, X), y, self.C, self.tol)
        self.support_ = np.flatnonzero(alpha > 1e-6)
        self.support_vectors_ = X[self.support_]
        self.coefficients_ = (alpha * y)[self.support_]
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return f(x) = sum_i alpha_i y_i K(x_i, x) + b for each row of X, with shape (len(X),)."""
        return np.asarray(self._gram(X, self.support_vectors_) @ self.coefficients_ + self.b_)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return a label for each row of X: classes_[1] where f(x) > 0, and classes_[0] if not."""
        is_positive = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_positive.astype(int)])

    def _gram(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        if self.kernel == "linear":
            return linear_kernel(A, B)
        if self.kernel == "poly":
            return polynomial_kernel(A, B, self.degree, self.gamma_, self.coef0)
        if self.kernel == "rbf":
            return rbf_kernel(A, B, self.gamma_)
        raise ValueError(f'kernel must be "linear", "poly" or "rbf", not {self.kernel!r}')
