"""Tries a task in each version of a submission, and says which copy counts."""

from collections.abc import Sequence

from svmgrade.course.model import Task
from svmgrade.errors import UnreadableSubmission
from svmgrade.grading.tries import Tries, Try, best_of, has_passed
from svmgrade.submission import Versions, limits


def with_rivals(task: Task, first: Try, versions: Versions, runner: Tries) -> list[Try]:
    """The first try, and one for each other version that could change what is reported."""
    rivals = list(versions.rivals(task.name))
    copies = [rival for rival in rivals if rival.is_copy]
    others = [rival for rival in rivals if not rival.is_copy]
    if rivals:
        runner.complete(task, first)
    tries = [first]
    for rival in copies[: limits.COPIES - 1] + others[: limits.COPIES]:
        # After full marks, it only matters whether another copy scores the same.
        is_settled = has_passed(tries)
        if rival.is_copy or not is_settled:
            tries.append(
                runner.run(
                    task,
                    rival.version,
                    first.checks,
                    explain=not is_settled,
                    until_failure=is_settled,
                )
            )
            tries[-1].note = rival.note
    if len(copies) >= limits.COPIES and not has_passed(tries):
        raise UnreadableSubmission(
            f"{task.name} has more than {limits.COPIES} different copies, and the first "
            f"{limits.COPIES} are not right. Those that are not meant have to be removed."
        )
    if (best := best_of(tries)) is not first:
        versions.prefer(best.version)
    return tries


def name_copies(tries: Sequence[Try]) -> None:
    """Give each try the sentence to show if it counts, where other copies score differently."""
    versions = dict.fromkeys(one.version for one in tries)
    best = [best_of([one for one in tries if one.version is version]) for version in versions]
    for one in tries if len(versions) > 1 else []:
        task = one.outcome.name
        own = one.version.origin(task)
        differing = (other.version.origin(task) for other in best if other.passed != one.passed)
        if others := [origin for origin in dict.fromkeys(differing) if origin != own]:
            one.outcome.rival_copies = (
                f"{task} has copies that score differently. The best one counts: {own}. "
                f"Not counted: {'; '.join(others)}."
            )
