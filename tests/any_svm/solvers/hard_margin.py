"""The primal QP with a hard margin. It returns w and b, and has no predictor."""

import numpy as np
from cvxopt import matrix, solvers


def widest_street(points, labels):
    G = -labels[:, None] * np.c_[points, np.ones(len(points))]
    P = np.diag([1.0] * points.shape[1] + [0.0])
    found = solvers.qp(matrix(P), matrix(np.zeros(len(P))), matrix(G), matrix(-np.ones(len(G))))
    z = np.ravel(found["x"])
    w, b = z[:-1], z[-1]
    return w, b
