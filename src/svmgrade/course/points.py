"""Works out the points of each check, also where `assignment.toml` gives a task one total."""

from pathlib import Path

from svmgrade.course.layout import checks_file
from svmgrade.course.python_source import Function, parse
from svmgrade.course.settings import Settings
from svmgrade.course.settings_file import SettingsFile, choices

Points = dict[str, int]  # by check


def task_points(
    file: SettingsFile, settings: Settings, base: Settings | None, root: Path
) -> dict[str, Points]:
    """Return every task's points. `base` holds the settings of the course that is extended."""
    inherited = {t: p for s in (base or Settings()).stages.values() for t, p in s.tasks.items()}
    found = {}
    for stage, table in settings.stages.items():
        for task, given in table.tasks.items():
            usual = inherited.get(task)
            if isinstance(given, dict) and (base is None or given == usual):
                found[task] = given
                continue
            key = ("stages", stage, "tasks", task)
            written = _written_checks(root / checks_file(stage), task, list(table.tasks))
            weights = usual if isinstance(usual, dict) else dict.fromkeys(written, 1)
            if not weights and (base or given):
                others = [name for name in table.tasks if name != task]
                raise file.error(
                    key,
                    f"{'.'.join(key)} is no task: {checks_file(stage)} has no function "
                    f"test_{task.lower()}_NAME. {choices(task, others)}",
                )
            if isinstance(given, dict):
                for check in given:
                    problem = f"{task} has no check {check}"
                    file.require((*key, check), check, list(weights | written), problem)
                found[task] = given
            elif 0 < given < len(weights):
                raise file.error(
                    key,
                    f"{task} has {len(weights)} checks, and each needs a whole point, so {given} "
                    f"is too few. Allowed: 0, or {len(weights)} or more. To drop one check, give "
                    f"it 0: {task} = {{ {list(weights)[-1]} = 0 }}",
                )
            else:
                found[task] = spread(given, weights)
    return {task: {c: n for c, n in points.items() if n} for task, points in found.items()}


def spread(total: int, weights: Points) -> Points:
    """Share a total in proportion to the weights, in whole points and with at least 1 each."""
    points = dict.fromkeys(weights, 1 if total else 0)
    whole = sum(weights.values())
    for _ in range(total - sum(points.values())):
        neediest = max(points, key=lambda check: total * weights[check] - whole * points[check])
        points[neediest] += 1
    return points


def _written_checks(path: Path, task: str, tasks: list[str]) -> Points:
    """Find a task's checks by their functions' names. Each gets the weight 1."""
    prefix = f"test_{task.lower()}_"
    longer = tuple(f"test_{t.lower()}_" for t in tasks if t.lower().startswith(f"{task.lower()}_"))
    return {
        node.name.removeprefix(prefix): 1
        for node in (parse(path)[1].body if path.exists() else [])
        if isinstance(node, Function) and node.name.startswith(prefix)
        if not node.name.startswith(longer)
    }
