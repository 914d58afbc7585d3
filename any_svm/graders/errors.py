"""Decides whether an error is the code's own, or may come from the way the grader called it."""

import re

from svmgrade.checks import Failure, StudentError, TimedOut

from .answers import Runner
from .binding import OLD_NUMPY
from .code import SHOWS, is_named
from .endings import DECISION
from .in_worker import ADAPTER
from .kernels import OUR_KERNEL
from .problems import N
from .purposes import LIBRARY, has_plain_names, is_part
from .roles import Role
from .trainers import Trainer

# Errors that may mean that the grader has passed another type than the code wants.
_OTHER_TYPE = r"'(numpy\.\w+|NoneType|dict|float|int|str)' object (has no|is not|cannot)|raise "
_NO_ATTRIBUTE = r"(module '[\w.]+|\w+)' (?:object )?has no attribute '(\w+)'"
_WRONG_CALL = r"TypeError: (?!<lambda>)[\w.]+\(\) (takes \d+|missing \d+ required) positional"


def own_error(
    runner: Runner, trainer: Trainer, *errors: Failure, has_run: bool = False
) -> Failure | None:
    """Return the first error, if no other way to call the code could have avoided it.

    `has_run` says that the same call has run with another kernel.
    """
    failure, code = next(iter(errors), None), trainer.code
    lines = [line for line in failure.suspects if line.function != ADAPTER] if failure else []
    if not (failure and lines) or runner.missing_modules or OLD_NUMPY.search(failure.seen):
        return None
    if trainer.is_adapter and not (trainer.is_stated or has_run):
        return None
    if trainer.words & LIBRARY and not any(function.solves for function in trainer.reach):
        return None  # it only runs a library's SVM, to compare with
    if not isinstance(failure, StudentError):
        return failure if isinstance(failure, TimedOut) and failure.mistake else None
    is_in_script = trainer.runs_script or ", in <module>: " in failure.seen
    if "This failed: ImportError" in failure.seen:
        return None  # a package may be too large to load, or of another version
    if {"OSError", "SystemExit"} & set(failure.kinds) or is_in_script:
        return None  # the lines that load or prepare its own data may not suit ours
    if "NameError" in failure.kinds and "UnboundLocalError" not in failure.kinds:
        known = {name for f in code.everything for name in f.targets}
        known |= {name for script in code.scripts for name in script.words}
        # Script code may give the name its value.
        return None if known & set(re.findall(r"'(\w+)'", failure.seen)[:1]) else failure
    owner, name = next(iter(re.findall(_NO_ATTRIBUTE, failure.seen)), ("", ""))
    is_nowhere = not any(name in (f.name, *f.targets, *f.texts) for f in code.everything)
    if has_run and (owner.startswith("module") or (owner in code.names and is_nowhere)):
        return failure
    takes_kernel = trainer.name_of(Role.KERNEL)
    if re.search(_WRONG_CALL, failure.seen) and not takes_kernel:
        return None if any(f.has_replaced_helper for f in trainer.reach) else failure
    has_stub = any(
        f.is_unwritten and (not f.owner or is_part(code, f, has_every_b=False))
        for f in trainer.reach
    )
    if has_stub and "NotImplementedError" in failure.kinds:
        return failure
    # Right code may need a certain size, a file, a column, or a call of another method.
    idle = [m for m in code.methods(trainer.calls[0].owner) if m not in trainer.reach]
    literals = [getattr(node, "value", None) for f in trainer.reach for node in f.nodes]
    required = [trainer.roles[p.name] for p in trainer.parameters if not p.default]
    largest = max((literal for literal in literals if type(literal) is int), default=0)
    if largest > N and re.search("out of (bounds|range)|larger (sample|than)", failure.seen):
        return None
    given = set(trainer.variables)  # any other global number may be the size of its own data
    needs_more = (
        largest >= 3
        or any(v.default == "int" for f in trainer.reach for v in set(f.variables) - given)
        or {"KeyError", "AssertionError"} & set(failure.kinds)
        or re.search(_OTHER_TYPE, failure.seen)
        or not all(m.predicts or is_named(m.name, f"{SHOWS}|{DECISION}") for m in idle)
        or {Role.UNKNOWN, Role.KERNEL} & set(required)
        or (Role.START_WEIGHTS in required and re.search("shape|dimension|index", failure.seen))
        or any(_is_further(other, failure) for other in errors)
        or OUR_KERNEL in (failure.call or "")
        or any(function.has_replaced_helper for function in trainer.reach)
    )
    is_clear = trainer.is_adapter or (has_plain_names(trainer) and not needs_more)
    return failure if is_clear else None


def _is_further(other: Failure, first: Failure) -> bool:
    """Whether another form of the data got past the line of the first error."""
    places = {(line.file, line.cell, line.function): line.line for line in first.suspects}
    return any(n.line > places.get((n.file, n.cell, n.function), n.line) for n in other.suspects)
