"""Written questions, and the place that a release gives each answer."""

import re
from typing import Annotated

from msgspec import Meta, Struct

ANSWERS_FILE = "answers.md"  # in the template's folder
PLACEHOLDER = "*Write your answer here.*"
CLOSING_HEADING = "# Before you submit"  # in the notebook, it comes after the last answer
HEADING = re.compile(r"^#{1,6} *Question:? +`?([\w-]+)`?.*$", re.MULTILINE | re.IGNORECASE)


class Question(Struct, frozen=True, omit_defaults=True):
    """One `[questions.NAME]` table of `assignment.toml`. A person marks the answers."""

    points: Annotated[int, Meta(ge=0, le=10_000, description="a whole number from 0 to 10000")]
    text: Annotated[str, Meta(description="text in quotes")]
    # Only the markers see it. No release holds it.
    rubric: Annotated[str | tuple[str, ...], Meta(description="text, or a list of texts")] = ""
    enabled: Annotated[bool, Meta(description="true or false")] = True

    @property
    def rubric_lines(self) -> list[str]:
        return self.rubric.splitlines() if isinstance(self.rubric, str) else list(self.rubric)

    def answer_place(self, name: str) -> str:
        """Return the Markdown that students answer in: one cell, or one section of a file."""
        quoted = "\n".join(f"> {line}".rstrip() for line in self.text.strip().splitlines())
        return f"## Question {name} ({self.points} points)\n\n{quoted}\n\n{PLACEHOLDER}\n"
