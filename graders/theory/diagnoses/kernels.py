"""Mistakes in stage `kernels`."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from graders.theory import pictures
from graders.theory.cases.seeded import indefinite_matrices, singular_grams, untidy_point_sets
from graders.theory.core import mercer
from graders.theory.diagnoses.matching import Suspects, agree, holds, recognise
from graders.theory.formulas import dots, gram, squared_distances
from graders.theory.problems import Points
from svmgrade.checks import Failure, Mistake, Student, boolean, matrix
from svmgrade.results import Figure

VALUES = "handout/kernels.md#kernel-values"
MAP = "handout/kernels.md#the-quadratic-map"
MERCER = "handout/kernels.md#the-mercer-condition"

ONLY_ONE_SET = Mistake(
    "kernel-only-one-set",
    "The values are right when A is B, and only then. K has a row for each point of A and a "
    "column for each point of B, so it need not be square or symmetric.",
    VALUES,
)
NO_GAMMA = Mistake("kernel-without-gamma", "gamma has no effect on your kernel.", VALUES)
FIXED_COEF0 = Mistake("kernel-fixed-coef0", "coef0 has no effect on your kernel.", VALUES)
COEF0_SIGN = Mistake("kernel-coef0-sign", "coef0 is subtracted. Here it is added.", VALUES)
GAMMA_MISPLACED = Mistake(
    "kernel-gamma-misplaced", "gamma multiplies the inner product, and nothing else.", VALUES
)
COEF0_OUTSIDE = Mistake(
    "kernel-coef0-outside", "coef0 is added last here. It belongs inside the brackets.", VALUES
)


def dot(p: Points) -> np.ndarray:
    return dots(p.A, p.B)


def d2(p: Points) -> np.ndarray:
    return squared_distances(p.A, p.B)


def gaps(p: Points) -> np.ndarray:
    return np.asarray(p.A[:, None] - p.B)


LINEAR: Suspects[Points] = {
    Mistake(
        "linear-plus-one",
        "Every entry is 1 too large. That folds a bias into the kernel, but here b is separate.",
        VALUES,
    ): [lambda p: dot(p) + 1],
}
POLYNOMIAL: Suspects[Points] = {
    NO_GAMMA: [lambda p: (dot(p) + p.coef0) ** p.degree],
    COEF0_SIGN: [lambda p: (p.gamma * dot(p) - p.coef0) ** p.degree],
    FIXED_COEF0: [
        lambda p: (p.gamma * dot(p)) ** p.degree,
        lambda p: (p.gamma * dot(p) + 1) ** p.degree,
    ],
    GAMMA_MISPLACED: [
        lambda p: (p.gamma * (dot(p) + p.coef0)) ** p.degree,
        lambda p: p.gamma * (dot(p) + p.coef0) ** p.degree,
    ],
    COEF0_OUTSIDE: [
        lambda p: (p.gamma * dot(p)) ** p.degree + p.coef0,
        lambda p: p.gamma * dot(p) ** p.degree + p.coef0,
    ],
    Mistake("polynomial-wrong-power", "The bracket is not raised to `degree`.", VALUES): [
        lambda p: p.gamma * dot(p) + p.coef0,
        lambda p: (p.gamma * dot(p) + p.coef0) ** 2,
        lambda p: (p.gamma * dot(p) + p.coef0) ** 3,
        lambda p: (p.gamma * dot(p) + p.coef0) * p.degree,
        lambda p: p.gamma * dot(p) + p.coef0**p.degree,
    ],
}
RBF: Suspects[Points] = {
    NO_GAMMA: [lambda p: np.exp(-d2(p))],
    Mistake("rbf-unsquared-distance", "The exponent holds the distance, not its square.", VALUES): [
        lambda p: np.exp(-p.gamma * np.sqrt(d2(p)))
    ],
    Mistake("rbf-exp-twice", "exp is applied twice.", VALUES): [
        lambda p: np.exp(np.exp(-p.gamma * d2(p))),
        lambda p: np.exp(-np.exp(-p.gamma * d2(p))),
        lambda p: np.exp(-p.gamma * np.exp(-d2(p))),
    ],
    Mistake(
        "rbf-gamma-as-sigma",
        "gamma is treated like the width sigma of a Gaussian. It already stands for the whole "
        "factor 1 / (2 sigma^2).",
        VALUES,
    ): [
        lambda p: np.exp(-d2(p) / (2 * p.gamma**2)),
        lambda p: np.exp(-d2(p) / p.gamma**2),
        lambda p: np.exp(-d2(p) / (2 * p.gamma)),
        lambda p: np.exp(-d2(p) / p.gamma),
        lambda p: np.exp(-d2(p) * p.gamma / 2),
        lambda p: np.exp(-d2(p) * p.gamma**2),
    ],
    Mistake("rbf-sign", "The exponent is positive, so distant points look most alike.", VALUES): [
        lambda p: np.exp(p.gamma * d2(p))
    ],
    Mistake(
        "rbf-cross-term",
        "The cross term is wrong where you expand the square of a - b. Try a point against "
        "itself: its distance must be 0.",
        VALUES,
    ): [
        lambda p: np.exp(-p.gamma * (d2(p) + dot(p))),
        lambda p: np.exp(-p.gamma * (d2(p) + 2 * dot(p))),
        lambda p: np.exp(-p.gamma * (d2(p) + 4 * dot(p))),
    ],
    Mistake(
        "rbf-other-distance",
        "That is not the squared Euclidean distance, which sums the squares of the differences.",
        VALUES,
    ): [
        lambda p: np.exp(-p.gamma * np.abs(gaps(p)).sum(axis=2)),
        lambda p: np.exp(-p.gamma * gaps(p).sum(axis=2) ** 2),
        lambda p: np.exp(-p.gamma * d2(p) / p.A.shape[1]),
        lambda p: np.exp(-p.gamma * d2(p) ** 2),
    ],
}
SIGMOID: Suspects[Points] = {
    NO_GAMMA: [lambda p: np.tanh(dot(p) + p.coef0)],
    FIXED_COEF0: [lambda p: np.tanh(p.gamma * dot(p)), lambda p: np.tanh(p.gamma * dot(p) + 1)],
    GAMMA_MISPLACED: [lambda p: np.tanh(p.gamma * (dot(p) + p.coef0))],
    COEF0_OUTSIDE: [lambda p: np.tanh(p.gamma * dot(p)) + p.coef0],
    COEF0_SIGN: [lambda p: np.tanh(p.gamma * dot(p) - p.coef0)],
    Mistake("sigmoid-logistic", "That is the logistic function. This kernel uses tanh.", VALUES): [
        lambda p: 1 / (1 + np.exp(-p.gamma * dot(p) - p.coef0))
    ],
}
KERNELS = {
    "linear_kernel": ("linear", (), LINEAR),
    "polynomial_kernel": ("poly", ("degree", "gamma", "coef0"), POLYNOMIAL),
    "rbf_kernel": ("rbf", ("gamma",), RBF),
    "sigmoid_kernel": ("sigmoid", ("gamma", "coef0"), SIGMOID),
}


def ask(student: Student, task: str, p: Points) -> np.ndarray:
    answer = getattr(student, task)(p.A, p.B, *(getattr(p, name) for name in KERNELS[task][1]))
    return matrix(answer, (len(p.A), len(p.B)))


def diagnose_kernel(task: str, student: Student, failure: Failure) -> Mistake | None:
    kernel, _, suspects = KERNELS[task]

    def right(p: Points) -> np.ndarray:
        return gram(p.A, p.B, kernel, p.gamma, p.degree, p.coef0)

    def is_right(p: Points) -> bool:
        return agree(ask(student, task, p), right(p))

    probes = untidy_point_sets(student.bank)[:3]
    found = recognise(student, probes, functools.partial(ask, student, task), right, suspects)
    on_itself = [replace(p, B=p.A) for p in probes]
    if not found and holds(student, on_itself, is_right) and not holds(student, probes, is_right):
        return ONLY_ONE_SET
    return found


def diagnose_quadratic_features(student: Student, failure: Failure) -> Mistake | None:
    """Finds how much of each kind of term the map's inner product holds."""

    def weights(width: int) -> np.ndarray:
        X = untidy_point_sets(student.bank)[6].B[:, :width] * 3
        features = matrix(student.quadratic_features(X), (len(X), None))
        squares = dots(X**2, X**2)
        terms = [np.ones_like(squares), dots(X, X), squares, (dots(X, X) ** 2 - squares) / 2]
        design, product = np.reshape(terms, (4, -1)).T, (features @ features.T).ravel()
        found = np.linalg.lstsq(design, product)[0]
        return found.round(6) if agree(design @ found, product) else np.full(4, np.nan)

    right = [1, 2, 1, 2]
    found = weights(2)
    if agree(found, right):
        if holds(student, (3, 4), lambda width: agree(weights(width), right)):
            return None
        cause = "The map is right for two features. It must work for any number of them."
        return Mistake("quadratic-fixed-width", cause, MAP)
    if np.isnan(found).any():
        return None
    names = np.array(["constant", "linear", "squared", "mixed"])
    if (found == 0).any() and found.any():
        cause = f"The map has no {' and no '.join(names[found == 0])} terms."
        return Mistake("quadratic-missing-terms", cause, MAP)
    if not found.any():
        return None
    cause = (
        f"The {' and '.join(names[found != right])} terms have the wrong weight. Multiply the "
        "square out, and mind that a column's factor occurs twice in an inner product."
    )
    return Mistake("quadratic-weights", cause, MAP)


