"""The one place where a score becomes a final mark, or is made to wait for a person.

The mark is (checks + written answers) x (1 - the late penalty), and then the adjustments.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from svmgrade.batch.marks.adjustments import FILE, Adjustment
from svmgrade.batch.marks.lateness import Lateness
from svmgrade.reports.class_rows import Mark, MarkStep, Wait, WaitKind, written


@dataclass(frozen=True, kw_only=True)
class MarkInputs:
    """All that counts for one student's mark."""

    out_of: int
    score: int | None  # from the checks
    answers: Sequence[MarkStep] = ()  # the marks for written answers
    lateness: Lateness | None = None
    adjustments: Sequence[Adjustment] = ()
    doubts: Sequence[str] = ()  # why the mark has to wait. A `set` line settles them all
    is_set_outdated: bool = False  # the `set` line was written for an earlier submission


def final_mark(inputs: MarkInputs) -> Mark:
    steps = list(inputs.answers)
    earned = sum((step.points for step in steps), Decimal(inputs.score or 0))
    if (late := inputs.lateness) and late.days:
        cost = f" That costs {written(100 * late.share_lost)}%." if late.share_lost else ""
        reason = late.explanation + cost
        steps.append(MarkStep(-earned * late.share_lost, reason, "late"))
        earned += steps[-1].points

    override = next((line for line in inputs.adjustments if line.sets), None)
    if override is None and inputs.doubts:
        return Mark(None, inputs.out_of, waits=[Wait(WaitKind.UNGRADABLE, " ".join(inputs.doubts))])
    if override:
        points = override.amount(of=Decimal(inputs.out_of))
        if inputs.is_set_outdated and (inputs.doubts or points != earned):
            return Mark(
                None,
                inputs.out_of,
                waits=[Wait(WaitKind.OLD_SET, _outdated(override, inputs.score))],
            )
        steps.append(MarkStep(points - earned, override.reason))
        earned = points
    changes = [MarkStep(a.amount(of=earned), a.reason) for a in inputs.adjustments if not a.sets]
    total = sum((step.points for step in changes), earned)
    return Mark(max(Decimal(0), total), inputs.out_of, steps + changes)


def _outdated(line: Adjustment, score: int | None) -> str:
    outcome = "cannot be graded" if score is None else f"scores {score}"
    return (
        f'{FILE}, line {line.line}, says "{line}", but a newer submission has come, which '
        f"{outcome}. Delete that line, or edit its reason to confirm it."
    )
