"""Finds a call for every SVM of a submission. The mark waits if a part cannot be called.

This needs no solver, so a students' release has it too.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from svmgrade.checks import (
    Banned,
    Failure,
    Mistake,
    SourceLine,
    Student,
    StudentError,
    TimedOut,
    Undecided,
)

from . import mistakes
from .answers import Runner
from .binding import OLD_NUMPY, Binder, Binding
from .calls import Kernel, Recipe
from .code import (
    BIAS,
    KERNELS,
    OTHER_METHOD,
    SHOWS,
    WEIGHTS,
    Code,
    Function,
    Role,
    is_named,
    words_in,
)
from .endings import COUNTS, DECISION, MAKES, PREDICT, Endings
from .in_worker import ADAPTER
from .kernels import OUR_KERNEL, judge_all, spellings
from .problems import N
from .proposal import adapter_for_script, how_it_is_called, proposed_adapter
from .trainers import TRAINS, Trainer, find_trainers, script_data

_MOST_TRAINERS = 12
SVM = r".*(svm|svc|smo|pegasos|dual|primal|margin).*"
_OTHER_KERNEL = r"(?=.*kernel).*(hist|chi|cos|quad|cub|cauchy|expon).*"
_PLAIN_DATA = (r"x.*|k|(.*_)?(x|points?|features|inputs)", r"y.*|(.*_)?(y|labels?|targets?)")
_COUNTS_HITS = r".*(accuracy|correct).*|acc"
_LIBRARY = {"SVC", "LinearSVC", "NuSVC", "SGDClassifier", "svm_train", "SVM_create"}
# Errors that may mean that the grader has passed another type than the code wants.
_OTHER_TYPE = r"'(numpy\.ndarray|NoneType|dict|float|int|str)' object (has no|is not|cannot)|raise "
_NO_ATTRIBUTE = r"(module '[\w.]+|\w+)' (?:object )?has no attribute '(\w+)'"
_WRONG_CALL = r"TypeError: (?!<lambda>)[\w.]+\(\) (takes \d+|missing \d+ required) positional"
_SETTLE = (
    "To settle it, correct this adapter and paste it at the end of the submission. An instructor "
    "saves it as adapters/STUDENT.py in the output folder instead. X has a row for each point, and "
    "y holds -1 and +1."
)


@dataclass(eq=False)
class Svm:
    """One trainer, with a binding for each kernel that it runs with, or with its failure."""

    trainer: Trainer
    bindings: list[Binding] = field(default_factory=list)
    # The failure of each kernel that it does not run with. Without bindings, that of the training.
    crashes: dict[str, Failure] = field(default_factory=dict)
    predictors: dict[Function, str] = field(default_factory=dict)  # the others, with their lines

    @property
    def has_boundary(self) -> bool:
        """Whether it gives a b or predictions, and not only alpha."""
        return any(each.has_own_predictor or each.answer.bias for each in self.bindings)


class Search:
    """Holds the SVMs of one submission, the verdicts on its kernels, and its stubs."""

    def __init__(self, student: Student) -> None:
        self.runner = Runner(student)
        self._code, self._trainers = self.runner.code, find_trainers(self.runner.code)
        self._tried: dict[Trainer, Binder] = {}
        self.svms: list[Svm] = []
        self._find()
        self.kernels = judge_all(self.runner, [b.recipe for s in self.svms for b in s.bindings[:1]])
        reached = {function.source for function in self._reached()}  # inherited ones count too
        left = [f for f in self._parts() if f.source not in reached and not f.is_excused]
        self.stubs, unreached = ([f for f in left if f.is_unwritten is it] for it in (True, False))
        self.library = None if self.svms else self._library_call()
        is_stub = any(is_named(f.name, TRAINS) for f in self.stubs)
        if not (self.svms or self.library or (is_stub and not any(f.solves for f in unreached))):
            raise self.doubt("The grader could not confirm a way to call an SVM here.")
        if self.svms and (names := list(dict.fromkeys(function.title for function in unreached))):
            reason = f"Every part is judged, but the grader cannot call {', '.join(names)}."
            reason = excusable(f"{reason} An adapter has to use that too.", names)
            raise self.doubt(reason, part=unreached[0])
        if function := next(self._unselected_kernels(), None):
            reason = f"The grader cannot select the RBF kernel in {function.title}. An adapter "
            reason += 'can take `kernel`, which is "linear" or "rbf", and `gamma`.'
            raise self.doubt(excusable(reason, [function.title]))

    def expect_callable(self, student: Student) -> None:
        """Tell a student, before the deadline, how the code will be called or why it cannot be."""
        bindings = [binding for svm in self.svms for binding in svm.bindings[:1]]
        crashes = [crash for svm in self.svms for crash in svm.crashes.values()]
        crashes += filter(None, (binding.broken_predictor for binding in bindings))
        if failure := self.library or next(iter([*crashes, *map(unwritten, self.stubs)]), None):
            raise failure
        for binding in bindings:
            if binding.recipe.is_guess:
                raise self.doubt("The grader had to guess what a parameter means.", binding.recipe)
            student.remark(how_it_is_called(binding.recipe))

    def unchecked_script_line(self) -> SourceLine | None:
        """Return a line in a script's loop that sums over alpha, if that is the only predictor."""
        if any(s.predictors or b.has_own_predictor for s in self.svms for b in s.bindings):
            return None
        for script in (s for s in self._code.scripts if not (s.is_excused or s.trains_svm)):
            if any(is_named(name, ".*pred.*") for name in script.targets):
                sums = (s for s in script.changes if script.in_loops & {*ast.walk(s.value)})
                return next((s.line for s in sums if _has_alpha(words_in(s.value))), None)
        return None

    def add_variants(self) -> list[Svm]:
        """Add each SVM with its other solvers and switches, and return those that are new."""
        count = len(self.svms)
        for variant in [variant for svm in self.svms for variant in svm.trainer.variants()]:
            tried = None if self._add(variant) else self._tried.get(variant)
            if tried and tried.unconfirmed:
                raise self.doubt(tried.what_happened(), tried.first)
        return self.svms[count:]

    def doubt(
        self, reason: str, recipe: Recipe | None = None, part: Function | None = None
    ) -> Undecided:
        """Return the reason to wait, with what was tried and with an adapter to start from."""
        recipe, seen = (recipe, "") if recipe else self._nearest_call(part)
        reason += f"\n{seen}" if seen else ""
        if missing := tuple(sorted(self.runner.missing_modules - {"matplotlib"})):
            reason += f"\nInstall {', '.join(missing)}, unless an adapter can do without."
        if recipe and recipe.trainer.is_adapter:
            further = f"{ADAPTER}_{sum(trainer.is_adapter for trainer in self._trainers) + 1}"
            advice = f"Correct {recipe.trainer}, or add {further} for a further SVM."
            return Undecided(f"{reason}\n{advice}", missing)
        if recipe and (last := recipe.trainer.calls[-1]).name and not (last.owner or last.returns):
            recipe = replace(recipe, reads_locals=recipe.reads_locals or not recipe.prediction)
        adapter = proposed_adapter(recipe) if recipe else adapter_for_script(self._code)
        return Undecided(f"{reason}\n{_SETTLE}\n\n{adapter}", missing)

    def _nearest_call(self, part: Function | None) -> tuple[Recipe | None, str]:
        """Return the call that comes nearest to an SVM or to one part, and what it did."""
        code, bindings = self._code, [svm.bindings[0] for svm in self.svms if svm.bindings]
        found = {svm.trainer.calls[-1] for svm in self.svms}
        failed = [trainer for trainer in self._tried if trainer.calls[-1] not in found]
        if part and part.predicts and not any(part in trainer.around for trainer in failed):
            for binding in bindings:
                if line := Endings(binding.recipe, binding.answer).sketch(part):
                    recipe = binding.recipe.ending(line)
                    failure = self.runner.answer(recipe, binding.answer.problem).failure
                    return recipe, failure.seen if failure and "..." not in line else ""
        if failed:
            ranks = {
                t: (part in t.around, self._is_svm(t), is_named(str(t), TRAINS)) for t in failed
            }
            binder = self._tried[max(failed, key=ranks.__getitem__)]
            recipe = binder.unconfirmed.recipe if binder.unconfirmed else binder.first
            return recipe, binder.what_happened()
        for solver in ([part] if part else []) if bindings else code.functions:
            if solver.name and solver.trains_svm:  # it was not seen to take the data
                return _call_of(code, solver), ""
        return next((b.recipe for b in bindings if not part or part.name), None), ""

    def _find(self) -> None:
        adapters = [trainer for trainer in self._trainers if trainer.is_adapter]
        for trainer in adapters:
            if not self._add(trainer):
                raise self.doubt(f"{trainer} does not give an SVM's answer.")
        used = [function.source for trainer in adapters for function in trainer.reach]
        rest = [t for t in self._trainers if not ((f := t.calls[-1]).is_unwritten or f.is_excused)]
        choosers = [t for t in rest if t.calls[-1].source in used and t.name_of(Role.KERNEL)]
        stated = {b.recipe.kernel.kind for svm in self.svms for b in svm.bindings}
        if choosers and any(spellings(choosers[0], kind) for kind in {"rbf", "poly"} - stated):
            with suppress(Undecided):  # the adapter leaves a kernel out, so also try the others
                if self._is_svm(choosers[0]) and self._add(choosers[0]):
                    svm = self.svms.pop()
                    sure = [b for b in svm.bindings if b.is_confirmed and not b.recipe.is_guess]
                    is_new = any(binding.recipe.kernel.kind not in stated for binding in sure[1:])
                    self.svms += [replace(svm, bindings=sure)] if is_new else []
        rest = [trainer for trainer in rest if trainer.calls[-1].source not in used]
        group = list(filter(self._is_svm, rest))
        wrappers = [t for t in rest if t not in group and any(map(t.uses, group))]
        wrappers = [t for t in wrappers if not is_named(t.calls[0].owner or str(t), OTHER_METHOD)]
        group += [t for t in wrappers if not (t.is_script or self._is_experiment(t))]
        if not (group or adapters):  # then any function that trains may be meant as an SVM
            group = [t for t in rest if t.calls[-1].solves or is_named(str(t), TRAINS)]
            group = group or [t for t in rest if any(f.in_loops for f in t.reach)]
            group = [trainer for trainer in group if not trainer.is_script]
            group = [t for t in group if not is_named(str(t), OTHER_METHOD)] or group
            group += [t for t in rest if t.is_script and any(f.trains_svm for f in t.reach)]
        # A trainer is tried before its helpers, but an experiment after the trainer that it runs.
        rank = {t: (self._is_experiment(t), sum(other.uses(t) for other in group)) for t in group}
        for trainer in sorted(group, key=rank.__getitem__)[:_MOST_TRAINERS]:
            if not any(self._covers(svm, trainer) for svm in self.svms) and self._add(trainer):
                *earlier, new = self.svms
                self.svms = [svm for svm in earlier if not self._covers(new, svm.trainer)] + [new]

    def _is_svm(self, trainer: Trainer) -> bool:
        """Whether its name or its code says that it is meant as an SVM."""
        last = trainer.calls[-1]
        if trainer.is_script:
            return last.trains_svm or _works_out(last, f"{WEIGHTS}|{BIAS}")
        if is_named(last.owner or last.name, OTHER_METHOD) or last.name.endswith("_test"):
            return False
        is_called_so = is_named(last.title, SVM) and is_named(last.title, TRAINS)
        is_called_so &= not is_named(last.name, MAKES.format("w|weights?|param.*"))
        required = [p.name for p in last.parameters if not p.default]
        takes_model = any(is_named(name, "w|weights|alphas") for name in required)
        takes_model |= {"alpha", "b"} <= {*required} or "_from_" in last.name
        moves_w = any(is_named(name, WEIGHTS) for f in trainer.reach for name in f.moved)
        is_called_so &= not takes_model or moves_w or any(f.solves for f in trainer.reach)
        return is_called_so or (trainer.has_margin and any(f.solves for f in trainer.reach))

    def _is_experiment(self, trainer: Trainer) -> bool:
        """Whether it only runs another trainer, and adds nothing to the model."""
        if trainer.is_script:
            return not trainer.calls[0].trains_svm
        inner = [other for other in self._trainers if trainer.uses(other) and self._is_svm(other)]
        takes_c = [bool(each.name_of(Role.STRENGTH)) for each in (trainer, *inner)]
        last = trainer.calls[-1]
        is_own = any(
            f.solves or _uses_alpha(f) or _works_out(f, f"{WEIGHTS}|{BIAS}") for f in trainer.calls
        )
        # An object is a model if a method for new points reads what the training has stored.
        users = [m for m in self._code.methods(last.owner) if m not in trainer.reach and m.returns]
        users = [m for m in users if len(m.parameters) == 1 and not is_named(m.name, SHOWS)]
        is_own |= any(f"self.{name}" in m.text for m in users for name in last.targets)
        is_own |= bool(last.returns and re.search(r"(?m)^(return lambda|def )", last.text))
        is_own |= any(is_named(m.name, PREDICT) for m in self._code.methods(last.owner))
        is_trainer = is_named(str(trainer), TRAINS) and not is_named(str(trainer), SHOWS)
        is_trainer &= bool(last.owner or last.returns) and not last.assigning(_COUNTS_HITS)
        is_outer = (any(takes_c) and not takes_c[0]) or not is_trainer
        return bool(inner) and is_outer and not is_own

    def _covers(self, svm: Svm, trainer: Trainer) -> bool:
        """Whether an SVM that was found leaves nothing new for this trainer to show."""
        if trainer.calls[-1] in svm.trainer.calls:
            return True
        has_same_solver = any(f.solves and f in trainer.reach for f in svm.trainer.reach)
        if self._is_experiment(trainer) and (has_same_solver or trainer.uses(svm.trainer)):
            last, has_w = trainer.calls[-1], any(each.answer.weights for each in svm.bindings)
            adds_w = trainer.is_script and _works_out(last, WEIGHTS) and not has_w
            adds_model = trainer.is_script or (len(last.returns) == 2 and _works_out(last, ".*"))
            is_open = (adds_w and not trainer.may_miss_data) or (
                adds_model and not svm.has_boundary
            )
            return not (svm.bindings and is_open)
        has_more = trainer.name_of(Role.KERNEL) and not svm.trainer.name_of(Role.KERNEL)
        return bool(svm.bindings) and svm.trainer.uses(trainer) and not has_more

    def _add(self, trainer: Trainer) -> bool:
        """Bind a trainer with each kernel, in one convention. Return whether it can be judged."""
        kinds = [kind for kind in ("linear", "rbf", "poly", "own") if spellings(trainer, kind)]
        kinds.sort(key=lambda kind: spellings(trainer, kind)[0].is_guess)
        binders = (Binder(self.runner, trainer, kind, None) for kind in kinds)
        if (tried := next(binders, None)) is None:
            return False
        self._tried[trainer] = tried
        first = tried.found or next((binder.found for binder in binders if binder.found), None)
        if not first and (wrong := tried.unconfirmed) and not wrong.recipe.is_guess:
            # If the call is beyond doubt, a wrong answer on the easy problem is the code's.
            is_clear = _has_plain_names(trainer) or wrong.has_separating_alpha
            first = wrong if is_clear and not self.runner.time_out else None
        if not first:
            crash = None if tried.has_trained else self._own_error(trainer, *tried.errors)
            self.svms += [Svm(trainer, crashes={kinds[0]: crash})] if crash else []
            return crash is not None
        svm = Svm(trainer, [first], predictors=dict(_other_predictors(first)))
        if first.broken_predictor and not self._own_error(trainer, first.broken_predictor):
            svm.bindings = [replace(first, broken_predictor=None)]  # its predictor stays unreached
            if trainer.is_adapter:
                return False
        for kind in [k for k in kinds if k not in ("own", first.recipe.kernel.kind)]:
            binder = Binder(self.runner, trainer, kind, first.recipe)
            binding = binder.found or binder.unconfirmed
            if (
                binding
                and (error := binding.broken_predictor)
                and not self._own_error(trainer, error)
            ):
                reason = (
                    f"The grader cannot call the predictor of {trainer} with its {kind} kernel."
                )
                raise self.doubt(f"{reason} {error.seen}", first.recipe)
            if binding:
                recipe, is_other = binding.recipe, not first.answer.has_run_exp
                if recipe.kernel.text == "'rbf'" and binding.answer.has_run_exp and is_other:
                    recipe = replace(recipe, kernel=recipe.kernel._replace(is_guess=False))
                svm.bindings.append(replace(binding, recipe=recipe))
            elif binder.errors and not binder.first.is_guess:
                is_word = binder.first.kernel.text.startswith(("'", "("))  # or it is a function
                crash = self._own_error(trainer, *binder.errors, has_run=is_word)
                if not crash and is_word and not trainer.is_adapter:
                    reason = f"{trainer} runs, but not with its {kind} kernel."
                    raise self.doubt(f"{reason}\n{binder.what_happened()}", first.recipe)
                is_offered = self._code.kernels(kind) or not trainer.is_adapter
                if crash and is_offered and "NotImplementedError" not in crash.seen:
                    svm.crashes[kind] = crash
        self.svms.append(svm)
        return True

    def _own_error(
        self, trainer: Trainer, *errors: Failure, has_run: bool = False
    ) -> Failure | None:
        """Return the first error, if no other way to call the code could have avoided it.

        `has_run` says that the same call has run with another kernel.
        """
        failure, code = next(iter(errors), None), self._code
        lines = [line for line in failure.suspects if line.function != ADAPTER] if failure else []
        if (
            not failure
            or not lines
            or self.runner.missing_modules
            or OLD_NUMPY.search(failure.seen)
        ):
            return None
        if trainer.words & _LIBRARY and not any(function.solves for function in trainer.reach):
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
        has_stub = any(f.is_unwritten and (not f.owner or self._is_part(f)) for f in trainer.reach)
        if has_stub and "NotImplementedError" in failure.kinds:
            return failure
        # Right code may need a certain size, a file, a column, or a call of another method.
        idle = [m for m in code.methods(trainer.calls[0].owner) if m not in trainer.reach]
        literals = [getattr(node, "value", None) for f in trainer.reach for node in f.nodes]
        required = [trainer.roles[p.name] for p in trainer.parameters if not p.default]
        largest = max((literal for literal in literals if type(literal) is int), default=0)
        if largest > N and re.search("out of (bounds|range)|larger (sample|than)", failure.seen):
            return None
        needs_more = (
            largest >= 3
            or {"KeyError", "AssertionError"} & set(failure.kinds)
            or re.search(_OTHER_TYPE, failure.seen)
            or not all(m.predicts or is_named(m.name, f"{SHOWS}|{DECISION}") for m in idle)
            or {Role.UNKNOWN, Role.KERNEL} & set(required)
            or OUR_KERNEL in (failure.call or "")
            or any(function.has_replaced_helper for function in trainer.reach)
        )
        is_clear = trainer.is_adapter or (_has_plain_names(trainer) and not needs_more)
        return failure if is_clear else None

    def _reached(self) -> Iterator[Function]:
        """Yield each function that is judged."""
        yield from (function for function, _ in self.kernels)
        for svm in self.svms:
            owners = [function.owner for function in svm.trainer.reach]
            lines = [*(b.recipe.lines for b in svm.bindings), *svm.predictors.values()]
            yield from self._code.called_in("\n".join(lines), owners)
            # Script code only runs as far as the results need it.
            yield from [] if svm.trainer.is_script else self._code.reach(svm.trainer.calls)
            # One method may make an object, such as a loss, and another may call it.
            held = [f for f in self._code.functions if {f.owner, f.name} <= svm.trainer.words]
            helpers = [f for f in svm.trainer.reach + held if not f.predicts]
            yield from (function for function in helpers if not self._has_unseen_b(function))
            if not svm.bindings or svm.bindings[0].broken_predictor:
                yield from (f for f in self._code.functions if f.owner in owners)

    def _unselected_kernels(self) -> Iterator[Function]:
        """Yield each function of a training that has a Gaussian, if no Gaussian has ever run."""
        answers = [binding.answer for svm in self.svms for binding in svm.bindings]
        is_judged = any(kind == "rbf" for _, kind in self.kernels)
        is_judged |= any(svm.crashes for svm in self.svms)
        if not (is_judged or any(answer.has_run_exp or not answer.work for answer in answers)):
            reach = (f for svm in self.svms for f in svm.trainer.reach if not f.is_excused)
            yield from (f for f in reach if f.name and f.has_gaussian)

    def _parts(self) -> Iterator[Function]:
        """Yield each function that is a trainer, a predictor, a bias or a kernel of an SVM."""
        code, svms = self._code, list(filter(self._is_svm, self._trainers))
        others = [f for f in code.functions if is_named(f.owner or f.name, OTHER_METHOD)]
        ours = {f for t in svms for f in (*t.reach, *code.methods(t.calls[0].owner))}
        theirs = set(code.reach(others)) - ours if svms else set()
        yield from (f for f in code.functions if f not in theirs and self._is_part(f))
        tried = [t for t in svms if t in self._tried and t.name_of(Role.LABELS) and not t.filled]
        own = [t for t in tried if not (t.words & _LIBRARY or self._is_experiment(t))]
        yield from (trainer.calls[-1] for trainer in own)
        unseen = "-" if self._has_every_b else f"{WEIGHTS}|{BIAS}"
        yield from (s for s in code.scripts if s.trains_svm or _works_out(s, unseen))

    @property
    def _has_every_b(self) -> bool:
        return bool(self.svms) and all(svm.has_boundary or not svm.bindings for svm in self.svms)

    def _has_unseen_b(self, function: Function) -> bool:
        """Whether it works out a b from alpha, while an SVM has given the grader none."""
        return _works_out(function, BIAS) and _uses_alpha(function) and not self._has_every_b

    def _is_part(self, function: Function) -> bool:
        name, source, code = function.name, function.source, self._code
        if name.startswith("_") or is_named(name, rf".*(plot|draw|support).*|{OTHER_METHOD}"):
            return False
        # A training loop that reads its own data file may be that of an SVM.
        is_untried = is_named(name, TRAINS) and any("file" in p.name for p in function.parameters)
        if function.solves and (is_untried or any(f.has_margin for f in code.reach([function]))):
            return True
        if _LIBRARY & {*function.words} or is_named(function.owner, OTHER_METHOD):
            return False
        if is_named(name, SHOWS) or re.search(r"(?s)^(?!.*ernel).*(sigmoid|softmax)", source):
            return False
        is_kernel = "ernel" in name and any(function in code.kernels(k) for k in KERNELS)
        is_kernel |= is_named(name, _OTHER_KERNEL) and len(function.parameters) > 1
        is_called_so = function.predicts or is_named(name, MAKES.format("b|bias|intercept"))
        if not function.is_unwritten:
            is_trainer = is_named(name, TRAINS) and _uses_alpha(function)
            # In spite of its name, it may count errors, or choose among many classes.
            counts = function.assigning(_COUNTS_HITS) and not _uses_alpha(function)
            computes = _works_out(function, ".*") or any(
                type(n) is ast.BinOp for n in function.nodes
            )
            is_called_so &= computes and not (counts or re.search(r"argmax|index\(max", source))
            return is_kernel or is_called_so or is_trainer or self._has_unseen_b(function)
        is_abstract = any(other.name == name and not other.is_unwritten for other in code.functions)
        is_abstract &= function.is_base or not is_named(function.owner, SVM)
        is_meant = is_named(function.title, SVM) or not self._has_every_b
        is_meant |= any(parameter.name == "C" for parameter in function.parameters)
        is_trainer = is_named(name, TRAINS) and is_meant
        return (is_kernel or is_called_so or is_trainer) and not is_abstract

    def _library_call(self) -> Failure | None:
        """Return the failure of work that has no solver of its own, and calls a library's."""
        everything = self._code.everything
        banned = [t for t, b in self._tried.items() if any(isinstance(e, Banned) for e in b.errors)]
        callers = {t.calls[-1] for t in banned if not t.calls[-1].trains_svm}
        own = [t for t in self._trainers if not (t.is_script or t.words & _LIBRARY or t in banned)]
        own = [trainer for trainer in own if not trainer.calls[-1].is_unwritten]
        if any(f.solves or (f.has_margin and f.iterates) for f in {*everything} - callers):
            return None
        if any(self._is_svm(t) and any(_works_out(f, ".*") for f in t.reach) for t in own):
            return None
        names = [e.name for b in self._tried.values() for e in b.errors if isinstance(e, Banned)]
        names += sorted({n for f in everything for n in f.mentions} & _LIBRARY - self._code.names)
        lines = [s.line for f in everything for s in f.statements if words_in(s.value) & _LIBRARY]
        mistake = mistakes.READY_MADE.at(*filter(None, lines))
        return plain(f"The submission calls {names[0]}.", mistake) if names else None


