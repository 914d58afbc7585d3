"""The page on which a marker reads everyone's answer to one question."""

from collections.abc import Sequence
from typing import NamedTuple

from svmgrade.course.questions import Question
from svmgrade.reports.html.pages import render_page


class WrittenAnswer(NamedTuple):
    """One student's or team's answer."""

    student: str
    team_mates: list[str]
    text: str
    reports: dict[str, str]  # the address of each PDF, by its name


def answers_page(name: str, question: Question, answers: Sequence[WrittenAnswer]) -> str:
    return render_page("answers.html", name=name, question=question, answers=answers)