def diagnose_is_mercer(student: Student, failure: Failure) -> Mistake | None:
    def always(verdict: bool, matrices: list[np.ndarray]) -> bool:
        return all(boolean(student.is_mercer(K)) == verdict for K in matrices)

    definite = np.array([[3.0, 1.0], [1.0, 2.0]])
    lopsided = [np.array([[3.0, 1.0], [0.5, 2.0]]), np.array([[3.0, 0.5], [1.0, 2.0]])]
    if not always(True, [definite]) or not always(False, [-np.eye(3)]):
        return None
    faults = {
        Mistake(
            "mercer-no-symmetry-test",
            "Symmetry is not tested. `eigvalsh` takes it for granted and reads half the matrix.",
            MERCER,
        ): not always(False, lopsided),
        Mistake(
            "mercer-no-tolerance",
            "The comparison allows no round-off. A singular Gram matrix has eigenvalues of 0 "
            "that come out as tiny numbers of either sign, and its symmetry is no more exact.",
            MERCER,
        ): not always(True, singular_grams(student.bank)),
        Mistake(
            "mercer-weaker-test",
            "A matrix with a negative eigenvalue gets through. Its entries, diagonal and "
            "determinant can all look fine; the smallest eigenvalue decides.",
            MERCER,
        ): not always(False, indefinite_matrices(student.bank)),
    }
    found = [mistake for mistake, is_there in faults.items() if is_there]
    return found[0] if len(found) == 1 else None


