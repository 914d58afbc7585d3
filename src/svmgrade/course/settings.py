"""The keys of `assignment.toml`, and the values that each allows."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from svmgrade.course.deadline import DueTime, LateRule, ZoneName
from svmgrade.course.questions import Question

Text = Annotated[str, Meta(description="text in quotes")]
Switch = Annotated[bool, Meta(description="true or false")]
Option = Annotated[str | bool, Meta(description="text in quotes, true or false")]
Names = Annotated[tuple[str, ...], Meta(description='a list of names, such as ["one", "two"]')]
Duration = Annotated[float, Meta(ge=0.1, le=3600, description="a number from 0.1 to 3600")]
Points = Annotated[int, Meta(ge=0, le=10_000, description="a whole number from 0 to 10000")]
Megabytes = Annotated[int, Meta(ge=64, le=10**6, description="a whole number from 64 to 1000000")]


class Limits(Struct, frozen=True):
    """What student code may use: CPU time for one call and for one check, and memory."""

    call_seconds: Duration = 5
    check_seconds: Duration = 20
    memory_mb: Megabytes = 512
    # CPU time to look for the faulty line of a failed task. 0 switches the search off.
    search_seconds: Annotated[float, Meta(ge=0, le=60, description="a number from 0 to 60")] = 1.5


class StageSettings(Struct, omit_defaults=True):
    """One `[stages.NAME]` table. A task has points for each check, or one total."""

    enabled: Switch = True
    forbidden: Names = ()
    tasks: dict[str, Points | dict[str, Points]] = {}


class MilestoneSettings(Struct):
    """One `[milestones.NAME]` table: a part of the assignment that is graded by itself."""

    only: Names = ()
    due: DueTime | None = None
    late: LateRule | None = None


class ReleaseFacts(Struct, frozen=True):
    """The `[release]` table. `svmgrade release` writes it, and an instructor does not."""

    revision: Text = ""
    hidden_points: dict[str, Points] = {}  # by task


class Settings(Struct, omit_defaults=True):
    """All the settings of one `assignment.toml`."""

    format: Annotated[Literal[1], Meta(description="1")] = 1
    extends: Text = ""
    title: Text = "Assignment"
    release_url: Text = ""
    forbidden: Names = ()
    allowed: Names = ()
    follow_through: Switch = True
    extra_credit: Names = ()
    hidden: Names = ()
    due: DueTime | None = None
    timezone: ZoneName = ""
    late: LateRule | None = None
    whole_submission: Switch = False
    limits: Limits = Limits()
    stages: dict[str, StageSettings] = {}
    stand_ins: dict[str, Names] = {}
    questions: dict[str, Question] = {}
    milestones: dict[str, MilestoneSettings] = {}
    options: dict[str, Option] = {}
    release: ReleaseFacts = ReleaseFacts()
