"""Written questions, their rubrics, and the place that a release gives each answer."""

from typing import Annotated

from msgspec import Meta, Struct

ANSWERS_FILE = "answers.md"  # in the template's folder
PLACEHOLDER = "*Write your answer here.*"
CLOSING_HEADING = "# Before you submit"  # in the notebook, it comes after the last answer

_RUBRIC = 'text, or a list of texts and of items such as {points = 2, text = "Names the kernel"}'


class RubricItem(Struct, frozen=True, forbid_unknown_fields=True):
    """Something that a marker can tick. The student sees the items that were ticked."""

    points: Annotated[float, Meta(ge=-10_000, le=10_000)]
    text: Annotated[str, Meta(pattern=r"\S")]


class Question(Struct, frozen=True, omit_defaults=True):
    """One `[questions.NAME]` table of `assignment.toml`. A person marks the answers."""

    points: Annotated[int, Meta(ge=0, le=10_000, description="a whole number from 0 to 10000")]
    text: Annotated[str, Meta(description="text in quotes")]
    # No release holds it.
    rubric: Annotated[str | tuple[str | RubricItem, ...], Meta(description=_RUBRIC)] = ""
    enabled: Annotated[bool, Meta(description="true or false")] = True

    @property
    def rubric_items(self) -> list[RubricItem]:
        return [entry for entry in self.rubric if isinstance(entry, RubricItem)]

    @property
    def rubric_notes(self) -> list[str]:
        """The rubric's plain texts, which only markers see."""
        entries = self.rubric.splitlines() if isinstance(self.rubric, str) else self.rubric
        return [entry for entry in entries if isinstance(entry, str)]

    def answer_place(self, name: str) -> str:
        """Return the Markdown that students answer in: one cell, or one section of a file."""
        quoted = "\n".join(f"> {line}".rstrip() for line in self.text.strip().splitlines())
        return f"## Question {name} ({self.points} points)\n\n{quoted}\n\n{PLACEHOLDER}\n"
