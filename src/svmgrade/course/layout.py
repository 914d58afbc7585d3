"""The names of a course's files and folders, and where the built-in course is."""

from pathlib import Path

SETTINGS_FILE = "assignment.toml"
GRADERS_FOLDER = "graders"
DATASETS_FOLDER = "datasets"
HANDOUT_FOLDER = "handout"
REFERENCE_FOLDER = "reference"
TEMPLATE_FOLDER = "student_template"
AUDIT_FOLDER = "_audit"  # inside the reference
BANK_FOLDER = f"{GRADERS_FOLDER}/bank"

COURSE_PARTS = (
    SETTINGS_FILE,
    DATASETS_FOLDER,
    GRADERS_FOLDER,
    HANDOUT_FOLDER,
    REFERENCE_FOLDER,
    TEMPLATE_FOLDER,
)

ENGINE = Path(__file__).resolve().parents[1]


def checks_file(stage: str) -> str:
    return f"{GRADERS_FOLDER}/test_{stage}.py"


def stages_with_checks(root: Path) -> set[str]:
    return {path.stem.removeprefix("test_") for path in root.glob(checks_file("*"))}


def built_in_course_folder() -> Path:
    """Return the course inside the wheel or, in an editable install, the checkout."""
    bundled = ENGINE / "_course"
    return bundled if bundled.is_dir() else ENGINE.parents[1]
