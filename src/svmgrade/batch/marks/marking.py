"""Gathers what each student's mark depends on, and makes their row."""

import difflib
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from svmgrade.batch.gradebook.moodle_status import Status, statuses
from svmgrade.batch.marks.entries import EntryAges
from svmgrade.batch.marks.final_mark import MarkInputs, final_mark
from svmgrade.batch.marks.lateness import Lateness, lateness
from svmgrade.batch.people.members import Member
from svmgrade.batch.people.roster import RosterLine
from svmgrade.batch.plan import Plan
from svmgrade.batch.records import GivenMark, Verdicts, digest
from svmgrade.batch.store import Store
from svmgrade.batch.written.answer_pages import written_work
from svmgrade.batch.written.markers import WrittenMark
from svmgrade.reports import class_rows
from svmgrade.reports.class_rows import GradeRow, MarkStep, written

_ABSENT = "Not in the last download, so the earlier submission counts."
_NOT_REGRADED = "An older svmgrade graded it, and did not keep its files."
_LIKELY_TYPO = 0.8


class Marking:
    """Marks the class of one run. `given` and `ages` collect what the next run must remember."""

    def __init__(
        self, plan: Plan, store: Store, members: list[Member], grading_inputs: dict[str, str]
    ) -> None:
        self._plan, self._store = plan, store
        self.given: dict[str, GivenMark] = {}
        self.ages = EntryAges(plan.memory)
        points = [(task.name, task.points) for task in plan.course.tasks]
        self._inputs = grading_inputs | {"points": digest(points, plan.course.full_marks)}
        self._statuses: dict[str, Status] = {}
        if plan.gradebook:
            records = {member.name: member.record for member in members if member.record}
            rows = [(p, n, records[n]) for p, n in plan.class_list.matching.pairs if n in records]
            self._statuses = dict(statuses(rows, plan.class_list.export))

    def row(self, member: Member, verdicts: Verdicts) -> GradeRow:
        plan, result, record = self._plan, verdicts.result, member.record
        lines = plan.adjustments.get(member.name, [])
        status = self._statuses.get(member.name)
        late = self._lateness(member, status)
        versions = {"submission": member.version}
        answers, answer_doubts = self._answers(member, versions)
        doubts = [member.doubt, status.doubt if status else "", late.doubt, *answer_doubts]
        if record is None:
            has_points = answers or any(line.points > 0 for line in lines)
            doubts = answer_doubts * bool(answers) if has_points else [result.reason or ""]
        elif result.score is None:
            doubts.insert(0, result.reason or "")
        outdated = [
            # A first submission that cannot be graded is just what a `set` line is for.
            self.ages.is_outdated(
                member.name,
                (line.key,),
                "submission",
                member.version,
                may_be_unseen=result.score is None,
            )
            for line in lines
            if line.sets
        ]
        mark = final_mark(
            MarkInputs(
                out_of=plan.course.full_marks,
                score=result.score,
                answers=answers,
                lateness=late,
                adjustments=lines,
                doubts=list(filter(None, doubts)),
                is_set_outdated=any(outdated),
            )
        )
        is_unclear = status is not None and status.is_late is None and not status.is_stale
        row = GradeRow(
            student=member.name,
            stem=member.stem,
            late=late.late,
            days_late=late.days,
            may_be_late=is_unclear and late.late is None,
            submitted=late.submitted,
            mark=mark,
            note=" ".join(" ".join(self._notes(member, verdicts, mark, status)).split()),
            is_grader_fault=result.is_grader_fault and mark.points is None,
            rival_copies=result.rival_copies,
            tasks=class_rows.task_totals(result),
            answers={step.question: step.points for step in answers},
            mistakes=class_rows.mistakes(result),
            has_code=bool(verdicts.sources),
            code=class_rows.code_digest(result, verdicts.sources),
            solvers=verdicts.solvers,
            origin=member.team[0],
        )
        self.given[member.name] = GivenMark(
            mark="" if mark.points is None else written(mark.points),
            score=result.score,
            inputs=self._inputs
            | versions
            | {
                "adjustments": digest(sorted(line.key for line in lines)),
                "answers": digest([step.points for step in answers], answer_doubts),
                "lateness": digest(late.share_lost, late.doubt),
                "group": digest(member.team, member.doubt),
                "status": digest(status.doubt if status else ""),
            },
            stem=member.stem,
            late_penalty=-sum((s.points for s in mark.steps if s.kind == "late"), Decimal(0)),
        )
        return row

    def _lateness(self, member: Member, status: Status | None) -> Lateness:
        if member.record is None:
            return Lateness(None, "")
        deadline, roster = self._plan.deadline, self._plan.class_list.roster
        lines = [roster[name] for name in member.team if name in roster]
        student = member.record.student
        if status := self._statuses.get(student.name, status):
            mates = [self._statuses[name] for name in member.team if name in self._statuses]
            status = replace(status, due_times=[time for one in mates for time in one.due_times])
        found = lateness(deadline, student, lines, status)
        if deadline and deadline.has_penalty:
            doubt = self._outdated_time(member, lines)
            if found.share_lost and not lines:
                doubt = self._mistyped_line(member)
            if doubt:
                return Lateness(None, found.submitted, doubt=doubt)
        return found

    def _outdated_time(self, member: Member, lines: list[RosterLine]) -> str:
        """A time in roster.csv says nothing about a submission that the LMS got afterwards."""
        for line in (line for line in lines if line.submitted):
            cells = ("submitted", line.submitted)
            is_outdated = self.ages.is_outdated(
                member.name, cells, "time", member.version, may_be_unseen=True
            )
            if is_outdated and member.record and member.record.is_from_lms:
                return (
                    f"A newer submission has come since its time was given ({line.place}). "
                    "Correct that time, or delete it."
                )
        return ""

    def _mistyped_line(self, member: Member) -> str:
        class_list = self._plan.class_list
        for line in class_list.roster.values():
            is_unused = (line.due or line.submitted) and line.student in class_list.strangers
            if is_unused and _is_alike(line.student, member):
                return (
                    f"It seems late, but {line.student!r} ({line.place}) may be a misspelling "
                    "of this student. Correct it, or add a line for this student."
                )
        return ""

    def _answers(
        self, member: Member, versions: dict[str, str]
    ) -> tuple[list[MarkStep], list[str]]:
        """Return the marks for the written answers, and why any of them has to wait."""
        questions = self._plan.course.questions
        if not questions:
            return [], []
        work = written_work(self._store, member)
        lines = {line for name in member.team for line in self._plan.written_marks.get(name, [])}
        steps, doubts, unmarked = [], [], []
        for name, question in questions.items():
            part = f"answer {name}"
            versions[part] = work.version(name)
            own = sorted((x for x in lines if x.question == name), key=lambda line: line.place)
            marked = [line for line in own if line.points is not None]
            outdated = [
                self.ages.is_outdated(
                    member.name, _key(line), part, versions[part], may_be_unseen=True
                )
                for line in marked
            ]
            if not marked:
                unmarked.append(name)
            elif len({line.points for line in marked}) > 1:
                given = " and ".join(f"{_points(line)} ({line.place})" for line in marked)
                doubts.append(f"Question {name} has different marks: {given}.")
            elif all(outdated):
                doubts.append(
                    f"The answer to {name} has changed since it was marked ({marked[0].place}). "
                    "Mark it again, or edit the comment to confirm the mark."
                )
            else:
                comments = " ".join(dict.fromkeys(line.comment for line in own if line.comment))
                reason = f"Question {name}, out of {question.points}. {comments}".strip()
                steps.append(MarkStep(marked[0].points or Decimal(0), reason, "answer", name))
        return steps, doubts + [f"Not marked yet: {', '.join(unmarked)}."] * bool(unmarked)

    def _notes(
        self, member: Member, verdicts: Verdicts, mark: class_rows.Mark, status: Status | None
    ) -> Iterator[str]:
        yield mark.waits_because
        if verdicts.result.score is None and mark.points is not None:
            yield f"Marked by hand. {verdicts.result.reason}"
        if member.group:
            yield f"Group {member.group}."
        if member.record and member.record.student.name in self._plan.memory.absent:
            yield _ABSENT if member.record.work else f"{_ABSENT} {_NOT_REGRADED}"
        if (
            status
            and status.is_late is not False
            and not status.is_stale
            and mark.points is not None
        ):
            yield f'Moodle\'s worksheet says "{status.text}".'


def _key(line: WrittenMark) -> tuple[str, ...]:
    return line.question, _points(line), line.comment


def _points(line: WrittenMark) -> str:
    return written(line.points or Decimal(0))


def _is_alike(text: str, member: Member) -> bool:
    names = [member.name, member.record.student.full_name if member.record else ""]
    return bool(difflib.get_close_matches(text.lower(), map(str.lower, names), 1, _LIKELY_TYPO))
