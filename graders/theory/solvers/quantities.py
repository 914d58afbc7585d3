"""Recognises the values that a right pair step works with, and finds the first that is not one.

Each value is tested against the property that defines it. No step is computed here.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from graders.theory.problems import State
from graders.theory.solvers.measures import NEAR, errors_of, holds_errors, is_close
from graders.theory.solvers.origins import numbers
from graders.theory.solvers.run import Run
from svmgrade.checks import Origin, SourceLine, ancestors

Role = Literal["given", "K", "box", "eta", "score", "error", "step", "bias"]


class Quantities:
    """Knows the right values around one step of one pair.

    The step takes the moments in `window`. `after` is alpha after it, if the step was right.
    """

    def __init__(
        self, run: Run, state: State, window: range, after: np.ndarray | None = None
    ) -> None:
        self.run, self.state, self.window, self._after = run, state, window, after
        self.pair = [state.i, state.j]
        self.errors = errors_of(state, state.alpha)
        self._roles: dict[Origin, Role | None] = {}

    @classmethod
    def at(
        cls, run: Run, pair: Sequence[int], time: int, end: int, after: np.ndarray | None = None
    ) -> Self:
        """Return those for the step that a solver is about to make at this moment."""
        bias = run.bias_at(time)
        state = State(run.problem, run.alpha_at(time), bias.number if bias else 0.0, *pair)
        ends = [move.end for move in run.moves if move.end < time]
        return cls(run, state, range(max(ends, default=run.first_round) + 1, end), after)

    def role(self, origin: Origin) -> Role | None:
        """Say what a value is. None means that it has no place in a right step."""
        if origin not in self._roles:
            value = origin.value
            role = self._of_vector(value) if isinstance(value, list) else self._of_number(value)
            is_given = not origin.inputs or origin.time < self.window.start
            self._roles[origin] = role or ("given" if is_given else None)
        return self._roles[origin]

    def wrong_chain(self, result: Origin) -> list[Origin]:
        """Return the wrong values that a result was computed from, the earliest first.

        A value at a wall looks right even if a wrong one was clipped to it, so the search goes on
        behind it. Behind a right error or eta it does not.
        """
        chain: list[Origin] = []
        behind = [result]
        while wrong := [o for o in ancestors(behind, self._may_hide) if self.role(o) is None]:
            passed_on = [o for o in wrong if chain and o.value == chain[0].value]
            chain.insert(0, (passed_on or wrong)[-1])
            behind = chain[0].inputs
        return [origin for origin in chain if not origin.is_copy]

    def _may_hide(self, origin: Origin) -> bool:
        is_number = not isinstance(origin.value, int)
        is_new = origin.time >= self.window.start
        return is_new and is_number and self.role(origin) in ("given", "box", "step")

    def ingredients(self, origin: Origin) -> set[Role]:
        """Return the roles of the right values that a wrong one was made from."""
        roles = (self.role(o) for o in ancestors(origin.inputs, lambda o: self.role(o) is None))
        return {role for role in roles if role and role != "given"}

    def recent(self, origins: Iterable[Origin]) -> list[Origin]:
        """Return what these values were computed from within this step, the latest first."""
        found = ancestors(
            origins, lambda o: o.time >= self.window.start and type(o.value) is not int
        )
        return [
            o for o in found if o.time >= self.window.start and o.line and type(o.value) is not int
        ]

    def calls_of(self, function: str) -> Iterator[tuple[list[float], SourceLine]]:
        """Yield the arguments and the calling line of the last call of a function in this step."""
        moments = self.run.moments[self.window.start : self.window.stop + 1]
        calls = [
            t
            for t, m in enumerate(moments)
            if m.kind == "call" and m.line.source.function == function
        ]
        for start in calls[-1:]:
            given = [float(v) for v in moments[start].values.values() if not isinstance(v, list)]
            callers = [m for m in moments[start:] if m.kind == "ran" and function in m.line.reads]
            yield from ((given[-5:], caller.line.source) for caller in callers[:1])

    def slope(self, k: int) -> float:
        """Return how fast D rises when alpha[k] goes up and its partner follows."""
        return float(self.state.y[k] * (self.errors[sum(self.pair) - k] - self.errors[k]))

    def is_best(self, k: int, value: float) -> bool:
        """Whether alpha[k] cannot do better than this value, along the pair's line."""
        state = self._led_by[k]
        alpha = state.moved_to(value)
        fits = -NEAR <= alpha.min() and alpha.max() <= state.C + NEAR
        return bool(fits and state.is_near_best(alpha, NEAR))

    def is_top(self, k: int, value: float) -> bool:
        """Whether D is level at this value of alpha[k], inside the box or not."""
        return bool(is_close((value - self.state.alpha[k]) * self.state.eta, self.slope(k)))

    def is_end(self, value: float, *points: int) -> bool:
        """Whether the pair just touches a wall when one of these multipliers has this value.

        Without `points`, either of the pair may have it.
        """
        ends = (self._led_by[k].moved_to(value)[self.pair] for k in points or self.pair)
        return any(abs(np.minimum(end, self.state.C - end).min()) <= 1e-9 for end in ends)

    def is_limit(self, origin: Origin) -> bool:
        """Whether a value depends on C or is a constant, and on nothing that comes from K."""
        sources = [each for made in self.recent([origin]) for each in made.inputs]
        is_from_k = any(self.role(each) in ("K", "eta", "error", "score") for each in sources)
        return not is_from_k and any(each.value == self.state.C for each in sources)

    def divides_by_eta(self, origin: Origin) -> bool:
        """Whether a value is the step itself: made from eta or K, and from the errors."""
        roles = {self.role(each) for each in origin.inputs}
        roles |= {"eta" for each in numbers(origin.inputs) if self.ingredients(each) == {"K"}}
        is_inline = "K" in roles and origin.line is not None and "/" in origin.line.text
        is_eta = self.ingredients(origin) <= {"K", "eta"} and self.role(origin) == "eta"
        return ("eta" in roles or is_inline) and not is_eta

    def holds_multipliers(self, origin: Origin) -> bool:
        """Whether a vector is alpha, whatever has happened to the pair."""
        if not self.run.is_vector(origin.value):
            return False
        others = np.delete(np.abs(np.array(origin.value)) - self.state.alpha, self.pair)
        return bool(is_close(others, 0).all()) and (len(others) > 0 or self.run.is_alpha(origin))

    def is_taken_from(self, origin: Origin, vector: np.ndarray) -> bool:
        """Whether a value is this vector, or its entries for the pair."""
        values = np.array(origin.value, dtype=float)
        if values.shape == vector.shape:
            return bool(is_close(values, vector).all())
        return 0 < values.size <= 2 and all(
            is_close(v, vector[self.pair]).any() for v in values.flat
        )

    def _of_number(self, value: float) -> Role | None:
        if isinstance(value, int) or abs(value) in (1, np.inf) or abs(value) < 1e-7:
            return "given"
        for role, values in self._numbers.items():
            if is_close(abs(value), np.abs(values)).any():
                return role
        for k in self.pair:
            ends = (value, self.state.alpha[k] + value, self.state.alpha[k] - value)
            if any(
                self.is_top(k, end) or (self.is_end(end) and self.is_best(k, end)) for end in ends
            ):
                return "step"
        return None

    def _of_vector(self, value: list[Any]) -> Role | None:
        p, values = self.state, np.array(value, dtype=float)
        if not value:
            return "K"
        if isinstance(value[0], bool) or np.isin(np.abs(values), (0, 1)).all():
            return "given"
        states = [p.alpha] if self._after is None else [p.alpha, self._after]
        if len(values) == p.n:
            if any(is_close(np.abs(values), np.abs(alpha)).all() for alpha in states):
                return "box"
            if any(holds_errors(values, p, alpha) for alpha in states):
                return "error"
            if any(holds_errors(values - s * p.y, p, a) for a in states for s in (1, -1)):
                return "score"
            rows = [p.K[p.i], p.K[p.j], p.K[p.i] - p.K[p.j], p.K.diagonal()]
            if any(is_close(np.abs(values), np.abs(row)).all() for row in rows):
                return "K"
            values = values[~is_close(np.abs(values), np.abs(p.alpha))]
        roles = [self._of_number(float(entry)) for entry in values] if len(values) <= 2 else [None]
        return None if None in roles else roles[0]

    @cached_property
    def _led_by(self) -> dict[int, State]:
        """The state with each of the pair as j."""
        p = self.state
        return {p.j: p, p.i: State(p, p.alpha, p.b, p.j, p.i)}

    @cached_property
    def _numbers(self) -> dict[Role, np.ndarray]:
        """The plain sums that occur in a step. Their signs are not compared."""
        p, (i, j) = self.state, self.pair
        shifts = [0, p.b, -p.b]
        weights = itertools.product((0, 1), (-1, 0, 1), (-2, -1, 0, 1, 2))
        found: dict[Role, Any] = {
            "error": [
                *np.add.outer(self.errors[self.pair], shifts).flat,
                np.ptp(self.errors[self.pair]),
            ],
            "box": np.array(list(weights)) @ [p.alpha[i], p.alpha[j], p.C],
            "eta": [p.eta, 1 / p.eta if p.eta else 0],
            "K": [*p.K[np.ix_(self.pair, self.pair)].flat, 2 * p.K[i, j], p.K[i, i] + p.K[j, j]],
            "score": np.add.outer((self.errors + p.y)[self.pair], shifts),
            "bias": [p.b],
        }
        if self._after is not None:
            new = errors_of(p, self._after)[self.pair]
            found["step"] = [*(self._after - p.alpha)[self.pair], *self._after[self.pair]]
            offsets = np.add.outer([*new, new.mean(), *(new + p.y[self.pair])], shifts)
            found["bias"] = np.append(offsets, p.b)
        return {role: np.asarray(values, dtype=float) for role, values in found.items()}
