"""Makes one slip cost once: a task is also tried with correct helpers in place of faulty ones."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from svmgrade.course.model import Task
from svmgrade.grading.diagnose import message
from svmgrade.grading.tries import Tries, Try, has_passed
from svmgrade.reports.summary import listed
from svmgrade.submission import Version

_MOST_MIXTURES = 3


class FollowThrough:
    """`as_written` holds the tries of each graded task with the student's own helpers."""

    def __init__(self, runner: Tries, as_written: Mapping[str, Sequence[Try]]) -> None:
        self._runner, self._as_written = runner, as_written
        self._tasks = {task.name: task for task in runner.course.all_tasks}
        self._is_faulty = {name: not has_passed(tries) for name, tries in as_written.items()}

    def tries(self, task: Task) -> list[Try]:
        """All tries of a task. Those with stand-ins come first: in a tie, they explain better."""
        own = list(self._as_written[task.name])
        if self._runner.start_stand_ins is None:
            return own
        fair: list[Try] = []
        codes = set()
        for start in sorted(own, key=lambda one: -one.outcome.score):
            if has_passed(own + fair) or not self._helpers(task, start.version):
                continue
            if (code := start.version.code(task.name, with_helpers=False)) not in codes:
                codes.add(code)
                fair += self._with_correct_helpers(task, start)
        if not has_passed(fair):
            self._runner.complete(task, own[0])
        return fair + own

    def point_upstream(self, one: Try, passed: Sequence[str]) -> None:
        """Send the student to a faulty helper first. A diagnosis would blame the wrong code.

        `passed` names the tasks that have full marks in the end.
        """
        outcome, task = one.outcome, self._tasks[one.outcome.name]
        uses = one.version.program.findings[task.name].uses
        suspects = [name for name in uses if name not in one.replaced and name not in passed]
        outcome.fix_first = self._faulty(suspects, one.version)
        if not outcome.fix_first:
            return
        names, is_one = listed(outcome.fix_first), len(outcome.fix_first) == 1
        cause = f"{task.name} uses {names}, which {'is' if is_one else 'are'} not right yet. "
        cause += "Fix that first." if is_one else "Fix those first."
        is_promised = self._runner.course.follow_through and self._runner.start_stand_ins is None
        outcome.is_waiting = is_promised and set(outcome.fix_first) <= set(task.stand_ins)
        if outcome.is_waiting:
            cause += f" Your grade will judge {task.name} alone, with a correct {names}."
        for position, check in enumerate(outcome.checks):
            if check.status == "failed":
                check = replace(check, mistake=None, cause=cause, reading="", suspects=[])
                outcome.checks[position] = replace(check, message=message(check))

    def _with_correct_helpers(self, task: Task, start: Try) -> list[Try]:
        helpers = self._helpers(task, start.version)
        faulty = self._faulty(helpers, start.version)
        latest = start
        if faulty:
            latest = self._runner.run(
                task, start.version, start.checks, quick=False, replaced=faulty
            )
            latest.note = start.note
        tries = [latest] if faulty else []
        if has_passed(tries):
            return tries
        # The task may have been written to fit one faulty helper, and be hurt by another.
        for kept in latest.outcome.stand_ins[:_MOST_MIXTURES]:
            if one := self._full_marks(task, latest, [name for name in faulty if name != kept]):
                return [*tries, one]
        # A helper may pass its checks and still trip its caller, say by returning a column.
        # So now all are replaced, and they answer in the solution's form.
        if task.name in latest.trial.timed_out:
            return tries
        if one := self._full_marks(task, latest, helpers, imitate=False):
            right = [name for name in one.outcome.stand_ins if name not in faulty]
            singles = (
                self._full_marks(task, latest, [*faulty, name], imitate=False) for name in right
            )
            tries.append(next(filter(None, singles), one))
            if names := [name for name in tries[-1].outcome.stand_ins if name in right]:
                tries[-1].outcome.remarks.append(_on_own_helpers(latest, names))
        return tries

    def _full_marks(
        self, task: Task, failed: Try, replaced: list[str], *, imitate: bool = True
    ) -> Try | None:
        """A try with these stand-ins, if it passes every check. The likeliest to fail run first."""
        if not replaced:
            return None
        checks = sorted(failed.checks, key=lambda check: check in failed.passed)
        one = self._runner.run(
            task, failed.version, checks, quick=True, replaced=replaced, imitate=imitate
        )
        return one if one.outcome.status == "passed" else None

    def _helpers(self, task: Task, version: Version) -> list[str]:
        """The tasks that this one uses, and that may stand in for it."""
        return [name for name in version.program.findings[task.name].uses if name in task.stand_ins]

    def _faulty(self, names: Sequence[str], version: Version) -> list[str]:
        """Those that fail or are not started. One that is not being graded is checked now."""
        for name in names:
            if name in self._is_faulty:
                continue
            self._is_faulty[name] = version.program.findings[name].state != "found"
            if not self._is_faulty[name]:
                task = self._tasks[name]
                one = self._runner.run(task, version, list(task.points), quick=True)
                self._is_faulty[name] = len(one.passed) < len(one.outcome.checks)
        return [name for name in names if self._is_faulty[name]]


def _on_own_helpers(failed: Try, names: list[str]) -> str:
    """The student loses no point, but still has a mistake to find."""
    check = next(check for check in failed.outcome.checks if check.status != "passed")
    return (
        f"It works with the model solution's {listed(names)}, but not with yours, although yours "
        f"passes its own checks. With yours: {check.cause or check.seen}"
    )
