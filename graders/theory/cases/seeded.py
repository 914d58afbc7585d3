"""Seeded examples that Hypothesis would seldom draw: larger, with untidy numbers, or rare."""

import itertools
from collections import defaultdict

import numpy as np

from graders.theory import formulas
from graders.theory.cases.bank_tools import Data, Rng, new_seed
from graders.theory.cases.strategies import KERNELS, PENALTIES, balanced
from graders.theory.problems import Pair, Plane, Points, Problem, State
from graders.theory.samples import GENERATORS
from svmgrade.checks import Bank, shared, stored


def cloud(rng: Rng, n: int, width: int) -> np.ndarray:
    """Distinct points of about unit length."""
    while True:
        X = rng.normal(0, 1.3 / np.sqrt(width), (n, width)).round(2)
        if len(np.unique(X, axis=0)) == n:
            return X


def labels(rng: Rng, n: int) -> np.ndarray:
    return rng.permutation(np.where(np.arange(n) < rng.integers(1, n), 1.0, -1.0))


def any_problem(rng: Rng, n: int, C: float) -> Problem:
    return Problem(cloud(rng, n, 2), labels(rng, n), C, **KERNELS[rng.integers(len(KERNELS))])


@shared
def untidy_point_sets(bank: Bank) -> list[Points]:
    rng = bank.rng("point sets")
    return [
        Points(cloud(rng, n, width), cloud(rng, m, width), gamma, degree, coef0)
        for n, m, width, gamma, degree, coef0 in [
            (3, 2, 2, 0.7, 3, 1.3),
            (4, 4, 3, 1.6, 2, -0.6),
            (5, 3, 1, 0.3, 1, 0.8),
            (3, 3, 3, 2.5, 4, 0.0),
            (1, 4, 4, 0.9, 5, 0.4),
            (4, 1, 5, 0.05, 3, 2.0),
            (7, 9, 13, 1.2, 2, 0.5),
            (60, 25, 2, 4.0, 2, 1.0),
        ]
    ]


@shared
def untidy_planes(bank: Bank) -> list[Plane]:
    """Every one has points on the wrong side, inside the margin, and beyond it."""
    rng = bank.rng("planes")
    found = []
    for n, width, C in [(5, 2, 0.7), (4, 4, 3.0), (6, 1, 10.0), (8, 13, 0.01), (60, 3, 2.0)]:
        while True:
            w, b = rng.normal(0, 1.5, width).round(2), round(rng.uniform(0.2, 1) * (-1) ** n, 2)
            plane = Plane(cloud(rng, n, width), labels(rng, n), w, b, C)
            kinds = set(np.digitize(plane.margins, [-0.05, 0.05, 0.95, 1.05]).tolist())
            if kinds >= {0, 2, 4} and abs(np.linalg.norm(w) - 1) > 0.2:
                found.append(plane)
                break
    return found


@shared
def sampled_problems(bank: Bank) -> list[Problem]:
    """Each generator, at sizes where faults show that small problems hide."""
    rng = bank.rng("sampled problems")
    settings = [
        ("imbalance", 30, 1.0, KERNELS[0]),
        ("overlap", 30, 0.5, KERNELS[1]),
        ("moons", 30, 2.0, KERNELS[1]),
        ("rings", 24, 1.0, KERNELS[2]),
        ("blobs", 20, 10.0, KERNELS[0]),
        ("imbalance", 40, 0.1, KERNELS[3]),
        ("overlap", 60, 0.01, KERNELS[0]),
    ]
    assert {name for name, *_ in settings} == set(GENERATORS)
    return [Problem.sample(name, n, new_seed(rng), C, **kernel) for name, n, C, kernel in settings]


@shared
def degenerate_problems(bank: Bank) -> list[Problem]:
    rng = bank.rng("degenerate problems")
    found = [
        Problem([[0.0], [0.0], [0.0]], [1, -1, -1], 1.0),
        Problem(np.ones((5, 2)), [1, -1, 1, 1, -1], 2.0, **KERNELS[1]),
        Problem([[1.0], [1.0], [-1.0], [-1.0]], [1, 1, -1, -1], 1.0),
    ]
    for C, kernel in zip((0.01, 0.1, 1.0, 5.0, 0.5, 2.0), itertools.cycle(KERNELS)):
        X = cloud(rng, 6, 2)[rng.integers(6, size=14)]
        found.append(Problem(X, labels(rng, 14), C, **kernel))
    return found


