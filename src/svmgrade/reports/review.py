"""The list of what a person should look at before the marks go out."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple


class ReviewCase(NamedTuple):
    """One entry of the list. `student` is empty if it is about no student of the class."""

    student: str
    text: str
    others: Sequence[str] = ()  # more students whom it is about

    def __str__(self) -> str:
        about = " ".join(filter(None, [", ".join(self.others), self.text]))
        return ": ".join(filter(None, [self.student, about]))


class Review:
    """Collects cases under headings, in the order in which the headings first come."""

    def __init__(self) -> None:
        self.cases: dict[str, list[ReviewCase]] = defaultdict(list)

    def add(self, heading: str, student: str = "", text: object = "", *others: str) -> None:
        self.cases[heading].append(ReviewCase(student, str(text), others))

    def extend(self, other: "Review") -> None:
        for heading, cases in other.cases.items():
            self.cases[heading] += cases
