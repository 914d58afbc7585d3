"""Mistakes in stage `calibration`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from graders.theory import calibration
from graders.theory.calibration import LOSS_TOLERANCE, Calibrated, Scored, sigmoid
from graders.theory.cases.bank_tools import Rng
from graders.theory.diagnoses.matching import Suspects, holds, recognise
from graders.theory.slips import handed_on
from graders.theory.slips.comparison import Arguments
from graders.theory.slips.exceptions import with_exceptions
from graders.theory.slips.probes import Draw, Probes
from svmgrade.checks import Failure, Mistake, Student, vector
from svmgrade.results import Figure, Layer

SIGMOID = "handout/calibration.md#the-sigmoid"
TARGETS = "handout/calibration.md#smoothed-targets"
LOSS = "handout/calibration.md#the-loss"
FIT = "handout/calibration.md#the-fit"
HELD_OUT = "handout/calibration.md#held-out-scores"

TURNED = Mistake(
    "sigmoid-turned", "Your A and B fit 1 / (1 + exp(-(A f + B))). Platt's has no minus.", SIGMOID
)
HARD = Mistake("hard-targets", "The targets are 0 and 1, not the smoothed ones.", TARGETS)
OVERFLOWS = Mistake(
    "sigmoid-overflows",
    "Small scores are right, but exp overflows on large ones. Choose the form by the sign of "
    "A f + B, so that exp never gets a positive number.",
    SIGMOID,
)
LOG_OF_P = Mistake(
    "loss-from-rounded-p",
    "Small scores are right. On large ones exp overflows, or p rounds to 0 or 1 before its log is "
    "taken, and clipping only hides that. Write the loss in terms of A f + B.",
    LOSS,
)


def scored(*names: str, size: float = 1) -> Draw:
    """Draw examples whose scores are multiplied by `size`, with these attributes as arguments."""

    def draw(rng: Rng) -> list[Arguments]:
        found = [
            calibration.draw_scored(rng, *sizes, 1.0)
            for sizes in ((2, 3), (4, 1), (1, 3), (3, 4)) * 2
        ]
        return [{n: getattr(replace(p, scores=size * p.scores), n) for n in names} for p in found]

    return draw


SMOOTHINGS = Probes("calibration.platt_targets", TARGETS, scored("y"))
PROBABILITIES = Probes(
    "calibration.platt_probabilities",
    SIGMOID,
    scored("scores", "A", "B"),
    {OVERFLOWS: scored("scores", "A", "B", size=1e4)},
)
LOSSES = Probes(
    "calibration.platt_loss",
    LOSS,
    scored("scores", "targets", "A", "B"),
    {LOG_OF_P: scored("scores", "targets", "A", "B", size=1e4)},
)

SWAPPED = Mistake("sigmoid-swapped", "You return (B, A). A comes first.", FIT)
NO_OFFSET = Mistake("offset-not-fitted", "A is the best for this B, but B never moves.", FIT)
STOPS_EARLY = Mistake(
    "fit-stops-early",
    "It heads for the optimum, but falls short. Go on until the gradient is 0, and add no penalty "
    "to the loss.",
    FIT,
)
SINGULAR = Mistake(
    "fit-singular-hessian",
    "It fails only where all scores are equal. The Hessian is then singular: add a tiny number to "
    "its diagonal.",
    FIT,
)
OVERSHOOTS = Mistake(
    "fit-overshoots",
    "Ordinary scores are right, but with a rare class the loss ends higher than it began. Halve a "
    "step until the loss falls.",
    FIT,
)
SCALE = Mistake(
    "fit-depends-on-scale",
    "It fails only on large scores. Something overflows there, or a step or stopping rule assumes "
    "scores near 1.",
    FIT,
)


def diagnose_fit(student: Student, failure: Failure) -> Mistake | None:
    def is_least(p: Scored, A: float, B: float) -> bool:
        return p.loss(A * p.scores + B) <= p.loss(p.z) + LOSS_TOLERANCE

    def solves(problems: list[Scored]) -> bool:
        return holds(student, problems, lambda p: is_least(p, *p.fitted(student)))

    def is_flat(p: Scored, A: float, B: float, t: np.ndarray, *weights: np.ndarray) -> bool:
        return all(abs((t - sigmoid(A * p.scores + B)) @ w) < 0.01 for w in weights)

    def is_on_the_way(p: Scored, A: float, B: float) -> bool:
        return 0 < A / p.A < 1.01 and p.loss(A * p.scores + B) < p.loss(0 * p.scores)

    ordinary = calibration.ordinary(student.bank)
    if not solves(ordinary):
        seen = [(p, *p.fitted(student)) for p in ordinary]
        signs: dict[Mistake, Callable[[Scored, float, float], bool]] = {
            TURNED: lambda p, A, B: is_least(p, -A, -B),
            SWAPPED: lambda p, A, B: is_least(p, B, A),
            HARD: lambda p, A, B: is_flat(p, A, B, (p.y + 1) / 2, p.scores, np.ones(len(p.y))),
            NO_OFFSET: lambda p, A, B: B == 0 and is_flat(p, A, B, p.targets, p.scores),
            STOPS_EARLY: is_on_the_way,
        }
        return next((m for m, sign in signs.items() if all(sign(*each) for each in seen)), None)
    *uneven, zeros, equal = calibration.awkward(student.bank)
    if not solves(uneven):
        ends = [(p, *p.fitted(student)) for p in uneven]
        climbs = any(p.loss(A * p.scores + B) > p.loss(0 * p.scores) for p, A, B in ends)
        return OVERSHOOTS if climbs else None
    verdicts = solves([zeros, equal]), solves(calibration.large(student.bank))
    return {(False, True): SINGULAR, (True, False): SCALE}.get(verdicts)


def draw_fit(student: Student, failure: Failure) -> list[Figure]:
    if not isinstance(p := failure.subject, Scored) or np.ptp(p.scores) == 0:
        return []
    f = np.linspace(p.scores.min(), p.scores.max(), 60)
    A, B = p.fitted(student)
    layers = [
        Layer("points", p.scores.tolist(), p.targets.round(3).tolist(), "targets", "blue", "disc"),
        Layer("line", f.round(3).tolist(), sigmoid(A * f + B).round(3).tolist(), "your sigmoid"),
    ]
    return [Figure("Your fit", layers, "f", "p", f"A = {A:.4g} and B = {B:.4g}.")]


SCORES: Suspects[Calibrated] = {
    Mistake(
        "scores-not-held-out", "Each row is scored by a machine that was trained on it.", HELD_OUT
    ): [lambda p: p.seen],
    Mistake(
        "scores-in-fold-order", "The scores come fold by fold, not in the order of X.", HELD_OUT
    ): [lambda p: p.held_out[np.argsort(p.folds, kind="stable")]],
    Mistake("scores-miss-a-fold", "One fold is never scored.", HELD_OUT): [
        lambda p: p.held_out * (p.folds != p.folds.max()),
        lambda p: p.held_out * (p.folds != 0),
    ],
}
SIGNS = Mistake("scores-are-signs", "These are predictions, not decision values.", HELD_OUT)
CALIBRATIONS: Suspects[Calibrated] = {
    Mistake(
        "sigmoid-on-training-scores",
        "The sigmoid is fitted on scores of rows that the machine was trained on. Those look "
        "better than new ones do, so it is too sure.",
        HELD_OUT,
    ): [lambda p: p.through(p.final, *p.overfit)],
    Mistake(
        "machine-of-one-fold",
        "New points are scored by a fold's machine. Train on all rows.",
        HELD_OUT,
    ): [
        lambda p: p.through(p.by_fold[0], *p.sigmoid),
        lambda p: p.through(p.by_fold[-1], *p.sigmoid),
    ],
    Mistake("probability-of-negative", "That is the probability of -1.", SIGMOID): [
        lambda p: 1 - p.expected
    ],
    Mistake("sigmoid-not-fitted", "That is 1 / (1 + exp(-f)), with no A and B.", SIGMOID): [
        lambda p: sigmoid(-p.final)
    ],
}


def samples(student: Student) -> list[Calibrated]:
    return [*calibration.in_the_plane(student.bank), calibration.by_heart(student.bank)]


def diagnose_scores(student: Student, failure: Failure) -> Mistake | None:
    if holds(student, samples(student)[:1], lambda p: set(p.scores(student)) == {-1, 1}):
        return SIGNS
    p = samples(student)[0]
    return recognise(
        student, samples(student), lambda p: p.scores(student), lambda p: p.held_out, SCORES, 0.05
    ) or handed_on.to_machines(student, lambda: p.scores(student), p.C, p.gamma)


def diagnose_model(student: Student, failure: Failure) -> Mistake | None:
    return recognise(
        student,
        samples(student),
        lambda p: vector(p.model(student).probability(p.new), len(p.new)),
        lambda p: p.expected,
        CALIBRATIONS,
        0.02,
    )


DIAGNOSES = with_exceptions(
    {
        "platt_targets": SMOOTHINGS.diagnose,
        "platt_probabilities": PROBABILITIES.diagnose,
        "platt_loss": LOSSES.diagnose,
        "fit_platt": diagnose_fit,
        "held_out_scores": diagnose_scores,
        "CalibratedSVM": diagnose_model,
    }
)
PICTURES = {"fit_platt": draw_fit}
