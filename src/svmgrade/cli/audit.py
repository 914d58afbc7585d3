"""`svmgrade audit`: how well the checks tell right from wrong."""

from collections import Counter
from typing import Annotated

import typer

from svmgrade.cli.common import CourseOption, OnlyOption, chosen_course

_COLUMNS = {
    "mistakes": "mistakes",
    "caught": "caught",
    "named": "named",
    "misnamed": "misnamed",
    "grafts": "grafts",
    "lost_elsewhere": "lost elsewhere",
    "right": "right solutions",
    "rewritten": "rewritten",
    "failed": "failed",
}
_MUTANT_COLUMNS = {"mutants": "mutants", "killed": "caught", "listed": "explained"}


def audit(
    only: OnlyOption = None,
    seeds: Annotated[int, typer.Option(metavar="N", min=1, help="Use seeds 0 to N - 1.")] = 1,
    mutants: Annotated[
        bool, typer.Option("--mutants", help="Also grade mechanical mutants of the reference.")
    ] = False,
    quick: Annotated[
        bool,
        typer.Option("--quick", help="Fewer solutions and rewrites, and no mistake that hangs."),
    ] = False,
    solutions_only: Annotated[
        bool, typer.Option("--solutions-only", help="Grade the right solutions, and no mistakes.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Default: all cores.")
    ] = None,
    course: CourseOption = None,
) -> None:
    """Grade known mistakes and right solutions in every stage, and report each miss."""
    from svmgrade.authoring.audit.run import run_audit
    from svmgrade.cli.console import progress_bar
    from svmgrade.reports.escaping import harmless
    from svmgrade.support.processes import cores

    whole = chosen_course(course)
    chosen = whole.select(only or [task.name for task in whole.all_tasks if task.points])
    with progress_bar() as progress:
        found = run_audit(
            chosen,
            range(seeds),
            jobs or cores(),
            quick=quick,
            with_mistakes=not solutions_only,
            with_mutants=mutants,
            progress=progress,
        )
    columns = _COLUMNS | (_MUTANT_COLUMNS if mutants else {})
    if chosen.is_adapted:
        columns = {"right": "runs of the solution", "failed": "failed"}
        columns |= {} if solutions_only else {"mutants": "mutants", "killed": "caught"}
    rows = {task.name: found.counts[task.name] for task in chosen.tasks} | {"Total": found.total}
    print(_table(rows, columns))
    for line in (*found.remarks, *found.misses):
        print(harmless(line))
    print(f"{len(found.misses)} miss(es) on {seeds} seed(s).")
    raise typer.Exit(1 if found.misses else 0)


def _table(rows: dict[str, Counter[str]], columns: dict[str, str]) -> str:
    width = max(map(len, rows))
    lines = [" " * width + "".join(f"  {title}" for title in columns.values())]
    for name, counts in rows.items():
        cells = (f"  {counts[key]:>{len(title)}d}" for key, title in columns.items())
        lines.append(f"{name:<{width}}{''.join(cells)}")
    return "\n".join(lines)
