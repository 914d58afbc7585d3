"""The KKT conditions: what the optimum looks like, point by point.

With f(x) = sum_i alpha_i y_i K(x_i, x) + b, the margin of point i is m_i = y_i f(x_i), and

    alpha_i = 0       needs  m_i >= 1
    0 < alpha_i < C   needs  m_i = 1     (a free multiplier)
    alpha_i = C       needs  m_i <= 1

K is (n, n), and y and alpha are (n,). A solver leaves round-off, so a multiplier within 1e-10 of a
bound is at that bound. All others are at least 1e-3 from both: any threshold in between is right.
No function may change its arguments.
"""

import numpy as np


def compute_bias(K: np.ndarray, y: np.ndarray, alpha: np.ndarray, C: float) -> float:
    """Return a b with which the optimal alpha meets the KKT conditions.

    A free multiplier fixes b. If none is free, the conditions leave an interval, and any b in it
    is right.
    """
    raise NotImplementedError


def kkt_violations(
    K: np.ndarray, y: np.ndarray, alpha: np.ndarray, b: float, C: float
) -> np.ndarray:
    """Return how far each point is from its condition, as an array of shape (n,).

    That is max(0, 1 - m_i) where alpha_i = 0, abs(m_i - 1) where it is free, and max(0, m_i - 1)
    where alpha_i = C. alpha and b need not be optimal.
    """
    raise NotImplementedError
