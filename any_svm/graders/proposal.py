"""Writes the grader's call as an adapter that a student can read and paste."""

import re
import textwrap
from dataclasses import replace

from .calls import LONGER_EFFORT, Kernel, Recipe, in_student
from .code import Code, Function
from .in_worker import ADAPTER, UNCONFIRMED
from .kernels import spellings
from .trainers import Trainer, script_data

SETTLE = (
    "To settle it, correct this adapter and paste it at the end of the submission. An instructor "
    "saves it as adapters/STUDENT.py in the output folder instead. X has a row for each point, and "
    "y holds -1 and +1."
)
CONFIRM = "If its call is right, delete the line that calls it a guess, and the mark is given."
_NEW_POINTS = r"(?<![\w.])points\b(?!=)"


def how_it_is_called(recipe: Recipe) -> str:
    how = f" as this adapter does:\n\n{proposed_adapter(recipe)}"
    return f"The grader calls {recipe.trainer}{'.' if recipe.trainer.is_adapter else how}"


def proposed_adapter(recipe: Recipe) -> str:
    """Return the recipe as an adapter that leaves the iterations and the rate to the grader."""
    recipe, head = replace(recipe, effort=LONGER_EFFORT), "X, y, C"
    rbf = [k.text for k in spellings(recipe.trainer, "rbf") if not k.is_guess or k.text == "'rbf'"]
    if recipe.kernel.kind == "linear" and recipe.kernel.text and rbf and "lambda" not in rbf[0]:
        choice = f"{rbf[0]} if kernel == 'rbf' else {recipe.kernel.text}"
        choice = "kernel" if (rbf[0], recipe.kernel.text) == ("'rbf'", "'linear'") else choice
        recipe, head = replace(recipe, kernel=Kernel("linear", choice)), f"{head}, kernel='linear'"
    text = recipe.lines
    for name, value in zip(("epochs", "lr"), LONGER_EFFORT[:2], strict=True):
        text, count = re.subn(rf"(?<![\w.]){value}\b", name, text)
        head += f", {name}={value}" if count else ""
    lines = _with_return(recipe, _through_student(recipe, text.split("\n")))
    imports = {"import numpy as np": "np.", "import student": "student."}
    needed = [text for text, use in imports.items() if use in str(lines) and text not in lines]
    return "\n    ".join([f"def {ADAPTER}({head}):", *needed, *lines])


def unconfirmed(adapter: str) -> str:
    """Return an adapter whose call has not worked, with the line that says so."""
    return adapter.replace("\n", f"\n    {UNCONFIRMED}\n", 1)


def further_adapter(sketch: Recipe) -> str:
    """Return a call that has not run as a comment, so that it costs no point if it is pasted."""
    text = proposed_adapter(sketch).replace(ADAPTER, f"{ADAPTER}_2")
    return f"\n\n# Complete this one, and remove each #:\n{textwrap.indent(text, '# ')}"


def adapter_for_script(code: Code) -> str:
    """Return an adapter for code in which nothing was seen to take the data."""
    script = max(code.scripts, key=lambda script: script.trains_svm, default=Function(""))
    points, labels = (
        found[0].name if found else n for found, n in zip(script_data(script), "Xy", strict=True)
    )
    lines = [f"student({points}=X, {labels}=y)", f"return {_results_of(script)}"]
    return "\n    ".join([f"def {ADAPTER}(X, y, C):", "import student", *lines])


def _results_of(script: Function) -> str:
    return in_student(script.results or ["w", "b"])


def _through_student(recipe: Recipe, lines: list[str]) -> list[str]:
    """In a function, the global variables that the code reads have to be set through `student`."""
    trainer = recipe.trainer
    called = trainer.reach + trainer.code.called_in(recipe.lines, [trainer.calls[0].owner])
    shared = {v.name for function in called if not trainer.is_script for v in function.variables}
    given = sorted(shared & {"X", "y", "C"})
    found = [f"{in_student(given)} = {', '.join(given)}"] if given else []
    for k, line in enumerate(lines):
        targets, _, values = line.partition(" = ")
        names = [name for name in targets.split(", ") if name in shared]
        is_read = any(re.search(rf"\b{name}\b(?!=)", str(lines[k + 1 :])) for name in names)
        if ", ".join(names) == targets and not is_read and k + 1 < len(lines):
            found.append(f"{in_student(names)} = {values}")
        else:
            found += [line, *[f"{in_student(names)} = {', '.join(names)}"] * bool(names)]
    return found


def _with_return(recipe: Recipe, lines: list[str]) -> list[str]:
    """Return the lines with a last one that gives the predictor, or else the model."""
    made, _, last = lines[-1].partition(" = ")
    if made == "predictions" and re.search(_NEW_POINTS, str(lines[:-1])):  # the training takes them
        head = f"def for_points(points{', X=X, y=y, C=C' * recipe.layout.is_repeated}):"
        inner = (f"    {line}" for line in (*lines[:-1], f"return {last}"))
        return [head, *inner, "return for_points"]
    if made == "predictions":
        return [*lines[:-1], f"return lambda points: {last}"]
    lines = [re.sub(_NEW_POINTS, "X", line) for line in lines]
    if recipe.trainer.is_script and not recipe.prediction:
        return [*lines[:-1], f"return {_results_of(recipe.trainer.calls[0])}"]
    results = re.findall(r"(?m)(?:^|: )([\w, ]+) = (?:student\.|\w+\()", "\n".join(lines))
    has_model = recipe.trainer.calls[0].owner and not recipe.reads_locals
    return [*lines, f"return {'model' if has_model else ', '.join(results)}"]


def call_of(code: Code, solver: Function) -> Recipe:
    """Return a first call of a solver. A function that makes its own data is given ours."""
    starts = [method for method in code.methods(solver.owner) if method.name == "__init__"]
    calls = starts or [Function("__init__", solver.owner)] * bool(solver.owner)
    data = [] if calls else [names[0] for names in script_data(solver) if names]
    trainer = Trainer(code, *calls, solver)
    trainer.attributes += data
    trainer.sets_locals |= bool(data)
    return Recipe(trainer, Kernel("own"), reads_locals=not (solver.returns or calls))


def excusable(reason: str, names: list[str]) -> str:
    advice = "Only if it is no part of the SVM, an instructor adds this to the adapter's file:"
    return f"{reason} {advice}\n\nnot_judged = {names}\n"
