"""Mistakes in stage `calibration`."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from graders.theory import calibration
from graders.theory.calibration import LOSS_TOLERANCE, Calibrated, Scored, sigmoid
from graders.theory.cases.bank_tools import Rng
from graders.theory.slips import Arguments, Diagnosis, holds, joined, machines, named, once
from graders.theory.slips.machines import Training
from graders.theory.slips.probes import BY_LABEL, Draw, Probes
from svmgrade.checks import Failure, Mistake, Student
from svmgrade.results import Figure, Layer

SIGMOID = "handout/calibration.md#the-sigmoid"
TARGETS = "handout/calibration.md#smoothed-targets"
LOSS = "handout/calibration.md#the-loss"
FIT = "handout/calibration.md#the-fit"
HELD_OUT = "handout/calibration.md#held-out-scores"


def scored(*names: str, size: float = 1) -> Draw:
    """Draw examples whose scores are multiplied by `size`, with these attributes as arguments."""

    def draw(rng: Rng) -> list[Arguments]:
        found = [
            calibration.draw_scored(rng, *sizes, 1.0)
            for sizes in ((2, 3), (4, 1), (1, 3), (3, 4)) * 2
        ]
        return [{n: getattr(replace(p, scores=size * p.scores), n) for n in names} for p in found]

    return draw


SMOOTHINGS = Probes("calibration.platt_targets", TARGETS, scored("y"), places=BY_LABEL)
PROBABILITIES = Probes(
    "calibration.platt_probabilities",
    SIGMOID,
    scored("scores", "A", "B"),
    {named("sigmoid-overflows"): scored("scores", "A", "B", size=1e4)},
)
LOSSES = Probes(
    "calibration.platt_loss",
    LOSS,
    scored("scores", "targets", "A", "B"),
    {named("loss-from-rounded-p"): scored("scores", "targets", "A", "B", size=1e4)},
)

UPHILL = Mistake(
    "fit-goes-uphill",
    "The loss ends higher than it is at A = B = 0, so the steps do not go downhill. Look at the "
    "signs and terms of the gradient and the Hessian, and at which way a step is taken.",
    FIT,
)


SIGMOIDS = Probes(
    "calibration.fit_platt",
    FIT,
    lambda rng: [
        p for p in scored("scores", "y")(rng) if min(np.sum(p["y"] == [[1], [-1]], 1)) > 1
    ],
    subject="(A, B)",
    tolerance=0.01,
    is_slow=True,
)


def _in_fit(student: Student) -> Mistake | None:
    """Many answers may be near the least loss, so it is the loss that is judged."""

    def solves(problems: list[Scored]) -> bool:
        return holds(student, problems, lambda p: loss(p) <= p.loss(p.z) + LOSS_TOLERANCE)

    def loss(p: Scored) -> float:
        A, B = p.fitted(student)
        return p.loss(A * p.scores + B)

    def is_on_the_way(p: Scored) -> bool:
        return 0 < p.fitted(student)[0] / p.A < 1.01 and loss(p) < p.loss(0 * p.scores)

    if not solves(ordinary := calibration.ordinary(student.bank)):
        if known := student.once(SIGMOIDS.compare).known(most=1):
            return known
        if sum(loss(p) > p.loss(0 * p.scores) for p in ordinary) > len(ordinary) / 2:
            return UPHILL
        return (
            named("fit-stops-early")
            if sum(map(is_on_the_way, ordinary)) >= len(ordinary) - 1
            else None
        )
    *uneven, zeros, equal = calibration.awkward(student.bank)
    overshoots = not solves(uneven) and any(loss(p) > p.loss(0 * p.scores) for p in uneven)
    found = [
        named("fit-overshoots") if overshoots else None,
        None if solves([zeros, equal]) else named("fit-singular-hessian"),
    ]
    return joined(found) or (
        None if solves(calibration.large(student.bank)) else named("fit-depends-on-scale")
    )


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


STALE = Mistake("fit-keeps-state", "A second fit keeps parts of the first.", HELD_OUT)


@cache
def _samples() -> list[Calibrated]:
    rng = np.random.default_rng(0)
    settings = [("moons", 2.0, 0.7, 0.0), ("overlap", 10.0, 3.0, 0.16)]
    return [Calibrated(**calibration.draw_calibrated(rng, *each)) for each in settings]


def folded(*names: str, **more: bool) -> Draw:
    names = ("X", "y", "folds", "C", "gamma", *names)
    return lambda rng: [{name: getattr(p, name) for name in names} | more for p in _samples()]


def ask_model(
    solution: Any, X: Any, y: Any, folds: Any, C: float, gamma: float, **more: Any
) -> Any:
    model = solution.CalibratedSVM(C, gamma)
    if more.get("is_second_fit"):
        model.fit(X, -y, folds)
    model.fit(X, y, folds)
    return model.probability(more.get("new", X))


def _machines(is_model: bool, student: Student) -> Mistake | None:
    def run(p: calibration.Sample, C: float = 2.0, gamma: float = 1.0) -> None:
        task = partial(ask_model, student) if is_model else student.held_out_scores
        task(p.X, p.y, p.folds, C, gamma)

    def rows(p: calibration.Sample) -> list[np.ndarray]:
        return [p.folds != fold for fold in [*set(p.folds), *([None] if is_model else [])]]

    samples = [calibration.Sample("moons", seed) for seed in (1, 2)]
    rule = "A fold's machine sees the rows of all other folds."
    rule += " The one for new points sees all rows." if is_model else ""
    examples = [Training(partial(run, p), p.X, rows(p)) for p in samples]
    options = machines.wrong_options(student, lambda given: run(samples[0], **given))
    return joined([options, machines.wrong_rows(student, examples, rule)])


SCORES = Probes(
    "calibration.held_out_scores",
    HELD_OUT,
    folded(),
    tolerance=0.03,
    is_slow=True,
    inside=partial(_machines, False),
)
CALIBRATIONS = Probes(
    "calibration.CalibratedSVM",
    HELD_OUT,
    folded("new"),
    {STALE: folded("new", is_second_fit=True)},
    ask_model,
    subject="The answer of probability",
    tolerance=0.012,
    is_slow=True,
    inside=partial(_machines, True),
)

DIAGNOSES = {
    "platt_targets": SMOOTHINGS.diagnose,
    "platt_probabilities": PROBABILITIES.diagnose,
    "platt_loss": LOSSES.diagnose,
    "fit_platt": Diagnosis(FIT, once(_in_fit)),
    "held_out_scores": SCORES.diagnose,
    "CalibratedSVM": CALIBRATIONS.diagnose,
}
PICTURES = {"fit_platt": draw_fit}