def _call_of(code: Code, solver: Function) -> Recipe:
    """Return a first call of a solver. A function that makes its own data is given ours."""
    starts = [method for method in code.methods(solver.owner) if method.name == "__init__"]
    calls = starts or [Function("__init__", solver.owner)] * bool(solver.owner)
    data = [] if calls else [names[0] for names in script_data(solver) if names]
    trainer = Trainer(code, *calls, solver)
    trainer.attributes += data
    trainer.sets_locals |= bool(data)
    return Recipe(trainer, Kernel("own"), reads_locals=not (solver.returns or calls))


def _other_predictors(binding: Binding) -> Iterator[tuple[Function, str]]:
    for function, lines in binding.others:
        is_part = function.predicts or is_named(function.name, f"|{DECISION}|{COUNTS}")
        for line in lines if is_part else ():
            recipe, runner = binding.recipe.ending(line), binding.runner
            run = Binding(runner, recipe, runner.answer(recipe, binding.answer.problem))
            if run.is_confirmed or (function.owner and run.has_predictions):
                yield function, line
                break


def _works_out(function: Function, names: str) -> bool:
    return any(statement.computes for statement in function.assigning(names))


def _uses_alpha(function: Function) -> bool:
    return any(_has_alpha(words_in(s.value)) for s in function.statements if s.computes)


def _has_alpha(words: set[str]) -> bool:
    return any(is_named(word, r".*(alpha|lagr|multiplier|lamb?das).*") for word in words)


def _has_plain_names(trainer: Trainer) -> bool:
    """Whether the names of the trainer and its data leave no room for doubt about the call."""
    names = [name for parameter in trainer.parameters for name in (parameter.name, parameter.alias)]
    has_data = all(any(is_named(name, pattern) for name in names) for pattern in _PLAIN_DATA)
    trains = is_named(str(trainer), TRAINS) or trainer.is_smo
    is_plain = has_data and trains and not trainer.filled
    return trainer.is_adapter or is_plain


def excusable(reason: str, names: list[str]) -> str:
    advice = "If it is no part of the SVM, an instructor adds this line to the adapter's file:"
    return f"{reason} {advice}\n\nnot_judged = {names}\n"


def plain(seen: str, mistake: Mistake | None = None) -> Failure:
    """Return a failure that comes from no run, and so has no lines to try."""
    failure = Failure(seen, mistake)
    failure.call = ""
    return failure


def unwritten(function: Function) -> Failure:
    mistake = mistakes.NOT_WRITTEN.at(*filter(None, function.places[:1]))
    return plain(f"{function.title} is not written yet.", mistake)
