"""Tries the edits of each line that a failing example runs, the likeliest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from svmgrade.checks import Failure, StudentError
from svmgrade.checks.failures import MOST_SUSPECTS
from svmgrade.grading.diagnose import as_suspect
from svmgrade.grading.suspects.reruns import Case, Outcome, OutOfTime, Reruns
from svmgrade.grading.suspects.samples import LONGEST_CALL, LONGEST_HANG, take_samples
from svmgrade.grading.trial import CheckRun
from svmgrade.results import Suspect
from svmgrade.worker.protocol import Edit, EditableLine

_WORK_TO_CONFIRM = 30_000  # lines, for all checks together
_TESTS_FOR_HARM = 3


@dataclass(eq=False)
class Line:
    """A line that the failing example ran, and what its edits have shown so far."""

    found: EditableLine
    suspect: Suspect
    is_hinted: bool
    # Whether it sets the attribute that the check found wrong.
    sets_answer: bool
    tried: int = 0
    # The edit that makes every check pass.
    repair: Edit | None = None
    # Whether an edit mends the first failing sample.
    helps: bool = False
    # Whether it is a condition, and an edit of it mends most of the failing samples.
    decides: bool = False
    # The largest share of the other failing samples that an edit mended without doing harm.
    gain: float = 0
    # How many edits gave the same failure, and how many gave another wrong answer.
    same: int = 0
    different: int = 0
    # Whether one of the latter did no harm to the samples that pass.
    is_unguarded: bool = False

    def feeds(self, other: "Line") -> bool:
        """Whether this line sets a variable that the other one reads."""
        here, there = self.found.source, other.found.source
        is_same_function = (here.file, here.function) == (there.file, there.function)
        is_above = is_same_function and here.line < there.line
        shared = set(self.found.sets) & set(other.found.reads)
        return any(is_above or name.startswith("self.") for name in shared)

    @property
    def next_rarity(self) -> float:
        """How unlikely it is that the line's next edit is the repair."""
        seems_right = self.different >= _TESTS_FOR_HARM and not self.is_unguarded
        seems_idle = self.same >= 6 and not self.different
        doubt = 0.8 if self.helps else 2 if seems_idle else 1.5 if seems_right else 1
        doubt *= (0.6 if self.is_hinted else 1) * (1 + self.tried / 150)
        return self.found.edits[self.tried].rarity * doubt


class LineSearch:
    """One search for one task. `hints` are lines that are suspected already."""

    def __init__(
        self, reruns: Reruns, checks: Sequence[CheckRun], hints: Sequence[Suspect]
    ) -> None:
        self._reruns, self._hints = reruns, hints
        quick = [check for check in checks if "large" not in check.marks]
        self._checks = sorted(quick, key=lambda check: check.failure is None)
        self.lines: list[Line] = []
        self.ran_out = False

    def run(self) -> None:
        try:
            self._samples = take_samples(self._reruns, self._checks)
            if self._samples.failing:
                self._survey(self._samples.failing[0])
                while line := self._next_line():
                    self._try_next_edit(line)
        except OutOfTime:
            self.ran_out = True

    def _survey(self, sample: Outcome) -> None:
        survey = self._again(sample, None, is_survey=True)
        # If it passes now, the check cannot see edited code, and any edit would seem to mend it.
        for found in [] if survey.has_passed else survey.editable:
            suspect = as_suspect(found.source)
            sets_answer = sample.attribute in found.sets
            self.lines.append(
                Line(found, suspect, sets_answer or suspect in self._hints, sets_answer)
            )

    def _next_line(self) -> Line | None:
        """After a repair, only edits that are hardly rarer are still tried."""
        repairs = [line.repair.rarity for line in self.lines if line.repair]
        rarest = min(repairs, default=100) + 1
        left = [
            line
            for line in self.lines
            if not line.repair
            and line.tried < len(line.found.edits)
            and line.found.edits[line.tried].rarity <= rarest
        ]
        is_full = len(repairs) >= MOST_SUSPECTS
        return None if is_full else min(left, key=lambda line: line.next_rarity, default=None)

    def _try_next_edit(self, line: Line) -> None:
        edit, sample = line.found.edits[line.tried], self._samples.failing[0]
        line.tried += 1
        outcome = self._again(sample, edit)
        if outcome.has_passed:
            line.helps = True
            self._weigh(line, edit)
        elif str(outcome.failure) == str(sample.failure):
            line.same += 1
        elif isinstance(outcome.failure, Failure) and not isinstance(outcome.failure, StudentError):
            line.different += 1
            if line.different <= _TESTS_FOR_HARM and not line.is_unguarded:
                line.is_unguarded = self._does_no_harm(edit)

    def _weigh(self, line: Line, edit: Edit) -> None:
        """Find out how much an edit is worth that mends the first failing sample."""
        others = self._samples.failing[:0:-1]
        if line.found.is_condition and not line.decides:
            passing = sum(self._again(one, edit).has_passed for one in others)
            line.decides = 2 * passing >= len(others)
        if not self._does_no_harm(edit):
            return
        mended = len(list(takewhile(lambda one: self._again(one, edit).has_passed, others)))
        gain = mended / (len(others) + 1)
        if mended == len(others):
            if (refuted := self._refutation(edit)) is None:
                line.repair = edit
            elif (sample := self._reruns.run(refuted, None, LONGEST_CALL)).has_passed:
                self._samples.passing.insert(0, sample)
                return
            else:
                self._samples.failing.append(sample)
        line.gain = max(line.gain, gain)

    def _does_no_harm(self, edit: Edit) -> bool:
        """A sample that one edit breaks is often broken by the next, so it moves to the front."""
        passing = self._samples.passing
        broken = next((one for one in passing if not self._again(one, edit).has_passed), None)
        passing.sort(key=lambda one: one is not broken)
        return broken is None

    def _refutation(self, edit: Edit) -> Case | None:
        """Run all checks with an edit, and return the first example that fails."""
        share = _WORK_TO_CONFIRM / len(self._checks)
        for check in self._checks:
            outcome = self._reruns.run(Case(check), edit, LONGEST_CALL, enough_work=share)
            if not outcome.has_passed:
                return outcome.case
        return None

    def _again(self, sample: Outcome, edit: Edit | None, *, is_survey: bool = False) -> Outcome:
        most = LONGEST_HANG + (0 if sample.is_cut_short else 2 * sample.longest_call)
        return self._reruns.run(sample.case, edit, most, is_survey=is_survey)
