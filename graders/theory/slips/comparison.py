"""A student's answers to some probes, beside the right answers and the known wrong ones."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmgrade.checks import Mistake

Arguments = dict[str, Any]
Answers = Sequence[np.ndarray | None]  # one for each probe; None where the code gave no numbers


def packed(rows: Sequence[Answers], width: int = 1) -> np.ndarray:
    """Return an array with the axes (row, probe, entry). Missing entries are NaN."""
    width = max([width, *(answer.size for row in rows for answer in row if answer is not None)])
    table = np.full((len(rows), max(map(len, rows), default=0), width), np.nan, dtype=np.float32)
    for k, row in enumerate(rows):
        for probe, answer in enumerate(row):
            if answer is not None:
                table[k, probe, : answer.size] = answer.ravel()
    return table


def joined(mistakes: Iterable[Mistake | None], reading: str = "") -> Mistake | None:
    """Make one Mistake of several. `reading` is used if they name no place in the handout."""
    found = list({mistake.name: mistake for mistake in mistakes if mistake is not None}.values())
    if not found:
        return None
    name = "+".join(mistake.name for mistake in found)
    cause = " Also: ".join(mistake.cause for mistake in found)
    return Mistake(name, cause, found[0].reading or reading)


@dataclass
class KnownSlips:
    """The stored answers of wrong solutions. Each has one or two slips, as (name, cause)."""

    slips: list[list[list[str]]]
    answers: np.ndarray
    ruled_out: set[int] = field(default_factory=set)  # rows that other answers contradict

    def mistake(self, row: int) -> Mistake | None:
        return joined(Mistake(name, cause) for name, cause in self.slips[row])

    def rows(self, most: int) -> list[int]:
        rows = [row for row, slips in enumerate(self.slips) if len(slips) <= most]
        return [row for row in rows if row not in self.ruled_out]


@dataclass
class Comparison:
    """What the student's code answered on one set of probes, and what it is compared with."""

    probes: list[Arguments]
    answers: Answers
    right: list[np.ndarray]
    known: KnownSlips
    tolerance: float
    subject: str

    def says(self, name: str, predicate: str) -> Mistake:
        """Make a Mistake whose cause is a sentence about the student's answer."""
        return Mistake(name, f"{self.subject} {predicate}")

    def agree(self, answer: np.ndarray | None, wanted: Any) -> bool:
        """Whether the numbers and the shape are the same. A column counts as a vector."""
        if answer is None or answer.squeeze().shape != np.squeeze(wanted).shape:
            return False
        return bool(self._close(answer.squeeze(), np.squeeze(wanted)).all())

    def matches(self, wanted: Sequence[Any]) -> bool:
        return all(map(self.agree, self.answers, wanted))

    @property
    def is_right(self) -> bool:
        return self.matches(self.right)

    @property
    def is_complete(self) -> bool:
        """Whether every probe got numbers, right or wrong."""
        return all(answer is not None for answer in self.answers)

    def known_slip(self, most: int) -> Mistake | None:
        """Return the first wrong solution with at most `most` slips that gives these answers."""
        # Many slips raise, or return the right numbers in a wrong shape. That proves nothing.
        if not any(
            answer is not None and not self.agree(answer.ravel(), right.ravel())
            for answer, right in zip(self.answers, self.right, strict=True)
        ):
            return None
        differ = self.rows_that_differ()
        return next((self.known.mistake(k) for k in self.known.rows(most) if k not in differ), None)

    def rows_that_differ(self) -> set[int]:
        """Return the wrong solutions whose answers are not the student's."""
        stored = self.known.answers
        mine = packed([self.answers], stored.shape[2])
        if mine.shape[1:] != stored.shape[1:]:
            return set(range(len(stored)))
        is_same = self._close(mine, stored) | (np.isnan(mine) & np.isnan(stored))
        return set(np.flatnonzero(~is_same.all(axis=(1, 2))).tolist())

    def single_slips(self) -> Iterator[tuple[Mistake | None, list[np.ndarray]]]:
        """Yield each single slip whose answers have the right size, with those answers."""
        for row in self.known.rows(most=1):
            flat = [answer[~np.isnan(answer)] for answer in self.known.answers[row].astype(float)]
            pairs = list(zip(flat, self.right, strict=True))
            if all(answer.size == right.size for answer, right in pairs):
                yield self.known.mistake(row), [a.reshape(right.shape) for a, right in pairs]

    def _close(self, answer: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        allowed = self.tolerance * (1 + np.abs(wanted))
        return np.asarray((np.abs(answer - wanted) <= allowed) & np.isfinite(wanted))
