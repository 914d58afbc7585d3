"""From a solver to a classifier that works on real data.

X has shape (n, d), one point a row. No function or method may change its arguments.
"""

from typing import Self

import numpy as np


class Standardizer:
    """Shifts and scales each column, by the statistics of the training data alone."""

    def fit(self, X: np.ndarray) -> Self:
        """Remember each column's mean and population deviation (divide by n), and return self.

        A later call forgets the earlier one.
        """
        raise NotImplementedError

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return (X - mean) / deviation, with the statistics from `fit`, in the shape of X.

        A column that was constant in `fit` has deviation 0. Centre it, and do not scale it.
        The checks fill such a column with a whole number, so that its deviation is exactly 0.
        """
        raise NotImplementedError


def scale_gamma(X: np.ndarray) -> float:
    """Return 1 / (d * X.var()): the population variance of all entries of X together."""
    raise NotImplementedError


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
        raise NotImplementedError

    def fit(self, X: np.ndarray, labels: np.ndarray) -> Self:
        """Train on X, forgetting any earlier training, and return self.

        labels has shape (n,) and holds any two values, such as 0 and 1, or two strings. Raise
        ValueError if it holds one value, or more than two.
        """
        raise NotImplementedError

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return f(x) = sum_i alpha_i y_i K(x_i, x) + b for each row of X, with shape (len(X),)."""
        raise NotImplementedError

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return a label for each row of X: classes_[1] where f(x) > 0, and classes_[0] if not."""
        raise NotImplementedError
