"""Tells the values that belong in a right step of a pair from those that do not."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from graders.theory import formulas
from graders.theory.problems import Problem
from graders.theory.solvers.run import Run, floats
from svmgrade.checks import Mistake, Origin, SourceLine, ancestors, lines_behind

Role = Literal["given", "K", "box", "eta", "score", "error", "step", "bias"]

NEAR = 2e-6  # a multiplier this close to its right value is right
SKIPPABLE = 2e-5  # a step may leave out a smaller move, even halfway through


def is_close(a: Any, b: Any) -> Any:
    return np.abs(np.subtract(a, b)) <= 1e-8 * (1 + np.abs(b))


def least_violation(p: Problem, alpha: np.ndarray, points: Any = slice(None)) -> float:
    """Return the largest KKT violation among these points that no choice of b gets rid of."""
    y, m = p.y[points], formulas.margins(p.K, p.y, alpha, 0)[points]
    tried = np.add.outer(y * (1 - m), y * (1 - m)).reshape(-1, 1) / 2
    return float(formulas.violations(m + y * tried, alpha[points], p.C, 1e-7).max(axis=1).min())


def holds_errors(values: Any, p: Problem, alpha: np.ndarray) -> bool:
    """Whether a vector holds the errors in a usual form: with any sign and any b, or times y.

    Infinite entries only hide points, so they pass.
    """
    excess, shown = formulas.margins(p.K, p.y, alpha, 0) - 1, ~np.isinf(values)
    spreads = [np.ptp((values * f - p.y * excess)[shown]) for f in (1, -1, p.y, -p.y) if any(shown)]
    return bool(min(spreads, default=1) <= 1e-7 * (1 + np.abs(excess).max()))


class Step:
    """One step of a watched run, which takes the moments in `window`.

    It begins with the multipliers `before` and the bias `b`. If the step ended right, `after` are
    its new multipliers, and the values that follow from them are recognised too.
    """

    def __init__(
        self,
        run: Run,
        pair: Sequence[int],
        before: np.ndarray,
        b: float,
        window: range,
        after: np.ndarray | None = None,
    ) -> None:
        self.run, self.p, self.pair, self.window = run, run.problem, list(pair), window
        self.before, self.b, self._after = before, b, after
        self._roles: dict[Origin, Role | None] = {}
        self._verdicts: dict[Origin, bool] = {}

    @classmethod
    def at(
        cls, run: Run, pair: Sequence[int], time: int, end: int, after: np.ndarray | None = None
    ) -> Self:
        """Return the step that a solver is about to make at this moment."""
        bias = run.bias_at(time)
        start = max((move.end for move in run.moves if move.end < time), default=run.first_round)
        b = bias.number if bias else 0.0
        return cls(run, pair, run.alpha_at(time), b, range(start + 1, end), after)

    def errors(self, alpha: np.ndarray | None = None) -> np.ndarray:
        """Return by how much f misses each label, without b."""
        m = formulas.margins(self.p.K, self.p.y, self.before if alpha is None else alpha, 0)
        return np.asarray(self.p.y * (m - 1))

    def dual(self, alpha: np.ndarray) -> float:
        return formulas.dual(self.p.K, self.p.y, alpha)

    @cached_property
    def curvature(self) -> float:
        """How much D bends along the pair's line, measured at three places. This is eta."""
        k = self.pair[0]
        left, middle, right = map(self.dual, self._line(k, self.before[k] + np.arange(-1, 2)))
        return 2 * middle - left - right

    @property
    def is_flat(self) -> bool:
        return self.curvature < 1e-9

    @cached_property
    def about_best(self) -> np.ndarray:
        """The best of many evenly spaced places on the pair's line. It is good for three digits."""
        k, y = self.pair[0], self.p.y
        tried = self._line(k, self.before[k] + np.linspace(-self.p.C, self.p.C, 20_001))
        tried = tried[(tried.min(axis=1) >= -NEAR) & (tried.max(axis=1) <= self.p.C + NEAR)]
        heights = tried.sum(axis=1) - np.sum((tried * y) @ self.p.K * tried * y, axis=1) / 2
        return np.asarray(tried[heights.argmax()].round(9)) if len(tried) else self.before

    def is_inside(self, alpha: np.ndarray) -> bool:
        return bool(alpha.min() >= -NEAR and alpha.max() <= self.p.C + NEAR)

    def is_best(self, k: int, value: float) -> bool:
        """Whether alpha[k] cannot do better than this value, along the pair's line."""
        [alpha] = self._line(k, [value])
        allowed = NEAR * max(1, self.curvature)
        return self.is_inside(alpha) and least_violation(self.p, alpha, self.pair) <= allowed

    def is_top(self, k: int, value: float) -> bool:
        """Whether D is level at this value of alpha[k], inside the box or not."""
        return bool(is_close(*self.errors(self._line(k, [value])[0])[self.pair]))

    def is_end(self, k: int, value: float) -> bool:
        """Whether one of the pair meets a wall of the box at this value of alpha[k]."""
        [alpha] = self._line(k, [value])
        at_wall = is_close(alpha[self.pair], 0) | is_close(alpha[self.pair], self.p.C)
        return self.is_inside(alpha) and bool(at_wall.any())

    def role(self, origin: Origin) -> Role | None:
        """Say what a value is. None means that it has no place in a right step."""
        if origin not in self._roles:
            role = self._by_value(origin)
            if role == "given" and self._is_sign_of_f(origin):
                role = None
            is_given = not origin.inputs or origin.time < self.window.start
            self._roles[origin] = role or ("given" if is_given else None)
        return self._roles[origin]

    def is_right(self, origin: Origin) -> bool:
        """Whether a value is beyond doubt. Clipping to 0 or C can hide a wrong input."""
        if origin not in self._verdicts:
            behind = ancestors([origin], self._may_hide)
            self._verdicts[origin] = all(self.role(each) for each in behind)
        return self._verdicts[origin]

    def ingredients(self, origin: Origin) -> set[Role]:
        """Return the roles of the right values that a wrong one was made from."""
        roles = map(self.role, ancestors(origin.inputs, lambda one: self.role(one) is None))
        return {role for role in roles if role and role != "given"}

    def behind(self, origins: list[Origin]) -> list[Origin]:
        """Return what these values were computed from within this step, the earliest first."""

        def counts(origin: Origin) -> bool:
            return origin.time >= self.window.start and type(origin.value) is not int

        return [one for one in ancestors(origins, counts)[::-1] if counts(one) and one.line]

    def divides_by_eta(self, origin: Origin) -> bool:
        """Whether a value is the step itself: made from eta or K, and from the errors."""
        roles = {self.role(each) for each in origin.inputs}
        has_eta = "eta" in roles or any(self.ingredients(o) == {"K"} for o in floats(origin.inputs))
        is_inline = "K" in roles and origin.line is not None and "/" in origin.line.text
        is_eta = self.ingredients(origin) <= {"K", "eta"} and self.role(origin) == "eta"
        return (has_eta or is_inline) and not is_eta

    def is_taken_from(self, origin: Origin, vector: np.ndarray) -> bool:
        """Whether a value is this vector, or its entries for the pair."""
        values = np.array(origin.value, dtype=float)
        if values.shape == vector.shape:
            return bool(is_close(values, vector).all())
        is_of_pair = all(is_close(value, vector[self.pair]).any() for value in values.flat)
        return 0 < values.size <= 2 and is_of_pair

    def _line(self, k: int, values: Any) -> np.ndarray:
        """Return a row of multipliers for each value of alpha[k]. All rows are balanced."""
        rows, other = np.tile(self.before, (len(values), 1)), sum(self.pair) - k
        rows[:, k], rows[:, other] = values, 0
        rows[:, other] = (self.before - rows) @ self.p.y / self.p.y[other]
        return rows

    def _by_value(self, origin: Origin) -> Role | None:
        value = origin.value
        return self._of_vector(value) if isinstance(value, list) else self._of_number(value)

    def _is_sign_of_f(self, origin: Origin) -> bool:
        """Whether a value of 1 and -1 comes from K, and so is not made from the labels alone."""
        is_signs = {(kind, abs(number)) for kind, number in origin.entries} == {(float, 1.0)}
        # Asking for the inputs' roles here would follow a stuck loop back through all its rounds.
        from_k = (self._by_value(each) in ("K", "score") for each in origin.inputs)
        return is_signs and bool(self.before.any()) and any(from_k)

    def _may_hide(self, origin: Origin) -> bool:
        is_new = origin.time >= self.window.start and not isinstance(origin.value, int)
        return is_new and self.role(origin) in ("given", "box")

    def _of_number(self, value: float) -> Role | None:
        if isinstance(value, int) or abs(value) in (1, math.inf) or abs(value) < 1e-7:
            return "given"
        for role, values in self._sums.items():
            if is_close(abs(value), values).any():
                return role
        for k in self.pair:
            for place in (value, self.before[k] + value, self.before[k] - value):
                if self.is_top(k, place) or (self.is_end(k, place) and self.is_best(k, place)):
                    return "step"
        return None

    def _of_vector(self, value: list[Any]) -> Role | None:
        p, (i, j), values = self.p, self.pair, np.array(value, dtype=float)
        if not value:
            return "K"
        if int in map(type, value) or np.isin(np.abs(values), (0, 1)).all():
            return "given"
        states = [self.before] if self._after is None else [self.before, self._after]
        if len(values) == p.n:
            if any(is_close(np.abs(values), np.abs(alpha)).all() for alpha in states):
                return "box"
            if any(holds_errors(values, p, alpha) for alpha in states):
                return "error"
            if any(holds_errors(values - s * p.y, p, alpha) for alpha in states for s in (1, -1)):
                return "score"
            rows = [p.K[i], p.K[j], p.K[i] - p.K[j], p.K.diagonal()]
            if any(is_close(np.abs(values), np.abs(row)).all() for row in rows):
                return "K"
            values = values[~is_close(np.abs(values), np.abs(self.before))]
        roles = [self._of_number(float(entry)) for entry in values] if len(values) <= 2 else [None]
        return None if None in roles else roles[0]

    @cached_property
    def _sums(self) -> dict[Role, np.ndarray]:
        """The sizes of the plain sums that occur in a step."""
        p, pair, errors = self.p, self.pair, self.errors()[self.pair]
        shifts, corner = [0, self.b, -self.b], p.K[np.ix_(pair, pair)]
        weights = itertools.product((0, 1), (-1, 0, 1), (-2, -1, 0, 1, 2))
        found: dict[Role, Any] = {
            "error": [*np.add.outer(errors, shifts).flat, np.ptp(errors)],
            "box": np.array(list(weights)) @ [*self.before[pair], p.C],
            "eta": [self.curvature, 0 if self.is_flat else 1 / self.curvature],
            "K": [*corner.flat, *(2 * corner).flat, corner.trace()],
            "score": np.add.outer(errors + p.y[pair], shifts),
            "bias": [self.b],
        }
        if self._after is not None:
            new = self.errors(self._after)[pair]
            found["step"] = [*(self._after - self.before)[pair], *self._after[pair]]
            offsets = np.add.outer([*new, new.mean(), *(new + p.y[pair])], shifts)
            found["bias"] = np.append(offsets, self.b)
        return {role: np.abs(np.asarray(values, dtype=float)) for role, values in found.items()}


@dataclass
class Finding:
    """What a rule returns: a mistake, and the value or the decision that was seen to be wrong.

    If `step` is given, the mistake may lie in one of the values behind that one.
    """

    mistake: Mistake
    wrong: Origin | None
    step: Step | None = None

    @property
    def lines(self) -> list[SourceLine]:
        if self.wrong is None:
            return []
        return lines_behind(self.wrong, self.step.is_right if self.step else lambda origin: True)


def first(origins: Sequence[Origin]) -> Origin | None:
    return origins[0] if origins else None
