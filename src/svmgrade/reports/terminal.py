"""A result as plain text: what failed, the score by stage, and what to do next."""

import sys
from textwrap import indent

from svmgrade.reports import summary
from svmgrade.reports.escaping import harmless
from svmgrade.results import CheckResult, Result, TaskResult

WIDTH = 88


def render(result: Result) -> str:
    blocks = ["\n".join(f"Note: {note}" for note in result.notes)]
    if result.status == "ungraded":
        blocks.append(f"Not graded: {result.reason}")
    else:
        for stage in summary.stages(result):
            if stage.started:
                blocks += [block for task in stage.tasks for block in _task(task)]
        blocks += [_table(result), _next_step(result)]
    text = harmless("\n\n".join(filter(None, blocks)))
    # Redirected output on Windows has a small code page, and students write in any script.
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _task(task: TaskResult) -> list[str]:
    if task.status == "not_started":
        if task.checks[0].location:  # a stub, for which the table says enough
            return []
        heading = _scored(f"{task.stage} / {task.name}: not started", task)
        return [f"{heading}\n{indent(task.checks[0].message, '  ')}".rstrip()]
    blocks = []
    shown = {""}
    for first, *alike in summary.failures(task):
        lines = [
            _scored(f"{task.stage} / {task.name}: {first.title}", first),
            indent(first.message.rstrip(), "  "),
        ]
        if first.location and str(first.location) not in first.message:
            lines.append(f"  Where:   {first.location}")
        if (printed := first.printed.rstrip()) not in shown:
            shown.add(printed)
            lines += ["  Your code printed:", *(f"  | {line}" for line in printed.splitlines())]
        if alike:
            lines.append("  Failed for the same reason:")
            lines += [_scored(f"    {check.title}", check) for check in alike]
        blocks.append("\n".join(filter(None, lines)))
    return blocks


def _scored(label: str, part: CheckResult | TaskResult) -> str:
    points = f"  {part.score}/{part.max_score}"
    return label.ljust(WIDTH - len(points)) + points


def _table(result: Result) -> str:
    rows = [(s.name, f"{s.score}/{s.max_score}", s.state) for s in summary.stages(result)]
    rows.append(("Total", f"{result.score}/{result.max_score}", ""))
    names, points = (max(len(row[column]) for row in rows) for column in (0, 1))
    return "\n".join(f"{a:<{names}}  {b:>{points}}  {state}".rstrip() for a, b, state in rows)


def _next_step(result: Result) -> str:
    if task := summary.next_task(result):
        return f"Next: {task}. Check it alone with:  {summary.command(task)}"
    return "Every check that ran has passed." if result.tasks else "No check ran."
