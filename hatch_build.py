"""Puts the course inside the wheel as data. An editable install uses the checkout's own."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

COURSE = (
    "any_svm",
    "assignment.toml",
    "datasets",
    "graders",
    "handout",
    "reference",
    "student_template",
)


class CourseAsData(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "standard":
            build_data["force_include"] |= {part: f"svmgrade/_course/{part}" for part in COURSE}
