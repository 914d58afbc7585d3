import numpy as np
from cvxopt import matrix, solvers

table = np.loadtxt("train.csv", delimiter=",")
X, y = table[:, :-1], table[:, -1]
n, C = len(y), 1.0
Z = X * y[:, None]
found = solvers.qp(matrix(Z @ Z.T), matrix(-np.ones(n)), matrix(np.vstack([np.eye(n), -np.eye(n)])),
                   matrix(np.r_[np.full(n, C), np.zeros(n)]), matrix(y[None, :]), matrix(0.0))
alpha = np.ravel(found["x"])
w = Z.T @ alpha
k = np.argmax(np.minimum(alpha, C - alpha))
b = y[k] - X[k] @ w
print("accuracy", np.mean(np.sign(X @ w + b) == y))
