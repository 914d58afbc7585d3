"""Tests the arguments of the stages' functions, and raises ValueError for bad ones."""

import numpy as np


def finite(name: str, value: np.ndarray, ndim: int) -> np.ndarray:
    array = np.asarray(value, dtype=float)
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimension(s), but its shape is {array.shape}")
    if not np.isfinite(array.sum()):
        raise ValueError(f"{name} contains NaN or infinity")
    return array


def points(A: np.ndarray, B: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    A, B = finite("A", A, 2), finite("B", B, 2)
    if A.shape[1] != B.shape[1]:
        raise ValueError(f"A has {A.shape[1]} features, but B has {B.shape[1]}")
    return A, B


def vector(name: str, value: np.ndarray, length: int) -> np.ndarray:
    array = finite(name, value, 1)
    if len(array) != length:
        raise ValueError(f"{name} has {len(array)} entries, but {length} are needed")
    return array


def labelled(X: np.ndarray, y: np.ndarray, name: str = "X") -> tuple[np.ndarray, np.ndarray]:
    X = finite(name, X, 2)
    y = vector("y", y, len(X))
    if set(y.tolist()) != {-1.0, 1.0}:
        raise ValueError(f"y must hold both -1 and +1 and nothing else, not {np.unique(y)}")
    return X, y


def problem(K: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    K, y = labelled(K, y, "K")
    if K.shape[0] != K.shape[1]:
        raise ValueError(f"K must be square, but its shape is {K.shape}")
    return K, y


def positive(name: str, value: float, *, may_be_infinite: bool = False) -> None:
    if not value > 0 or (value == np.inf and not may_be_infinite):
        kind = "positive" if may_be_infinite else "positive and finite"
        raise ValueError(f"{name} must be {kind}, not {value}")
