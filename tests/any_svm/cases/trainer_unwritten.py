import numpy as np
import cvxopt
cvxopt.solvers.options["show_progress"] = False


def computeK(kerneltype, X, Z, kpar=0):
    assert kerneltype in ["linear", "polynomial", "poly", "rbf"]
    if kerneltype == "linear":
        return X @ Z.T
    if kerneltype in ("polynomial", "poly"):
        return (X @ Z.T + 1) ** kpar
    D = ((X[:, None, :] - Z[None, :, :]) ** 2).sum(2)
    return np.exp(-kpar * D)


def dualqp(K, yTr, C):
    y = yTr.flatten().astype(float)
    n = len(y)
    m = cvxopt.matrix
    G = np.vstack([-np.eye(n), np.eye(n)])
    h = np.concatenate([np.zeros(n), C * np.ones(n)])
    sol = cvxopt.solvers.qp(m(np.outer(y, y) * K), m(-np.ones(n)), m(G), m(h), m(y.reshape(1, n)), m(0.0))
    return np.array(sol["x"]).flatten()


def recoverBias(K, yTr, alpha, C):
    i = np.argmin(np.abs(alpha - C / 2))
    return yTr[i] - K[i] @ (alpha * yTr)


def dualSVM(xTr, yTr, C, ktype, lmbda):
    # YOUR CODE HERE
    raise NotImplementedError()
