"""Lists the marks that differ from the last run's, and says why."""

from collections.abc import Iterator, Mapping

from svmgrade.batch.records import GivenMark
from svmgrade.reports.review import ReviewCase

# The inputs of a score, and what to say when one has changed.
_SCORE_REASONS = {
    "submission": "a new submission",
    "checks": "the checks or the grader changed",
    "seed": "another seed",
    "points": "the points changed",
}
_OTHER_REASONS = {
    "group": "the group changed, or whose submission counts for it",
    "adjustments": "adjustments.csv changed",
    "answers": "the marks for written answers changed",
    "lateness": "the late penalty changed",
    "status": "its status in the export changed",
}


def changed_marks(
    old: Mapping[str, GivenMark], new: Mapping[str, GivenMark]
) -> Iterator[ReviewCase]:
    """The first run changes nothing, so it lists nothing."""
    for name, now in new.items() if old else ():
        before = old.get(name)
        if before is None:
            yield ReviewCase(name, f"none -> {_shown(now)} (a first submission)")
        elif before.mark != now.mark:
            yield ReviewCase(name, f"{_shown(before)} -> {_shown(now)} ({_reason(before, now)})")
    for name in sorted(old.keys() - new.keys()):
        yield ReviewCase("", f"{name}: {_shown(old[name])} -> none (dropped from the folder)")


def _shown(given: GivenMark) -> str:
    return given.mark or "ungraded"


def _reason(before: GivenMark, now: GivenMark) -> str:
    changed = [name for name, value in before.inputs.items() if now.inputs.get(name) != value]
    if "group" in changed:  # then another submission counts, though none need be new
        changed = [name for name in changed if name != "submission"]
    reasons = _SCORE_REASONS | _OTHER_REASONS
    if before.score == now.score:
        reasons = {"submission": _SCORE_REASONS["submission"]} | _OTHER_REASONS
    found = [text for name, text in reasons.items() if name in changed]
    usual = _OTHER_REASONS["adjustments"] if before.score == now.score else "graded again"
    return "; ".join(found) or usual