def draw_kernel(task: str, student: Student, failure: Failure) -> list[Figure]:
    X = untidy_point_sets(student.bank)[-1].B[:12]
    eigenvalues = mercer.spectrum(ask(student, task, Points(X, X, 0.5, 2, 1.0)))
    if not mercer.is_indefinite(eigenvalues):
        return []
    caption = "Your kernel on 12 points. No feature map has a Gram matrix with a bar below 0."
    return pictures.spectrum(eigenvalues, caption)


def draw_is_mercer(student: Student, failure: Failure) -> list[Figure]:
    K = failure.subject
    if not isinstance(K, np.ndarray) or not agree(K, K.T):
        return []
    return pictures.spectrum(mercer.spectrum(K), "The matrix that got the wrong verdict.")


DIAGNOSES: dict[str, Callable[[Student, Failure], Mistake | None]] = {
    **{task: functools.partial(diagnose_kernel, task) for task in KERNELS},
    "quadratic_features": diagnose_quadratic_features,
    "is_mercer": diagnose_is_mercer,
}
PICTURES: dict[str, Callable[[Student, Failure], list[Figure]]] = {
    **{task: functools.partial(draw_kernel, task) for task in KERNELS if "sigmoid" not in task},
    "is_mercer": draw_is_mercer,
}
