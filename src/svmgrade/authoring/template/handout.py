"""Fits the handout to a course: only the chosen tasks, and the course's own limits and points.

A page marks its parts with comments, which a Markdown viewer does not show:

- `<!-- for: NAMES -->` keeps a part only if one of these stages or tasks is chosen. The part is
  the section if the comment follows a heading, the table row or list item that the comment is in,
  or else the paragraph.
- `5<!-- call_seconds -->` becomes that limit's value.

A `>>>` example that uses a task which is not chosen is left out, and needs no comment.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import asdict

from svmgrade.course.layout import HANDOUT_FOLDER
from svmgrade.course.model import Course, Task
from svmgrade.course.python_source import Function, parse
from svmgrade.errors import CourseError
from svmgrade.worker.host.client import LARGE_FACTOR

_FOR = re.compile(r"[ \n]?<!-- for: ([\w ]+?) -->")
_VALUE = re.compile(r"[\d.]+<!-- (\w+) -->")
_BLOCK = re.compile(r"(?:^```.*?^```[^\n]*\n?|^[^\n]*\S[^\n]*\n?)+", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"(#+) ")
_ITEM = re.compile(r"\n(?=\||[-*] |\d+\. )")


def read_text(path: Path) -> str:
    """Return a file's text, or nothing if it is missing: a course need not have a handout."""
    try:
        return path.read_text(encoding="utf-8-sig") if path.exists() else ""
    except UnicodeDecodeError:
        raise CourseError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None


def fitted_page(course: Course, path: Path) -> str:
    original = read_text(path)
    chosen = {*course.chosen, *(stage.name for stage in course.stages)}
    blocks = [block.rstrip("\n") for block in _BLOCK.findall(original)]
    kept = _with_examples_that_run(list(_chosen_blocks(blocks, chosen)), left_out_tasks(course))
    values = asdict(course.limits) | {"large_seconds": LARGE_FACTOR * course.limits.call_seconds}
    text = original if kept == blocks else "\n\n".join(kept) + "\n"
    return _VALUE.sub(
        lambda found: f"{values[found[1]]:.7g}" if found[1] in values else found[0], text
    )


def left_out_tasks(course: Course) -> set[str]:
    return {task.name for task in course.all_tasks} - set(course.chosen)


def left_out_plots(course: Course) -> dict[Path, set[str]]:
    """For each script of the handout, return the functions that need a task that is left out."""
    absent = left_out_tasks(course)
    return {
        path: {
            function.name
            for function in parse(path)[1].body
            if isinstance(function, Function)
            if any(isinstance(n, ast.Attribute) and n.attr in absent for n in ast.walk(function))
        }
        for path in (course.root / HANDOUT_FOLDER).glob("*.py")
    }


def points_sentence(course: Course, stage: str) -> str:
    tasks = [task for task in course.tasks if task.stage == stage]
    return f"**Points:** {', '.join(_points(course, task) for task in tasks)}."


def _points(course: Course, task: Task) -> str:
    remarks = ["extra credit"] if task.name in course.extra_credit else []
    remarks += [f"{task.hidden_points} hidden"] if task.hidden else []
    return f"`{task.name}` {task.max_score}" + (f" ({', '.join(remarks)})" if remarks else "")


def _chosen_blocks(blocks: list[str], chosen: set[str]) -> Iterator[str]:
    def is_wanted(text: str) -> bool:
        return all(chosen.intersection(names.split()) for names in _FOR.findall(text))

    skipped_level = 0  # of the heading whose section is being left out
    for block in blocks:
        if (heading := _HEADING.match(block)) and not 0 < skipped_level < len(heading[1]):
            skipped_level = 0 if is_wanted(block) else len(heading[1])
        parts = [block] if block.startswith("<!--") else _ITEM.split(block)
        if not skipped_level and (wanted := list(filter(is_wanted, parts))):
            yield _FOR.sub("", "\n".join(wanted)).lstrip("\n")


def _with_examples_that_run(blocks: list[str], absent: set[str]) -> list[str]:
    """Also leave out an example that needs a variable from one that was left out."""
    kept: list[str] = []
    for block in blocks:
        if not block.startswith("```pycon\n>>> "):
            kept.append(block)
            continue
        examples = []
        for example in re.split(r"(?m)^(?=>>> )", block.removesuffix("```"))[1:]:
            assignment = re.match(r">>> ([\w, ]+) = ", example)
            assigned = set(re.findall(r"\w+", assignment[1] if assignment else ""))
            code = example[assignment.end() if assignment else 0 :]
            if absent.isdisjoint(re.findall(r"\w+", re.sub(r"#.*", "", code))):
                examples.append(example)
                absent = absent - assigned
            else:
                absent = absent | assigned
        if examples:
            kept.append(f"```pycon\n{''.join(examples)}```")
        elif kept and kept[-1].endswith(":"):
            kept[-1] = f"{kept[-1][:-1]}."
    return kept
