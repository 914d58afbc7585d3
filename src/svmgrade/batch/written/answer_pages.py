"""Writes what markers need into `answers/`: a page for each question, and a sheet to fill in."""

import csv
import io
import shutil
from collections.abc import Sequence

from svmgrade.batch.people.members import Member
from svmgrade.batch.store import ANSWERS, Store, write_if_changed
from svmgrade.batch.written.answers import WrittenWork
from svmgrade.batch.written.markers import COLUMNS
from svmgrade.course.model import Course
from svmgrade.reports.grades_csv import as_text
from svmgrade.reports.html.answers import WrittenAnswer, answers_page


def written_work(store: Store, member: Member) -> WrittenWork:
    digest = member.record.written if member.record else ""
    return WrittenWork((store.work(digest) if digest else None) or {})


def marking_sheet(course: Course, members: Sequence[Member]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for question in course.questions:
        writer.writerows([as_text(one.name), question, "", ""] for one in _one_a_team(members))
    return text.getvalue().encode("utf-8-sig", errors="replace")


def write_answer_pages(store: Store, course: Course, members: Sequence[Member]) -> None:
    folder = store.out / ANSWERS
    answers: dict[str, list[WrittenAnswer]] = {question: [] for question in course.questions}
    shutil.rmtree(folder / "reports", ignore_errors=True)
    for member in _one_a_team(members):
        work, links = written_work(store, member), {}
        for name, content in work.reports.items():
            links[name] = f"reports/{member.stem}/{name}"
            write_if_changed(folder / links[name], content)
        others = [name for name in member.team if name != member.name]
        for question in course.questions:
            answers[question].append(
                WrittenAnswer(member.name, others, work.answer(question), links)
            )
    for name, asked in course.questions.items():
        write_if_changed(folder / f"{name}.html", answers_page(name, asked, answers[name]))


def _one_a_team(members: Sequence[Member]) -> list[Member]:
    """A team's answers are marked once."""
    return [member for member in members if member.record and member.name == member.team[0]]
