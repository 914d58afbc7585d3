"""Searches for the lines at which one small edit makes a failed task pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from svmgrade.checks import Failure, NotFinite, SourceLine, StudentError, TimedOut
from svmgrade.checks.failures import MOST_SUSPECTS
from svmgrade.grading.suspects.reruns import Case, Outcome, OutOfTime, Reruns
from svmgrade.grading.trial import CheckRun
from svmgrade.results import Location
from svmgrade.worker.protocol import Edit, EditableLine

# These count the lines that are run, so a busy machine makes no difference to them.
_LONGEST_CALL, _LONGEST_HANG = 30_000, 1_500
_WORK_TO_FAIL, _WORK_TO_CONFIRM, _WORK_TO_BREAK = 30_000, 40_000, 1_500
_TESTS_A_LINE = 3


@dataclass(eq=False)
class Line:
    """A line that the failing example ran, and what its edits have shown so far."""

    found: EditableLine
    is_hinted: bool
    tried: int = 0
    # The edit that makes every check pass.
    repair: Edit | None = None
    # Whether an edit makes the failing example pass, though not all the others.
    helps: bool = False
    # The edits that gave the same wrong answer, and those that gave another.
    same: int = 0
    different: int = 0
    # Whether one of the latter did no harm to the checks that pass.
    is_unguarded: bool = False

    @property
    def next_rarity(self) -> float:
        """How unlikely it is that the line's next edit is the repair."""
        seems_right = self.different >= _TESTS_A_LINE and not self.is_unguarded
        seems_idle = self.same >= 5 and not self.different
        penalty = 1.5 * (seems_right or seems_idle) - 1.5 * self.is_hinted - 0.5 * self.helps
        return self.found.edits[self.tried].rarity + penalty


class LineSearch:
    """One search for one task. `hints` are lines that are suspected already."""

    def __init__(
        self, reruns: Reruns, checks: Sequence[CheckRun], hints: Sequence[Location]
    ) -> None:
        self._reruns = reruns
        self._hints = {(hint.file, hint.cell, hint.line) for hint in hints}
        self._checks = sorted(
            (check for check in checks if "large" not in check.marks),
            key=lambda check: check.failure is None,
        )
        self._lines: list[Line] = []
        self._cases: list[Case] = []
        self.ran_out = False

    def run(self) -> None:
        try:
            if first := self._quickest_failure():
                self._first, self._cases = first, [first.case]
                self._most_lines = _LONGEST_HANG + 2 * first.longest_call * (not first.is_cut_short)
                self._survey()
                while line := self._next_line():
                    self._try_next_edit(line)
        except OutOfTime:
            self.ran_out = True

    def repaired(self) -> list[SourceLine]:
        """Return the lines that have a repair, the likeliest first."""
        repairs = [(line.repair.rarity, line.found.source) for line in self._lines if line.repair]
        return [source for _, source in sorted(repairs, key=lambda repair: repair[0])]

    def narrowed(self) -> list[SourceLine]:
        """Return the lines that are left when those that cannot be at fault are set aside."""
        lines = self._lines
        bad = [line.found.source for line in lines if line.found.makes_bad_number]
        if bad and isinstance(self._first.failure, NotFinite):
            return bad
        for fits in (lambda one: True, lambda one: one.different, lambda one: one.is_unguarded):
            if 0 < len(left := list(filter(fits, lines))) <= MOST_SUSPECTS:
                return [line.found.source for line in left]
        return []

    def _quickest_failure(self) -> Outcome | None:
        failures: list[Outcome] = []
        enough = self._reruns.seconds_left * 0.8
        for check in self._checks:
            if check.failure is None or (failures and self._reruns.seconds_left < enough):
                break
            most = _LONGEST_HANG if isinstance(check.failure, TimedOut) else _LONGEST_CALL
            whole = self._reruns.run(Case(check), None, most, enough_work=_WORK_TO_FAIL)
            if not whole.has_passed:
                alone = self._reruns.run(whole.case, None, most, enough_work=_WORK_TO_FAIL)
                failures += [] if alone.has_passed else [alone]
        return min(failures, key=lambda outcome: outcome.work, default=None)

    def _survey(self) -> None:
        survey = self._reruns.run(self._first.case, None, self._most_lines, is_survey=True)
        for found in survey.editable:
            place = found.source.file, found.source.cell, found.source.line
            self._lines.append(Line(found, place in self._hints))

    def _next_line(self) -> Line | None:
        """After a repair, only edits that are hardly rarer are still tried."""
        repairs = [line.repair.rarity for line in self._lines if line.repair]
        rarest = min(repairs, default=100) + 1
        left = [
            line
            for line in self._lines
            if not line.repair
            and line.tried < len(line.found.edits)
            and line.found.edits[line.tried].rarity <= rarest
        ]
        is_full = len(repairs) >= MOST_SUSPECTS
        return None if is_full else min(left, key=lambda line: line.next_rarity, default=None)

    def _try_next_edit(self, line: Line) -> None:
        edit = line.found.edits[line.tried]
        line.tried += 1
        outcome = self._reruns.run(self._cases[0], edit, self._most_lines)
        if outcome.has_passed:
            line.helps = True
            if self._passes_every_check(edit):
                line.repair = edit
        elif str(outcome.failure) == str(self._first.failure):
            line.same += 1
        elif isinstance(outcome.failure, Failure) and not isinstance(outcome.failure, StudentError):
            line.different += 1
            if line.different <= _TESTS_A_LINE and not line.is_unguarded:
                line.is_unguarded = self._does_no_harm(edit)

    def _passes_every_check(self, edit: Edit) -> bool:
        """An example that refutes one edit often refutes the next, so it is kept and run first."""
        if not all(
            self._reruns.run(case, edit, _LONGEST_CALL).has_passed for case in self._cases[1:]
        ):
            return False
        share = _WORK_TO_CONFIRM / len(self._checks)
        for check in self._checks:
            outcome = self._reruns.run(Case(check), edit, _LONGEST_CALL, enough_work=share)
            if not outcome.has_passed:
                self._cases += [] if outcome.case.example is None else [outcome.case]
                return False
        return True

    def _does_no_harm(self, edit: Edit) -> bool:
        passed = [Case(check) for check in self._checks if check.failure is None]
        return all(
            self._reruns.run(case, edit, self._most_lines, enough_work=_WORK_TO_BREAK).failure
            is None
            for case in passed
        )
