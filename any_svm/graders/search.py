"""Finds the SVMs in a submission, each with a binding for every kernel that it offers."""

import re
from textwrap import indent

from svmgrade.checks import Undecided

from .calling.binding import Binder, Binding
from .calling.code import Code, is_named
from .calling.kernels import spellings
from .calling.recipes import Kernel, Kind, Recipe, width_for
from .calling.roles import Role
from .calling.runner import Run
from .calling.trainers import Trainer, find_trainers

Found = dict[Trainer, list[Binding]]

_KINDS: tuple[Kind, ...] = ("linear", "rbf")
_MOST_TRAINERS = 6
_FUNCTIONS_SHOWN = 8


def find_svms(code: Code, binder: Binder) -> Found:
    """Return the SVMs of the likeliest group of trainers, or none if it holds only wrappers."""
    for group in find_trainers(code):
        if found := _outermost(group, binder):
            return found
        for (trainer, _), binding in binder.unconfirmed.items():
            # With plain names and every form tried, the fault is in the code and not in the call.
            if binding.is_plain and binder.has_tried_all:
                return {trainer: [binding]}
        if any(t.is_named_so and (binder.has_failed(t) or t in binder.wrappers) for t in group):
            break  # a later group holds only helpers and other models
    return _nothing(code, binder)


def stated_svm(code: Code, binder: Binder, train: str, predict: str) -> Found:
    """Return the SVM that the instructor's lines call."""
    calls = [f for f in code.functions if (f.owner or f.name) in re.findall(r"\w+", train)]
    calls = [f for f in calls if f.name == "__init__" or f"{f.name}(" in train] or calls
    if not calls:
        raise Undecided(f"The submission defines nothing that these lines call:\n{_code(train)}")
    trainer, width = Trainer(code, tuple(calls)), width_for("gamma")
    kernels = [Kernel("own", width=width if "gamma" in train else None)]
    if re.search(r"\bkernel\b(?!=)", train):
        kernels = [Kernel(kind, repr(kind), width=width) for kind in _KINDS]
    ending = (f"predictions = {predict}",) if predict else ()
    bindings = [
        binder.bind_stated(Recipe(trainer, k, prediction=ending, stated=train)) for k in kernels
    ]
    return {trainer: list(filter(None, bindings))} if all(bindings) else _nothing(code, binder)


def require_no_broken_svm(found: Found, binder: Binder) -> None:
    """Raises `Undecided` if another class is plainly an SVM, and its training raises."""
    ran = {trainer for trainer, _ in (*binder.unconfirmed, *binder.unread)}
    for (trainer, _), run in binder.errors.items():
        if trainer in found or trainer in ran or trainer in binder.wrappers:
            continue
        if _has_twin(trainer, found):
            continue
        is_part = any(other.uses(trainer) or trainer.uses(other) for other in found)
        is_svm = len(trainer.calls) > 1 and is_named(trainer.calls[-1].owner, r".*sv[mc].*")
        failure, is_empty = run.failure, not trainer.calls[-1].statements
        is_abstract = is_empty or "NotImplementedError" in getattr(failure, "kinds", ())
        if is_svm and not (is_part or is_abstract) and failure and failure.suspects:
            raise Undecided(
                f"There are several SVMs, and nothing shows which is meant. {next(iter(found))} is "
                f"right, but {trainer} does not run:\n{_code(run.lines)}\n{failure.seen}"
            )


def _outermost(group: list[Trainer], binder: Binder) -> Found:
    """Bind the trainers, but not those that another one uses: the whole is what counts."""
    found: Found = {}
    users = {trainer: [other for other in group if other.uses(trainer)] for trainer in group}
    for trainer in sorted(group, key=lambda trainer: len(users[trainer]))[:_MOST_TRAINERS]:
        if any(user in found for user in users[trainer]) or _has_twin(trainer, found):
            continue
        bindings = _bindings(trainer, binder)
        # A right solver inside a model that fails is not yet an SVM.
        is_a_part = any(u.name_of(Role.LABELS) and binder.has_failed(u) for u in users[trainer])
        if bindings and (bindings[0].has_own_predictor or not is_a_part):
            found[trainer] = bindings
    return found


def _has_twin(trainer: Trainer, found: Found) -> bool:
    """Whether the same method has been bound, on an object that was made in the other way."""
    return any(
        other.calls[-1] is trainer.calls[-1] and other.is_filled != trainer.is_filled
        for other in found
    )


def _bindings(trainer: Trainer, binder: Binder) -> list[Binding]:
    by_kind = {kind: binder.bind(trainer, kind) for kind in _KINDS}
    found = [binding for binding in by_kind.values() if binding]
    if not found:
        own = binder.bind(trainer, "own")
        return [own] if own else []
    for kind, binding in by_kind.items():
        if binding or all(kernel.is_guess for kernel in spellings(trainer, kind)):
            continue
        # The code offers this kernel, and the same call works with the other one.
        if wrong := binder.unconfirmed.get((trainer, kind)):
            found.append(wrong)
        elif (run := binder.errors.get((trainer, kind))) and run.failure:
            if "NotImplementedError" in getattr(run.failure, "kinds", ()):
                continue
            raise Undecided(
                f"{trainer} runs with one kernel, but not with the other. The grader tried:\n"
                f"{_code(run.lines)}\n{run.failure.seen}"
            )
    return found


def _nothing(code: Code, binder: Binder) -> Found:
    """Raises `Undecided`, with what was found and tried, unless a wrapper explains it."""
    if binder.wrappers and not (binder.errors or binder.unconfirmed):
        return {}
    names = [str(f) for f in code.functions if f.name == "__init__" or f.name[0] != "_"]
    found = ", ".join(names[:_FUNCTIONS_SHOWN]) or "no function or class. Script code is not run"
    more = f" and {len(names) - _FUNCTIONS_SHOWN} more" if len(names) > _FUNCTIONS_SHOWN else ""
    lines = ["The grader could not confirm a way to call an SVM here.", f"It found {found}{more}."]
    if binding := next(iter(binder.unconfirmed.values()), None):
        lines.append("These lines run, but do not separate two classes that are far apart:")
        lines.append(_code(binding.run.lines))
    elif run := _most_telling(binder):
        unread = "These lines run, but the grader found no predictions, alpha or w after them."
        lines += ["It tried:", _code(run.lines), run.failure.seen if run.failure else unread]
    raise Undecided("\n".join(lines))


def _most_telling(binder: Binder) -> Run | None:
    """Return the first try at the likeliest solver, and not one at a function that calls it."""
    runs = binder.errors | binder.unread
    trainers = [trainer for trainer, _ in runs]
    ranked = sorted(runs, key=lambda key: (not key[0].is_named_so, any(map(key[0].uses, trainers))))
    return runs[ranked[0]] if ranked else None


def _code(lines: str) -> str:
    return indent(lines, "    ")
