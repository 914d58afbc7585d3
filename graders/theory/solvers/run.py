"""A watched call of a solver, in the terms of SMO: its steps, its pairs and its b."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from graders.theory.problems import Problem
from graders.theory.solvers.multipliers import Key, Move, Multipliers, main_variable
from svmgrade.checks import Flow, Moment, Origin, Recording, SourceLine

_BIAS_NAMES = ("b", "bias", "threshold", "intercept")


@dataclass
class Attempt:
    """The moments in which a solver works on one pair, whether or not the pair moves."""

    pair: tuple[int, int]
    start: int
    end: int
    indices: list[Origin]


class Run:
    """One watched call of a solver on one problem. Its variables are found by their values."""

    def __init__(self, problem: Problem, tol: float, recording: Recording) -> None:
        self.problem, self.tol, self.recording = problem, tol, recording
        self.moments = recording.moments

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.moments)

    @cached_property
    def answer(self) -> np.ndarray | None:
        """The alpha that was returned, if it is a vector of the right length."""
        answer: Any = self.recording.answer if self.recording.is_complete else None
        try:
            return np.asarray(answer[0], dtype=float).reshape(self.problem.n)
        except (TypeError, ValueError, LookupError):
            return None

    @cached_property
    def returned_bias(self) -> float | None:
        """The b that was returned, if it is one number."""
        try:
            return float(np.asarray(self.recording.answer[1], dtype=float).item())
        except (TypeError, ValueError, LookupError):
            return None

    def is_vector(self, value: Any) -> bool:
        """Whether a value has a number for each point. A mask of True and False has not."""
        is_list = isinstance(value, list) and len(value) == self.problem.n
        return is_list and not isinstance(value[0], bool)

    def is_index(self, value: Any) -> bool:
        return type(value) is int and 0 <= value < self.problem.n

    @cached_property
    def histories(self) -> dict[Key, list[Any]]:
        """The values of each vector, by the names of its function and its variable."""
        found: dict[Key, list[Any]] = defaultdict(list)
        for moment in self.moments:
            for name in moment.changed:
                if self.is_vector(value := moment.values[name]) and not name.startswith("return"):
                    history = found[moment.line.source.function, name]
                    history += [value] if history[-1:] != [value] else []
        return dict(found)

    @cached_property
    def multipliers(self) -> Multipliers | None:
        """None means that the solver's steps cannot be followed."""
        main = main_variable(self.histories, self.answer)
        return main and Multipliers(self.problem.y, self.histories, main)

    @cached_property
    def moves(self) -> list[Move]:
        new_pairs = [attempt.start for attempt in self.attempts]
        return self.multipliers.moves(self.moments, new_pairs) if self.multipliers else []

    def is_alpha(self, origin: Origin) -> bool:
        names = self.multipliers.names if self.multipliers else set()
        return origin.line is not None and (origin.line.function, origin.name) in names

    def beginning_of(self, move: Move) -> int:
        """Return the moment at which the pair of a step was chosen."""
        return max((a.start for a in self.attempts if a.start <= move.start), default=move.start)

    @cached_property
    def first_round(self) -> int:
        """The moment at which the set-up is over and the first loop begins."""
        return next((time for time, m in enumerate(self.moments) if m.kind == "round"), -1)

    def alpha_at(self, time: int) -> np.ndarray:
        """Return the multipliers after the last step that began before this moment."""
        start = self.multipliers.start if self.multipliers else np.zeros(self.problem.n)
        return next((move.after for move in self.moves[::-1] if move.start < time), start)

    @cached_property
    def attempts(self) -> list[Attempt]:
        """The pairs that the solver works on. Each lasts until the next is named."""
        found: list[Attempt] = []
        round_in = 0  # the outermost frame in which a loop has gone round since the last pair
        for time, moment in enumerate(self.moments):
            if moment.kind == "round":
                round_in = min(round_in, moment.frame)
            indices = self._pair_in(time, moment)
            pair = [int(index.number) for index in indices]
            if indices and (round_in <= moment.frame or sorted(pair) != sorted(found[-1].pair)):
                if found:
                    found[-1].end = time
                found.append(Attempt((pair[0], pair[1]), time, len(self.moments), indices))
                round_in = len(self.moments)
        return found

    def bias_at(self, time: int) -> Origin | None:
        """Return the solver's b just before this moment, if it has a variable of such a name."""
        return next((origin for origin in self._biases[::-1] if origin.time < time), None)

    @cached_property
    def _biases(self) -> list[Origin]:
        made = self.made_between(0, len(self.moments))
        named = [o for o in made if o.name.rpartition(".")[2].strip("_") in _BIAS_NAMES]
        # f subtracts the threshold of Platt's paper, so that is -b.
        return [
            replace(origin, value=-origin.number) if "threshold" in origin.name else origin
            for origin in named
            if not isinstance(origin.value, list)
        ]

    def reads_tol(self, time: int) -> bool:
        return any(origin.value == self.tol for origin in self.flow.read[time])

    def last_move(self, size: float) -> int:
        """Return the moment at which a multiplier last changed by more than `size`."""
        return max((m.end for m in self.moves if m.size > size), default=0)

    def statements(self, since: int, *kinds: str) -> list[int]:
        """Return the moments from `since` on at which a statement (of these kinds) has run."""
        later = enumerate(self.moments[since:], since)
        return [t for t, m in later if m.kind == "ran" and (m.line.kind in kinds or not kinds)]

    def line_at(self, time: int) -> SourceLine:
        return self.moments[time].line.source

    def test_at(self, time: int) -> Origin:
        """Return a statement that makes no value, such as an `if`, with the values that it read."""
        return Origin("", True, time, self.line_at(time), self.flow.read[time])

    def last_decision(self) -> list[SourceLine]:
        """Return the `if` or the loop's head that made the solver leave its loop."""
        own = [time for time, moment in enumerate(self.moments) if moment.frame == 0]
        start = max((time for time in own if self.moments[time].kind == "round"), default=0)
        ran = [self.moments[time].line for time in own if time > start]
        for line, following in itertools.pairwise(ran):
            if line.kind == "if" and following.source.text.startswith(("break", "return")):
                return [line.source]
        return [line.source for line in ran[:1] if line.reads]

    def writes(self, move: Move) -> list[Origin]:
        """Return the values that alpha takes during a step."""
        return list(filter(self.is_alpha, self.made_between(move.start, move.end + 1)))

    def made_between(self, start: int, end: int) -> list[Origin]:
        return [origin for made in self.flow.made[start:end] for origin in made]

    def _pair_in(self, time: int, moment: Moment) -> list[Origin]:
        """Return the two indices of a statement that can only be about the chosen pair."""
        named = [name for name in moment.line.reads if name in moment.before]
        indices = [name for name in named if self.is_index(moment.before[name])]
        if moment.kind != "ran" or len(indices) != 2:
            return []
        others = [moment.before[name] for name in named if name not in indices]
        is_about_pair = others == [[]] or (
            self.problem.y.tolist() in others
            and all(map(self.is_vector, others))
            and (len(others) == 1 or moment.line.kind != "if")
        )
        if not is_about_pair and not any("pair_" in name for name in moment.line.reads):
            return []
        found = [o for o in self.flow.read[time] if self.is_index(o.value) and o.time < time]
        return sorted(found[:2], key=lambda origin: origin.time) if len(found) >= 2 else []
