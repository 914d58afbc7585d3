"""The one place where a score becomes a final mark, or is made to wait for a person."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from svmgrade.batch.marks.adjustments import FILE, Adjustment
from svmgrade.reports.class_rows import Mark, MarkStep
from svmgrade.results import Result


@dataclass(frozen=True)
class Circumstances:
    """All that counts for one student's mark, apart from the checks."""

    adjustments: Sequence[Adjustment] = ()
    is_set_outdated: bool = False  # the `set` line was written for an earlier submission
    doubt: str = ""  # why the score may not count, such as a draft. A `set` line settles it


def final_mark(result: Result, circumstances: Circumstances) -> Mark:
    score = result.score
    override = next((line for line in circumstances.adjustments if line.sets), None)
    if override is None:
        if score is None:
            return Mark(None, waits_because=result.reason or "")
        if circumstances.doubt:
            advice = f'The checks give {score}. To count that, write "set {score}" in {FILE}.'
            return Mark(None, waits_because=f"{circumstances.doubt} {advice}")
    elif circumstances.is_set_outdated and override.points != score:
        outcome = "cannot be graded" if score is None else f"scores {score}"
        return Mark(
            None,
            waits_because=f'{FILE}, line {override.line}, says "{override}", but a newer '
            f"submission has come, which {outcome}. Delete that line, or edit its reason to "
            "confirm it.",
        )
    steps = [MarkStep(override.points - (score or 0), override.reason)] if override else []
    steps += [MarkStep(a.points, a.reason) for a in circumstances.adjustments if not a.sets]
    total = sum((step.points for step in steps), Decimal(score or 0))
    return Mark(max(Decimal(0), total), steps)