@stored("examples.steps")
def _steps(rng: Rng) -> Data:
    """For each pair of labels: a step that is not clipped, one that each of the four bounds
    clips, and a pair that cannot move. Two of each, which takes too many draws to do each time.
    """
    found: dict[tuple[object, ...], Data] = defaultdict(list)
    while len(found) < 24 or min(map(len, found.values())) < 2:
        problem = any_problem(rng, 4, float(rng.choice(PENALTIES)))
        shares = rng.uniform(-0.2, 1.2, problem.n).round(2).clip(0, 1)
        i, j = rng.choice(problem.n, 2, replace=False).tolist()
        alpha, b = (problem.C * balanced(shares, problem.y)).round(6), round(rng.normal(), 2)
        p = State(problem, alpha, b, i, j)
        if p.eta < 0.01 or abs(b) < 0.1:
            continue
        ends = np.append(p.best[[i, j]], p.C - p.best[[i, j]]) < 1e-9
        distance = abs(p.best[j] - alpha[j]) / p.C
        if distance == 0 or (distance > 0.1 and ends.sum() <= 1):
            outcome = (p.y[i], p.y[j], tuple(ends) if distance else None)
            found[outcome].append({"problem": p.to_data(), "at": [alpha, b, i, j]})
    return [kind[copy] for copy in (0, 1) for kind in found.values()]


@shared
def untidy_states(bank: Bank) -> list[State]:
    """Every way in which a step can end, and then some very small best moves."""
    found = [State(Problem(**data["problem"]), *data["at"]) for data in _steps(bank)]
    for state in list(found):
        low, high = state.interval
        if low + 1e-3 < state.best[state.j] < high - 1e-3 and state.best.max() <= 2:
            almost = state.moved_to(state.best[state.j] + 8e-5)
            found.append(State(state, almost, state.b, state.i, state.j))
    pair = Problem([[1.0], [-1.0]], [1, -1], 1.0)
    return [*found, State(pair, np.full(2, 0.49992), 0.0, 0, 1)]


@shared
def twin_states(bank: Bank) -> list[State]:
    """Equal points with both kinds of label pair, and room to move."""
    rng = bank.rng("twin states")
    found = []
    for kernel, twin in itertools.product(KERNELS[:2], (1, -1)):
        X = cloud(rng, 3, 2)
        problem = Problem([*X, X[0]], [1, -1, -twin, twin], 1.0, **kernel)
        found += [State(problem, np.full(4, 0.25), 0.5, *pair) for pair in ((0, 3), (3, 0))]
    return found


def all_pairs(product: float) -> list[Pair]:
    """Each multiplier at a bound, or low, or high, with either sign of the labels."""
    shares = (0.0, 0.3, 0.8, 1.0)
    return [
        Pair(round(C * i, 6), round(C * j, 6), y_i, product * y_i, C)
        for (y_i, C), i, j in itertools.product([(1.0, 2.5), (-1.0, 0.1)], shares, shares)
    ]


def with_round_off(alpha: np.ndarray, C: float) -> np.ndarray:
    """As a solver leaves it: what belongs at a bound is just inside."""
    return np.where(alpha == 0, 3e-11, np.where(alpha == C, C - 3e-11, alpha))


@shared
def kkt_states(bank: Bank) -> list[State]:
    """Exact bounds, bounds with round-off, and free multipliers close to a bound."""
    rng = bank.rng("kkt states")
    found = []
    for C in (1.0, 10.0, 0.01):
        # Each multiplier occurs on both sides of the margin, for both labels.
        X = np.repeat(np.array([[3.0], [0.2], [-0.2], [-3.0]]) + rng.normal(0, 0.05, (4, 1)), 5, 0)
        problem = Problem(X.round(2), np.repeat([1, 1, -1, -1], 5), C, "rbf", gamma=0.5)
        alpha = np.tile([0, 0.002, C / 2, C - 0.002, C], 4)
        for variant, b in itertools.product((alpha, with_round_off(alpha, C)), (-30.0, 0.3, 30.0)):
            found.append(State(problem, variant, b, 0, 1))
    return found


@shared
def singular_grams(bank: Bank) -> list[np.ndarray]:
    """Their computed eigenvalues dip below 0, and the last is symmetric only up to round-off."""
    rng = bank.rng("singular grams")
    found = [formulas.dots(X, X) for X in (cloud(rng, n, 2) for n in (4, 5, 6, 8, 12, 40))]
    nudged = found[1].copy()
    nudged[0, 1] += 2e-15
    nudged[-1] = nudged[:, -1] = 0  # a point at the origin
    return [np.ones((3, 3)), *found, nudged]


@shared
def indefinite_matrices(bank: Bank) -> list[np.ndarray]:
    """Symmetric, and each passes some test that is weaker than the eigenvalues'."""
    rng = bank.rng("indefinite matrices")
    swap = np.array([[1.0, 2.0], [2.0, 1.0]])
    found = [
        swap,
        np.kron(np.eye(2), swap),  # a positive determinant
        np.array([[0.0, 0.0], [0.0, -1.0]]),  # no negative leading minor
        np.array([[1.0, 0.9, 0.1], [0.9, 1.0, 0.9], [0.1, 0.9, 1.0]]),  # every 2x2 minor positive
    ]
    for n in (5, 20):
        Q = np.linalg.qr(rng.normal(size=(n, n)))[0]
        K = (Q * np.append(rng.uniform(0.5, 2, n - 1), -0.03)) @ Q.T
        found.append(((K + K.T) / 2).round(4))
    return found
