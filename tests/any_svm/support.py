from pathlib import Path

SOLVERS = Path(__file__).parent / "solvers"


def solver(name, *edits):
    """The text of one of our solvers. Each edit is an old and a new text."""
    text = (SOLVERS / f"{name}.py").read_text(encoding="utf-8")
    for old, new in edits:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def failed(result):
    return {check.name: check for task in result.tasks for check in task.checks if not check.score}
