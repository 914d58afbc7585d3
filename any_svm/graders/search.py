"""Finds a call for every SVM of a submission. The mark waits if a part cannot be called.

This needs no solver, so a students' release has it too.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from svmgrade.checks import Banned, Failure, Student, Undecided

from . import mistakes
from .answers import Runner
from .binding import Binder, Binding
from .calls import Recipe
from .code import BIAS, OTHER_METHOD, WEIGHTS, Function, is_named, words_in
from .endings import COUNTS, DECISION, Endings
from .errors import own_error
from .in_worker import ADAPTER
from .kernels import judge_all, spellings
from .mistakes import plain
from .proposal import (
    CONFIRM,
    SETTLE,
    adapter_for_script,
    call_of,
    excusable,
    further_adapter,
    how_it_is_called,
    proposed_adapter,
    unconfirmed,
)
from .purposes import (
    LIBRARY,
    builds_on,
    is_clearly_given_data,
    is_experiment,
    is_part,
    is_svm,
    makes_b,
    predicts_in_loop,
    repeats,
    works_out,
)
from .roles import Role
from .trainers import TRAINS, Trainer, find_trainers

_MOST_TRAINERS = 12


@dataclass(eq=False)
class Svm:
    """One trainer, with a binding for each kernel that it runs with, or with its failure."""

    trainer: Trainer
    bindings: list[Binding] = field(default_factory=list)
    # The failure of each kernel that it does not run with. Without bindings, that of the training.
    crashes: dict[str, Failure] = field(default_factory=dict)
    predictors: dict[Function, str] = field(default_factory=dict)  # the others, with their lines

    @property
    def has_rbf(self) -> bool:
        return any(binding.recipe.kernel.kind == "rbf" for binding in self.bindings)

    @property
    def shows_direction(self) -> bool:
        """Whether it gives a w or predictions, and not only alpha and b."""
        return any(each.answer.predictions is not None for each in self.bindings)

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
        unreached = [f for f in unreached if not (is_stub and f.predicts)]  # it has no model yet
        if not (self.svms or self.library or (is_stub and not any(f.solves for f in unreached))):
            raise self.doubt("The grader could not confirm a way to call an SVM here.")
        if self.svms and (names := list(dict.fromkeys(function.title for function in unreached))):
            reason = f"Every part must be judged, but the grader cannot call {', '.join(names)}."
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
        has_run = recipe is not None
        recipe, seen = (recipe, "") if recipe else self._nearest_call(part)
        reason += f"\n{seen}" if seen else ""
        if missing := tuple(sorted(self.runner.missing_modules - {"matplotlib"})):
            reason += f"\nInstall {', '.join(missing)}, unless an adapter can do without."
        if recipe and recipe.trainer.is_adapter:
            further = f"{ADAPTER}_{sum(trainer.is_adapter for trainer in self._trainers) + 1}"
            advice = f"Correct {recipe.trainer}, or add {further} for a further SVM."
            advice += "" if recipe.trainer.is_stated else f" {CONFIRM}"
            return Undecided(f"{reason}\n{advice}", missing)
        if recipe and (last := recipe.trainer.calls[-1]).name and not (last.owner or last.returns):
            recipe = replace(recipe, reads_locals=recipe.reads_locals or not recipe.prediction)
        adapter = proposed_adapter(recipe) if recipe else adapter_for_script(self._code)
        own = [b for svm in self.svms for b in svm.bindings if b.recipe is recipe]
        adapter = adapter if has_run or own else unconfirmed(adapter)
        for binding in own:
            if line := part and Endings(binding.recipe, binding.answer).sketch(part):
                adapter += further_adapter(binding.recipe.ending(line))
        return Undecided(f"{reason}\n{SETTLE}\n\n{adapter}", missing)

    def _nearest_call(self, part: Function | None) -> tuple[Recipe | None, str]:
        """Return the call that comes nearest to an SVM or to one part, and what it did."""
        code, bindings = self._code, [svm.bindings[0] for svm in self.svms if svm.bindings]
        found = {svm.trainer.calls[-1] for svm in self.svms}
        failed = [trainer for trainer in self._tried if trainer.calls[-1] not in found]
        if bindings and part and part.predicts and not any(part in t.around for t in failed):
            return bindings[0].recipe, ""
        if failed:
            best = max(
                failed, key=lambda t: (part in t.around, is_svm(t), is_named(str(t), TRAINS))
            )
            binder = self._tried[best]
            recipe = binder.unconfirmed.recipe if binder.unconfirmed else binder.first
            return recipe, binder.what_happened()
        for solver in ([part] if part else []) if bindings else code.functions:
            if solver.name and solver.trains_svm:  # it was not seen to take the data
                return call_of(code, solver), ""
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
                if is_svm(choosers[0]) and self._add(choosers[0]):
                    svm = self.svms.pop()
                    sure = [b for b in svm.bindings if b.is_confirmed and not b.recipe.is_guess]
                    is_new = any(binding.recipe.kernel.kind not in stated for binding in sure[1:])
                    self.svms += [replace(svm, bindings=sure)] if is_new else []
        rest = [trainer for trainer in rest if trainer.calls[-1].source not in used]
        group = list(filter(is_svm, rest))
        wrappers = [t for t in rest if t not in group and any(map(t.uses, group))]
        wrappers = [t for t in wrappers if not is_named(t.calls[0].owner or str(t), OTHER_METHOD)]
        group += [t for t in wrappers if not (t.is_script or is_experiment(t, self._trainers))]
        if not (group or adapters):  # then any function that trains may be meant as an SVM
            group = [t for t in rest if t.calls[-1].solves or is_named(str(t), TRAINS)]
            group = group or [t for t in rest if any(f.in_loops for f in t.reach)]
            group = [trainer for trainer in group if not trainer.is_script]
            group = [t for t in group if not is_named(str(t), OTHER_METHOD)] or group
            group += [t for t in rest if t.is_script and any(f.trains_svm for f in t.reach)]
        # A trainer is tried before its helpers, but an experiment after the trainer that it runs.
        rank = {
            t: (is_experiment(t, self._trainers), sum(other.uses(t) for other in group))
            for t in group
        }
        for trainer in sorted(group, key=rank.__getitem__)[:_MOST_TRAINERS]:
            if not any(self._covers(svm, trainer) for svm in self.svms) and self._add(trainer):
                *earlier, new = self.svms
                self.svms = [svm for svm in earlier if not self._covers(new, svm.trainer)] + [new]

    def _covers(self, svm: Svm, trainer: Trainer) -> bool:
        """Whether an SVM that was found leaves nothing new for this trainer to show."""
        if trainer.is_adapter or trainer.calls[-1] in svm.trainer.calls:
            return not trainer.is_adapter  # a stated call always counts
        has_same_solver = any(f.solves and f in trainer.reach for f in svm.trainer.reach)
        if is_experiment(trainer, self._trainers) and (
            has_same_solver or trainer.uses(svm.trainer)
        ):
            last, has_w = trainer.calls[-1], any(each.answer.weights for each in svm.bindings)
            adds_w = trainer.is_script and works_out(last, WEIGHTS) and not has_w
            adds_model = trainer.is_script or (len(last.returns) == 2 and works_out(last, ".*"))
            is_open = adds_w and not trainer.may_miss_data
            is_open |= adds_model and not svm.has_boundary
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
            is_clear = is_clearly_given_data(trainer) or wrong.has_separating_alpha
            first = wrong if is_clear and not self.runner.time_out else None
        if not first:
            is_its_own = trainer.is_adapter or not is_experiment(trainer, self._trainers)
            errors = tried.errors if is_its_own and not tried.has_trained else []
            crash = own_error(self.runner, trainer, *errors)
            self.svms += [Svm(trainer, crashes={kinds[0]: crash})] if crash else []
            return crash is not None
        svm = Svm(trainer, [first], predictors=dict(_other_predictors(first)))
        if first.broken_predictor and not own_error(self.runner, trainer, first.broken_predictor):
            svm.bindings = [replace(first, broken_predictor=None)]  # its predictor stays unreached
            if trainer.is_adapter:
                return False
        for kind in [k for k in kinds if k not in ("own", first.recipe.kernel.kind)]:
            binder = Binder(self.runner, trainer, kind, first.recipe)
            binding = binder.found or binder.unconfirmed
            error = binding and binding.broken_predictor
            if binding and error and not own_error(self.runner, trainer, error):
                if first.has_own_predictor:
                    reason = f"The predictor of {trainer} cannot be called with its {kind} kernel."
                    raise self.doubt(f"{reason} {error.seen}", first.recipe)
                binding = replace(binding, broken_predictor=None)
            if binding:
                recipe, is_other = binding.recipe, not first.answer.has_run_exp
                if recipe.kernel.text == "'rbf'" and binding.answer.has_run_exp and is_other:
                    recipe = replace(recipe, kernel=recipe.kernel._replace(is_guess=False))
                svm.bindings.append(replace(binding, recipe=recipe))
            elif binder.errors and not binder.first.is_guess:
                is_word = binder.first.kernel.text.startswith(("'", "("))  # or it is a function
                crash = own_error(self.runner, trainer, *binder.errors, has_run=is_word)
                if not crash and is_word and not trainer.is_adapter:
                    reason = f"{trainer} runs, but not with its {kind} kernel."
                    raise self.doubt(f"{reason}\n{binder.what_happened()}", first.recipe)
                is_offered = self._code.kernels(kind) or not trainer.is_adapter
                if crash and is_offered and "NotImplementedError" not in crash.seen:
                    svm.crashes[kind] = crash
        self.svms.append(svm)
        return True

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
            yield from held if svm.trainer.is_adapter else []
            helpers = [f for f in svm.trainer.reach + held if not f.predicts]
            yield from (
                function for function in helpers if self._has_every_b or not makes_b(function)
            )
            if svm.trainer.is_step or svm.trainer.is_adapter:  # its loop stands in for the code's
                steps = self._code.steps & {function.name for function in svm.trainer.reach}
                yield from (f for f in self._code.everything if repeats(f, steps))
            if not svm.bindings or svm.bindings[0].broken_predictor:
                yield from (f for f in self._code.functions if f.owner in owners)

    def _unselected_kernels(self) -> Iterator[Function]:
        """Yield each Gaussian in a training or a kernel, if no Gaussian has ever run."""
        answers = [binding.answer for svm in self.svms for binding in svm.bindings]
        is_judged = any(kind == "rbf" for _, kind in self.kernels)
        is_judged |= any(svm.crashes for svm in self.svms)
        if not (is_judged or any(answer.has_run_exp or not answer.work for answer in answers)):
            reach = [f for svm in self.svms for f in svm.trainer.reach]
            reach += [f for f in self._code.top_level if f.may_be_gaussian_kernel and self.svms]
            yield from (f for f in reach if f.name and f.has_gaussian and not f.is_excused)

    def _parts(self) -> Iterator[Function]:
        """Yield each function that is a trainer, a predictor, a bias or a kernel of an SVM."""
        code, svms = self._code, list(filter(is_svm, self._trainers))
        others = [f for f in code.functions if is_named(f.owner or f.name, OTHER_METHOD)]
        ours = {f for t in svms for f in (*t.reach, *code.methods(t.calls[0].owner))}
        theirs = set(code.reach(others)) - ours if svms else set()
        mine = (function for function in code.functions if function not in theirs)
        yield from (f for f in mine if is_part(code, f, has_every_b=self._has_every_b))
        tried = [t for t in svms if t in self._tried and t.name_of(Role.LABELS) and not t.filled]
        own = [t for t in tried if not (t.words & LIBRARY or is_experiment(t, self._trainers))]
        yield from (trainer.calls[-1] for trainer in own)
        unseen = "-" if self._has_every_b else f"{WEIGHTS}|{BIAS}"
        yield from (s for s in code.scripts if s.trains_svm or works_out(s, unseen))
        for svm in (svm for svm in self.svms if svm.bindings and not svm.shows_direction):
            kept = {*code.kept_as.get(svm.trainer.calls[-1].name, ())} - {""}
            users = [f for f in code.functions if f not in theirs and f not in svm.trainer.reach]
            users += [] if svm.has_boundary else code.scripts
            yield from (function for function in users if builds_on(function, kept))
        if not any(s.predictors or b.has_own_predictor for s in self.svms for b in s.bindings):
            yield from filter(predicts_in_loop, code.scripts)

    @property
    def _has_every_b(self) -> bool:
        return bool(self.svms) and all(svm.has_boundary or not svm.bindings for svm in self.svms)

    def _library_call(self) -> Failure | None:
        """Return the failure of work that has no solver of its own, and calls a library's."""
        everything = self._code.everything
        banned = [t for t, b in self._tried.items() if any(isinstance(e, Banned) for e in b.errors)]
        callers = {t.calls[-1] for t in banned if not t.calls[-1].trains_svm}
        own = [t for t in self._trainers if not (t.is_script or t.words & LIBRARY or t in banned)]
        own = [trainer for trainer in own if not trainer.calls[-1].is_unwritten]
        if any(f.solves or (f.has_margin and f.iterates) for f in {*everything} - callers):
            return None
        if any(is_svm(t) and any(works_out(f, ".*") for f in t.reach) for t in own):
            return None
        names = [e.name for b in self._tried.values() for e in b.errors if isinstance(e, Banned)]
        names += sorted({n for f in everything for n in f.mentions} & LIBRARY - self._code.names)
        lines = [s.line for f in everything for s in f.statements if words_in(s.value) & LIBRARY]
        mistake = mistakes.READY_MADE.at(*filter(None, lines))
        return plain(f"The submission calls {names[0]}.", mistake) if names else None


def _other_predictors(binding: Binding) -> Iterator[tuple[Function, str]]:
    for function, lines in binding.others:
        is_part = function.predicts or is_named(function.name, f"|{DECISION}|{COUNTS}")
        for line in lines if is_part else ():
            recipe, runner = binding.recipe.ending(line), binding.runner
            run = Binding(runner, recipe, runner.answer(recipe, binding.answer.problem))
            is_plain = function.owner and sum(not p.default for p in function.parameters) < 2
            if run.is_confirmed or (is_plain and run.has_predictions):
                yield function, line
                break


def unwritten(function: Function) -> Failure:
    mistake = mistakes.NOT_WRITTEN.at(*filter(None, function.places[:1]))
    return plain(f"{function.title} is not written yet.", mistake)
