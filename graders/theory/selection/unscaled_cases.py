"""Data that is not standardised, for a model that scales it and can be saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from graders.theory.cases.bank_tools import Data, Rng, reference, restored
from graders.theory.selection.search_cases import TOLERANCE
from svmgrade.checks import Banned, Mistake, Student, instance, stored

PICKLE = Mistake(
    "saves-with-pickle",
    "Loading a pickle can run any code. NumPy also falls back on it for a dict or an array of "
    "objects. Turn arrays into lists, and save those.",
    "handout/selection.md#saving",
)


@contextmanager
def naming_pickle() -> Iterator[None]:
    """Give a banned use of pickle its own cause."""
    try:
        yield
    except Banned as failure:
        if "pickle" in failure.name or "joblib" in failure.name:
            failure.mistake = PICKLE
        raise


class Raw:
    """Data in its own units. `values` holds decision values for `new`, right and wrong ones."""

    def __init__(self, options: list[Any], values: dict[str, np.ndarray], **data: Any) -> None:
        self.options, self.values, self.expected = options, values, values["right"]
        self.X, self.new, self.classes = data["X"], data["new"], data["classes"]
        self.labels = self.classes[(data["y"] > 0).astype(int)]
        self.predictions = self.classes[(self.expected > 0).astype(int)]

    def model(self, student: Student) -> Any:
        model = instance(student.ScaledSVM(*self.options))
        model.fit(self.X, self.labels)
        return model


def _raw(rng: Rng, options: list[Any], classes: list[Any], scales: list[float]) -> dict[str, Any]:
    """Draw data on which each new point is a clear case, and each wrong way to scale shows."""
    C, gamma = options or [1.0, "scale"]
    y = np.resize([1.0, -1.0, -1.0], 15)
    while True:
        points = (0.7 * y[:, None] + rng.normal(0, 0.8, (15, len(scales)))) * scales + 5
        X, new = np.split(points.round(3), [10])
        ends = reference("_splits").scaled_decisions(X, y[:10], new, C, gamma)
        right = ends["right"][0]
        shown = set(ends) - {"right", "raw gamma" if gamma != "scale" else ""}
        if (
            np.ptp(ends["right"], axis=0).max() < 1e-3
            and np.abs(right).min() > 2 * TOLERANCE
            and right.min() < 0 < right.max()
            and all(np.abs(ends[way][0] - right).max() > 3 * TOLERANCE for way in shown)
        ):
            values = {way: found.mean(axis=0) for way, found in ends.items()}
            data = {"X": X, "y": y[:10], "new": new, "classes": np.array(classes)}
            return {"options": options, "values": values, **data}


@stored("own_units.in_own_units")
def _in_own_units(rng: Rng) -> Data:
    return [
        _raw(rng, [4.0, 1.2], ["no", "yes, surely"], [0.2, 30]),
        _raw(rng, [], [3, 10], [40, 0.05]),
        _raw(rng, [3.0, "scale"], [-2.5, 0.5], [10, 0, 0]),
    ]


in_own_units = restored(_in_own_units, Raw)
