"""Points and landmarks for the cosine kernel, Fourier features and Nystroem features."""

from dataclasses import dataclass

import numpy as np

from graders.theory import formulas
from graders.theory.cases import optima
from graders.theory.cases.bank_tools import Data, Rng, restored, with_answers
from graders.theory.cases.seeded import draw_point_sets
from graders.theory.cases.strategies import KERNELS
from graders.theory.problems import Points, Problem, Solved
from graders.theory.samples import cloud, labels
from svmgrade.checks import Bank, Student, matrix, shared, stored

FOURIER_FEATURES = 20_000
FOURIER_ERROR = 0.1
FOURIER_SEEDS, FOURIER_BIAS = 5, 0.045  # the error that is allowed in the mean over these seeds
NYSTROEM_ERROR = 1e-3
SMALLEST_EIGENVALUE = 0.01


def draw_cosine_points(rng: Rng) -> list[tuple[np.ndarray, np.ndarray]]:
    """Draw pairs (A, B) in which no row is shorter than 0.1."""

    def lengthened(X: np.ndarray) -> np.ndarray:
        return np.where(np.linalg.norm(X, axis=1, keepdims=True) < 0.1, 1.0, X)

    return [(lengthened(p.A), lengthened(p.B)) for p in draw_point_sets(rng)]


def draw_zero_rows(rng: Rng) -> list[tuple[np.ndarray, np.ndarray]]:
    return [
        (np.vstack([A, 0 * A[0]]), np.vstack([0 * B[0], B])) for A, B in draw_cosine_points(rng)
    ]


cosines = with_answers("large_scale.cosine_kernel", draw_cosine_points)
cosines_with_zero_rows = with_answers("large_scale.cosine_kernel", draw_zero_rows, "zero_rows")


def fourier(student: Student, X: np.ndarray, count: int, gamma: float, seed: int) -> np.ndarray:
    return matrix(student.fourier_features(X, count, gamma, seed), (len(X), count))


@shared
def fourier_point_sets(bank: Bank) -> list[Points]:
    """Eight points from the origin outwards, so that the kernel takes values from 1 to nearly 0."""
    rng = bank.rng("fourier points")
    found = []
    for width, gamma in [(1, 2.0), (2, 0.2), (5, 1.0)]:
        direction = rng.normal(size=width)
        steps = np.array([0, 0.3, -0.5, 0.8, 1.2, -1.5, 1.8, 2.3]) / np.sqrt(gamma)
        X = np.outer(steps, direction / np.linalg.norm(direction)) + rng.normal(0, 0.05, (8, width))
        found.append(Points(X.round(2), X[::-3].round(2), gamma, 1, 0))
    return found


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Landmarks `L`, which may repeat, and two sets of other points."""

    L: np.ndarray
    A: np.ndarray
    B: np.ndarray
    gamma: float

    def k(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return formulas.gram(A, B, "rbf", self.gamma)

    def approximation(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        L = np.unique(self.L, axis=0)
        return np.asarray(self.k(A, L) @ np.linalg.solve(self.k(L, L), self.k(L, B)))


@shared
def landmarks(bank: Bank) -> list[Landmarks]:
    """Landmarks whose k(L, L) is clearly invertible, but far from the identity."""
    rng = bank.rng("landmarks")
    found = []
    for m, width, gamma in [(2, 1, 0.5), (3, 2, 0.3), (4, 2, 2.0), (6, 3, 0.4), (15, 6, 0.7)]:
        while True:
            p = Landmarks(cloud(rng, m, width), cloud(rng, 3, width), cloud(rng, 4, width), gamma)
            if SMALLEST_EIGENVALUE <= np.linalg.eigvalsh(p.k(p.L, p.L))[0] <= 0.08:
                found.append(p)
                break
    return found


@shared
def repeated_landmarks(bank: Bank) -> list[Landmarks]:
    """The same landmarks with repeats. Each adds an eigenvalue 0, and lowers no other."""
    return [
        Landmarks(np.vstack([p.L, *[p.L[:2]] * copies]), p.A, p.B, p.gamma)
        for copies in (1, 3)
        for p in landmarks(bank)
    ]


@stored("feature_maps.kernel_machines")
def _kernel_machines(rng: Rng) -> Data:
    def make() -> Problem:
        return Problem(cloud(rng, 8, 2), labels(rng, 8), 2.0, **KERNELS[3])

    return optima.gather(3, make, lambda p: np.linalg.eigvalsh(p.K)[0] >= SMALLEST_EIGENVALUE)


kernel_machines = restored(_kernel_machines, Solved)
