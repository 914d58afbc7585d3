"""A training problem, and one whose optimum is known."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from graders.theory import formulas
from graders.theory.samples import GENERATORS

_OPTIONS = {"linear": (), "rbf": ("gamma",), "poly": ("gamma", "degree", "coef0")}


class Problem:
    """Points, labels, C and a kernel. `K` is their Gram matrix."""

    recipe_parts: tuple[str, ...] = ("X", "y", "K")

    def __init__(
        self,
        X: Any,
        y: Any,
        C: float,
        kernel: str = "linear",
        gamma: float = 1.0,
        degree: int = 3,
        coef0: float = 0.0,
        origin: str = "",
    ) -> None:
        self.X, self.y = np.array(X, dtype=float), np.array(y, dtype=float)
        self.C, self.kernel, self.gamma, self.degree, self.coef0 = C, kernel, gamma, degree, coef0
        self.origin = origin
        self.n = len(self.y)

    @classmethod
    def sample(cls, name: str, n: int, seed: int, C: float, **options: Any) -> Self:
        return cls(*GENERATORS[name](n, seed), C, **options, origin=f"{name!r}, {n}, {seed}")

    @cached_property
    def K(self) -> np.ndarray:
        return self.gram(self.X)

    @property
    def options(self) -> dict[str, Any]:
        """The kernel, in the keywords of `SVM`."""
        return {name: getattr(self, name) for name in ("kernel", *_OPTIONS[self.kernel])}

    @property
    def summary(self) -> str:
        twins = ", some of them equal" if self.has_duplicates else ""
        return f"{self.n} points{twins} ({self.kernel} kernel, C = {self.C:g})"

    @property
    def has_duplicates(self) -> bool:
        return len({tuple(row) for row in self.X.tolist()}) < self.n

    @property
    def recipe(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        rest = f"C={'np.inf' if np.isinf(self.C) else self.C}{options}"
        points = f"(X={self.X.tolist()}, y={self.y.astype(int).tolist()}"
        start = f".sample({self.origin}" if self.origin else points
        return f"from graders.theory.problems import Problem\np = Problem{start}, {rest})"

    def gram(self, points: np.ndarray) -> np.ndarray:
        return formulas.gram(points, self.X, self.kernel, self.gamma, self.degree, self.coef0)

    def decisions(self, points: np.ndarray, alpha: np.ndarray, b: float) -> np.ndarray:
        return np.asarray(self.gram(points) @ (alpha * self.y) + b)

    def to_data(self) -> dict[str, Any]:
        return {"X": self.X, "y": self.y, "C": self.C, "origin": self.origin, **self.options}


class Solved(Problem):
    """With a certified optimum. Its multipliers are exactly at a bound, or clearly free."""

    def __init__(self, alpha: np.ndarray, b: float, **problem: Any) -> None:
        super().__init__(**problem)
        self.alpha, self.b = alpha, b

    @cached_property
    def dual(self) -> float:
        return formulas.dual(self.K, self.y, self.alpha)

    @cached_property
    def margins(self) -> np.ndarray:
        return formulas.margins(self.K, self.y, self.alpha, self.b)

    @cached_property
    def free(self) -> np.ndarray:
        return np.asarray((self.alpha > 0) & (self.alpha < self.C))

    def to_data(self) -> dict[str, Any]:
        return {**super().to_data(), "alpha": self.alpha, "b": self.b}

    def reordered(self, order: np.ndarray) -> "Solved":
        moved = {"X": self.X[order], "y": self.y[order], "alpha": self.alpha[order], "origin": ""}
        return Solved(**{**self.to_data(), **moved})


@dataclass(frozen=True, eq=False)
class Points:
    """Two sets of points, and a kernel's parameters."""

    A: np.ndarray
    B: np.ndarray
    gamma: float
    degree: int
    coef0: float


@dataclass(frozen=True, eq=False)
class Plane:
    """Labelled points and any linear classifier, with w != 0."""

    X: np.ndarray
    y: np.ndarray
    w: np.ndarray
    b: float
    C: float

    @property
    def margins(self) -> np.ndarray:
        return np.asarray(self.y * (self.X @ self.w + self.b))


class State(Problem):
    """A solver on its way: a feasible alpha, any b, and a pair to move."""

    def __init__(self, problem: Problem, alpha: np.ndarray, b: float, i: int, j: int) -> None:
        super().__init__(**Problem.to_data(problem))
        self.alpha, self.b, self.i, self.j = alpha, b, i, j

    @property
    def eta(self) -> float:
        return float(self.K[self.i, self.i] + self.K[self.j, self.j] - 2 * self.K[self.i, self.j])

    @cached_property
    def errors(self) -> np.ndarray:
        return np.asarray(self.K @ (self.alpha * self.y) + self.b - self.y)

    @cached_property
    def best(self) -> np.ndarray:
        """alpha after the best move of the pair. Needs eta > 0."""
        slope = self.y[self.j] * (self.errors[self.i] - self.errors[self.j])
        return self.moved_to(float(np.clip(self.alpha[self.j] + slope / self.eta, *self.interval)))

    @property
    def interval(self) -> tuple[float, float]:
        i, j = self.i, self.j
        return Pair(self.alpha[i], self.alpha[j], self.y[i], self.y[j], self.C).interval

    def moved_to(self, alpha_j: float) -> np.ndarray:
        alpha = self.alpha.copy()
        alpha[self.i] += self.y[self.i] * self.y[self.j] * (alpha[self.j] - alpha_j)
        alpha[self.j] = alpha_j
        return alpha


@dataclass(frozen=True)
class Pair:
    """The arguments of `pair_bounds`."""

    alpha_i: float
    alpha_j: float
    y_i: float
    y_j: float
    C: float

    def partner(self, alpha_j: float) -> float:
        """Where alpha_i goes when alpha_j goes there."""
        return self.alpha_i + self.y_i * self.y_j * (self.alpha_j - alpha_j)

    @property
    def interval(self) -> tuple[float, float]:
        ends = [self.alpha_j + self.y_i * self.y_j * (self.alpha_i - end) for end in (0, self.C)]
        return max(min(ends), 0), min(max(ends), self.C)
