"""Chooses a task's suspects from what the search, the diagnoses and the exceptions point at."""

from collections.abc import Sequence

from svmgrade.checks import Failure, NotFinite
from svmgrade.checks.failures import MOST_SUSPECTS
from svmgrade.grading.suspects.search import Line
from svmgrade.grading.trial import as_suspect
from svmgrade.results import Suspect

_FEW = 5


def ranked(lines: Sequence[Line], failures: Sequence[Failure]) -> list[Suspect]:
    """Return the likeliest lines. `lines` is empty if no search could be made."""
    repairs = {line.suspect: line.repair.rarity for line in lines if line.repair}
    diagnosed = [as_suspect(s) for one in failures if one.mistake for s in one.mistake.suspects]
    stopped = [as_suspect(line) for one in failures for line in one.suspects]
    if lines:  # these leave out the tasks that have full marks
        stopped = [one for one in stopped if one in {line.suspect for line in lines}]
    if any(isinstance(one, NotFinite) for one in failures):
        stopped += [line.suspect for line in lines if line.found.makes_bad_number]
    found = [*sorted(repairs, key=repairs.__getitem__), *diagnosed, *stopped[:1]]
    if repairs:  # a repair may only make up for a slip nearby
        found += [line.suspect for line in lines if line.gain >= 0.5]
    else:
        found += [line.suspect for line in _narrowed(lines)] + stopped
    return list(dict.fromkeys(found))[:MOST_SUSPECTS]


def _narrowed(lines: Sequence[Line]) -> list[Line]:
    """Without a repair, name lines only if few are left. Silence is better than a guess."""
    if any(not line.tried for line in lines):
        return []
    left = [line for line in lines if line.gain or line.different]
    if len(left) > _FEW:
        left = [line for line in left if line.gain]
        left = left if len(left) <= MOST_SUSPECTS else []
    return sorted(left, key=lambda line: (-line.gain, -line.is_unguarded, -len(line.found.edits)))
