"""Chooses a task's suspects from what the search, the diagnoses and the exceptions point at."""

from collections.abc import Sequence

from svmgrade.checks import Failure, NotFinite
from svmgrade.checks.failures import MOST_SUSPECTS, NEVER_ENDS
from svmgrade.grading.diagnose import as_suspect
from svmgrade.grading.suspects.search import Line
from svmgrade.results import Suspect

_FEW = 5


def ranked(lines: Sequence[Line], failures: Sequence[Failure], right: set[str]) -> list[Suspect]:
    """Return the likeliest lines, and none of a task in `right`.

    `lines` is empty if no search could be made.
    """
    repairs = {line.suspect: line.repair.rarity for line in lines if line.repair}
    mistakes = [one.mistake for one in failures if one.mistake and one.mistake is not NEVER_ENDS]
    # Only the first cause is shown, so the lines of any other would not fit it.
    named = [line for one in mistakes if one.name == mistakes[0].name for line in one.suspects]
    diagnosed = [as_suspect(line) for line in named if line.function not in right]
    stopped = [as_suspect(s) for one in failures for s in one.suspects if s.function not in right]
    if lines:  # these also leave out the private helpers of the right tasks
        stopped = [one for one in stopped if one in {line.suspect for line in lines}]
    if any(isinstance(one, NotFinite) for one in failures):
        stopped += [line.suspect for line in lines if line.found.makes_bad_number]
    found = [*sorted(repairs, key=repairs.__getitem__), *diagnosed, *stopped[:1]]
    if repairs:  # a repair may only make up for a slip nearby
        found += [line.suspect for line in lines if line.gain >= 0.5]
        found += [line.suspect for line in _decisions(lines) if stopped]
    else:
        found += [line.suspect for line in lines if line.sets_answer]
        behind = _behind(lines, found[0]) if found else []
        others = [line for line in behind if line.helps] + _narrowed(lines) + _decisions(lines)
        if not others and len(set(found)) == 1:
            others = behind
        found += [line.suspect for line in others]
        found += stopped
    return list(dict.fromkeys(found))[:MOST_SUSPECTS]


def _decisions(lines: Sequence[Line]) -> list[Line]:
    """Return the lines that decide the failing examples, though no edit of them suits all others.

    These are the conditions that send them the wrong way, and a line that alone can mend one.
    """
    helping = [line for line in lines if line.helps and not line.found.is_condition]
    return [line for line in lines if line.decides] + (helping if len(helping) == 1 else [])


def _behind(lines: Sequence[Line], named: Suspect) -> list[Line]:
    """Return the lines that made the values of a named line, as the slip may lie in those.

    Lines whose edits were seen to matter come first, and then the nearest.
    """
    found = [a for a in lines for b in lines if b.suspect == named and a.feeds(b)]
    found = [line for line in found if line.different or line.helps or not line.same]
    return sorted(found, key=lambda line: (not line.helps, -line.suspect.line))


def _narrowed(lines: Sequence[Line]) -> list[Line]:
    """Without a repair, name lines only if few are left. Silence is better than a guess."""
    if any(not line.tried for line in lines):
        return []
    left = [line for line in lines if line.gain or line.different]
    if len(left) > _FEW:
        left = [line for line in left if line.gain]
        left = left if len(left) <= MOST_SUSPECTS else []
    return sorted(left, key=lambda line: (-line.gain, -line.is_unguarded, -len(line.found.edits)))
