import numpy as np
from scipy.optimize import minimize


def train_svm(data, C):
    X, y = data[:, 0:4], data[:, 4]  # four features, then the label
    Z = X * y[:, None]
    alpha = minimize(lambda a: (a @ Z) @ (a @ Z) / 2 - a.sum(), np.zeros(len(y)), bounds=[(0, C)] * len(y),
                     constraints={"type": "eq", "fun": lambda a: a @ y}, tol=1e-10).x
    w = alpha @ Z
    k = np.argmax(np.minimum(alpha, C - alpha))
    return w, y[k] - X[k] @ w
