"""Finds the multipliers among a solver's vectors, and groups their changes into steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmgrade.checks import Moment

Key = tuple[str, str]  # the names of a function and of one of its variables

DUST = 1e-9  # a smaller change of a multiplier is round-off
_PAIR_LOOP = 7  # a loop over just the two points takes at most this many moments a round


@dataclass
class Move:
    """One step of a solver. `start` and `end` are the moments of its first and last write."""

    number: int
    before: np.ndarray
    after: np.ndarray
    start: int
    end: int

    @property
    def moved(self) -> list[int]:
        return np.flatnonzero(~(np.abs(self.after - self.before) <= DUST)).tolist()

    @property
    def size(self) -> float:
        return float(np.abs(self.after - self.before).max())


def main_variable(histories: dict[Key, list[Any]], answer: np.ndarray | None) -> Key | None:
    """Return the variable that holds the multipliers, or None if no variable seems to.

    Its entries start equal. It ends as the answer or, if there is none, it changes in pairs. In a
    solver that never makes a step, it stays at 0.
    """

    def evidence(key: Key) -> tuple[bool, bool, int, bool]:
        history = np.abs(np.array(histories[key], dtype=float))
        is_answer = answer is not None and np.allclose(history[-1], np.abs(answer), atol=1e-4)
        changes = np.count_nonzero(np.diff(history, axis=0), axis=1)
        pair_changes = 0 if history[0].any() else int(np.sum(changes <= 2))
        is_idle = not history.any() and (answer is None or is_answer)
        return is_answer and bool(history.any()), "alph" in key[1].lower(), pair_changes, is_idle

    starts_flat = [key for key, history in histories.items() if len(set(history[0])) == 1]
    best = max(starts_flat, key=evidence, default=None)
    return best if best and any(evidence(best)) else None


class Multipliers:
    """Follows the multipliers through a run, also into functions that give them another name."""

    def __init__(self, y: np.ndarray, histories: dict[Key, list[Any]], main: Key) -> None:
        self.main, self._history = main, histories[main]
        values = np.array(self._history, dtype=float)
        # Some solvers keep alpha * y in place of alpha.
        is_signed = (values < -DUST).any() and (values * y > -DUST).all()
        self._signs = y if is_signed and "alph" not in main[1].lower() else np.abs(y)
        self.start: np.ndarray = self._signs * values[0]
        self._labels, self._histories = [y.tolist(), (-y).tolist()], histories

    @cached_property
    def names(self) -> set[Key]:
        """Every variable that holds the multipliers at some time, and never the labels."""
        values = {tuple(value) for value in self._history[1:] if any(value)}
        return {self.main} | {
            key
            for key, held in self._histories.items()
            if values & set(map(tuple, held)) and float in map(type, held[-1])
            if not any(value in self._labels for value in held)
        }

    def moves(self, moments: list[Moment], new_pairs: list[int]) -> list[Move]:
        """Group the writes into steps. `new_pairs` are the moments at which a pair is chosen."""
        moves: list[Move] = []
        lines: set[object] = set()
        for time, before, after in self._writes(moments):
            line = moments[time].line.source
            between = moments[moves[-1].end : time + 1] if moves else []
            if not any(moment.kind == "round" for moment in between):
                is_same_step = bool(moves) and line not in lines
            else:
                is_same_step = False
                if any(moves[-1].end < start <= time for start in new_pairs):
                    between = []
            if is_same_step or (between and _finishes(moves[-1], between, after)):
                moves[-1].after, moves[-1].end = after, time
                lines.add(line)
            else:
                moves.append(Move(len(moves) + 1, before, after, time, time))
                lines = {line}
        return moves

    def _writes(self, moments: list[Moment]) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Yield each change of the multipliers once, although several names may show it."""
        current = self._history[0]
        earlier = {tuple(current)}
        for time, moment in enumerate(moments):
            for name in moment.changed if moment.kind in ("ran", "round") else ():
                new: Any = moment.values[name]
                old: Any = moment.before.get(name)
                is_alpha = (moment.line.source.function, name) in self.names
                if not is_alpha or np.shape(new) != self.start.shape or str(new) == str(current):
                    continue
                if tuple(new) in earlier and old != current:
                    continue  # a copy of an earlier state
                # If the last change was only a trial, this one starts from where that did.
                is_retry = isinstance(old, list) and tuple(old) in earlier
                before = old if is_retry and name in moment.line.reads else current
                yield time, self._signs * before, self._signs * new
                earlier.add(tuple(current := new))


def _finishes(move: Move, between: list[Moment], after: np.ndarray) -> bool:
    """Whether a write is the second round of a loop over the pair, or only removes round-off."""
    is_soon = sum(moment.frame == between[-1].frame for moment in between) <= _PAIR_LOOP + 1
    return is_soon and (len(move.moved) < 2 or bool(np.abs(after - move.after).max() <= DUST))
