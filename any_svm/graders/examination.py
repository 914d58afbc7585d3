"""Combines the verdicts on the parts of every SVM into each check's share of its points."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from statistics import mean

import numpy as np

from svmgrade.checks import Failure, Student

from . import descents, mistakes
from .answers import Answer, overlap
from .binding import Binding
from .code import BIAS, WEIGHTS, Function, is_named
from .endings import COUNTS, DECISION
from .mistakes import plain
from .optimum import APPROXIMATE, FAR, HARD, Convention
from .parts import Finding, Parts
from .proposal import excusable, how_it_is_called
from .purposes import SVM
from .roles import Role
from .search import Search, Svm, unwritten
from .trainers import TRAINS
from .tuning import Tuner

# The weight of each part in the share that an absent part gets. These are the default points.
_POINTS = {"predictions": 20, "margin": 30, "bias": 20, "multipliers": 15, "kernels": 15}
_LEAST_FOR_DUAL = 0.52  # half, with room for the rounding of each check's points
_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)
_POLYNOMIAL = r"(?i)poly|\*\* ?d|(dot|@).*\) ?\*\* ?[2-6]\b"
_GUESSED_VALUE = "It does not know what a parameter means. Check the values that it passes below."
_GUESSED_VARIABLES = (
    "It may have set or read the wrong variables, or a later cell changes the code."
)
Findings = dict[str, Finding]


class Examination:
    """`findings` has the verdict on each part. Raises `Undecided` if that would be a guess."""

    def __init__(self, student: Student) -> None:
        self.student, self._search = student, (search := Search(student))
        self._firsts: dict[Svm, Tuner] = {}
        marks = self._judge_all(search.svms)
        if not any(finding.failure for mark in marks for finding in mark.values()):
            marks += self._judge_all(search.add_variants())
        # A trainer that was never written is an SVM that earns nothing.
        stubs = [unwritten(f) for f in search.stubs if is_named(f.name, TRAINS)][:1]
        marks += [_shared({"margin": Finding(f, 0)}) for f in (*stubs, search.library) if f]
        self.findings = {part: _mean(mark[part] for mark in marks) for part in _POINTS}
        failures = {part: one.failure for part, one in self.findings.items() if one.failure}
        trainer = next((svm.trainer for svm in search.svms if svm.trainer.stray_globals), None)
        if trainer and not failures:
            reason = f"{trainer} is given its data, but also reads the global variable "
            raise search.doubt(f"{reason}{trainer.stray_globals[0]}, which may hold other data.")
        if time_out := search.runner.time_out:  # so the machine's speed could decide the mark
            advice = "An instructor can raise call_seconds and check_seconds in assignment.toml."
            raise search.doubt(f"A run was ended by the clock. {time_out.seen}\n{advice}")
        if len(marks) > 1:
            student.remark(f"The mark is the mean over {len(marks)} SVMs.")
        if absent := [part for part, failure in failures.items() if failure.is_absent]:
            student.remark(f"These earn in proportion to the other checks: {', '.join(absent)}.")

    def _judge_all(self, svms: list[Svm]) -> list[Findings]:
        self._firsts |= {svm: self._tuned(svm.bindings[0]) for svm in svms if svm.bindings}
        return [self._judge(svm) for svm in svms]

    def _judge(self, svm: Svm) -> Findings:
        verdicts = self._search.kernels.items()
        by_kernel = {kind: Finding() for (_, kind), _ in verdicts}
        by_kernel |= {kind: Finding(failure, 0) for (_, kind), failure in verdicts if failure}
        if not svm.bindings:
            crash = _shared({"margin": Finding(next(iter(svm.crashes.values())), 0)})
            return crash | ({"kernels": _mean(by_kernel.values())} if by_kernel else {})
        first = self._firsts[svm]
        self._require_no_guess(first)
        parts = Parts(first, is_first=True)
        if of_margin := parts.found["margin"].failure:
            self._require_own_failure(first, of_margin)
        found = defaultdict[str, list[Finding]](list, {p: [f] for p, f in parts.found.items()})
        wrong_kernel = None if first.is_right else by_kernel.get(first.kind, Finding()).failure
        if wrong_kernel:  # then its solver has no optimum to be compared with
            found = defaultdict(list, predictions=[Finding()], margin=[Finding(wrong_kernel, 0.5)])
        if failure := first.is_right and self._other_predictors(svm, first):
            found["predictions"] = [Finding(failure, 0)]
        if not found["margin"][0].failure:
            by_kernel.setdefault(first.kind, Finding())
            for binding in svm.bindings[1:]:
                kind = binding.recipe.kernel.kind
                # A descent is slow with a polynomial. With RBF it has shown that it uses a kernel.
                is_shown = kind == "poly" and kind in by_kernel and first.tolerance == APPROXIMATE
                is_shown = is_shown and svm.has_rbf and not by_kernel.get("rbf", Finding()).failure
                if not (is_shown or by_kernel.get(kind, Finding()).failure):
                    self._judge_kernel(binding, first, found, by_kernel)
        by_kernel |= {kind: Finding(failure, 0) for kind, failure in svm.crashes.items()}
        found["kernels"] = [f for kind, f in by_kernel.items() if f.failure or kind != "linear"]
        for part, failure in self._missing(svm, first):
            found[part] = [Finding(failure, 0)]
        self.student.remark(how_it_is_called(first.best.recipe))
        if notes := " ".join(dict.fromkeys([*_conventions(first), *parts.remarks])):
            self.student.remark(f"Conventions of {first.trainer}, at no cost: {notes}")
        present = {part: _mean(found[part]) for part in _POINTS if found[part]}
        if parts.kind_of_method == "other" and not wrong_kernel:
            is_svm = svm.trainer.option or is_named(str(svm.trainer), SVM)
            if len(self._search.svms) > 1 and not is_svm:
                reason = f"{svm.trainer} is no SVM, but it may be meant as another method."
                raise self._search.doubt(excusable(reason, [str(svm.trainer)]), first.best.recipe)
            nothing = _shared({"margin": replace(present["margin"], credit=0)})
            return nothing | {"predictions": Finding()} if first.binding.is_confirmed else nothing
        return _shared(present, _LEAST_FOR_DUAL if parts.kind_of_method == "dual" else 0)

    def _judge_kernel(
        self, binding: Binding, first: Tuner, found: dict[str, list[Finding]], by_kernel: Findings
    ) -> None:
        """Judge the solver with another kernel, in the convention that it showed with the first."""
        kind, settled = binding.recipe.kernel.kind, first.best.recipe
        same = replace(binding.recipe, layout=settled.layout, strength=settled.strength)
        tuner = _tuned_as(replace(binding, recipe=replace(same, guess=settled.guess)), kind, True)
        if tuner.best.recipe.is_guess and not tuner.has_optimal_direction:
            has_it = kind == "rbf" and "exp" in first.trainer.words
            if has_it or not tuner.best.recipe.kernel.is_guess:
                self._require_no_guess(tuner)
            return  # the code has no such kernel
        parts = Parts(tuner, is_first=False).found
        margin = parts.pop("margin")
        by_kernel[kind] = replace(margin, credit=float(not margin.failure))
        for part, finding in () if margin.failure else parts.items():
            if finding.failure and not any(earlier.failure for earlier in found[part]):
                found[part].append(finding)

    def _require_no_guess(self, tuner: Tuner) -> None:
        """Wait if a failure may come from the grader's call, and not from the code."""
        trainer, recipe = tuner.trainer, tuner.best.recipe
        # Variables that the grader sets may not reach the training, unless the direction shows it.
        may_miss = trainer.may_miss_data or recipe.reads_locals
        is_unsure = may_miss and not tuner.has_optimal_direction
        is_unsure = recipe.is_guess or (is_unsure and not descents.wrong_regulariser(tuner))
        is_unsure |= any(f.has_replaced_helper for f in trainer.reach) and not trainer.is_adapter
        is_unsure |= tuner.may_lack_setting
        answer = tuner.binding.answer
        has_only_w = answer.w is not None and len(answer.w) == 2 and answer.b is None
        if has_only_w and not (tuner.binding.has_own_predictor or trainer.is_adapter):
            is_unsure |= tuner.has_optimal_direction  # the grader may have overlooked its b
        if is_unsure and not tuner.is_right:
            reason = f"The grader had to guess how to call {trainer}, and did not get the optimum. "
            is_value = recipe.is_guess or tuner.may_lack_setting
            reason += _GUESSED_VALUE if is_value else _GUESSED_VARIABLES
            raise self._search.doubt(reason, recipe)

    def _require_own_failure(self, tuner: Tuner, failure: Failure) -> None:
        """Wait if a further problem may have failed because of a value that the code was given."""
        trainer, recipe = tuner.trainer, tuner.best.recipe
        if recipe.is_guess:
            reason = f"The grader had to guess how to call {trainer}, and a check failed."
            raise self._search.doubt(reason, recipe)
        if trainer.is_adapter and trainer.runs_script and failure.mistake == mistakes.C_IGNORED:
            reason = f"The C that {trainer} gives the script has no effect. If the script has a "
            raise self._search.doubt(f"{reason}fixed C or a hard margin, leave C unused.", recipe)

    def _tuned(self, binding: Binding) -> Tuner:
        """Tune a binding. If the code chooses the kernel itself, try each that it may have."""
        recipe, trainer, runner = binding.recipe, binding.recipe.trainer, binding.runner
        if recipe.kernel.kind != "own":
            return _tuned_as(binding, recipe.kernel.kind)
        kinds = ["rbf"] if "exp" in trainer.words else []
        kinds += ["poly"] if trainer.lines_with(_POLYNOMIAL) else []
        answer = runner.answer(recipe, runner.problems.curved[0])
        along = (answer.problem.points @ [np.cos(_ANGLES), np.sin(_ANGLES)]).T
        f = answer.predictions
        has_w = answer.w is not None and not kinds
        if f is None or has_w or any(overlap(scores, f > 0) < 0.05 for scores in along):
            # The boundary is straight, or it was not seen. A wide kernel can look straight too.
            kinds = ["linear", *(kinds if binding.is_dual or f is None else [])]
        tuners: list[Tuner] = []
        # alpha may be right for a linear kernel, beside a predictor that uses another.
        for kind in dict.fromkeys([*(kinds or ["rbf", "poly"]), *["linear"] * binding.is_dual]):
            tuners.append(_tuned_as(binding, kind))
            if tuners[-1].has_optimal_direction:
                return tuners[-1]
        if not (kinds or trainer.is_adapter):
            reason = f"{trainer} runs, but its kernel is not linear, RBF or polynomial."
            raise self._search.doubt(reason, recipe)
        return min(tuners, key=lambda tuner: min(tuner.best.direction.miss, FAR))

    def _other_predictors(self, svm: Svm, tuner: Tuner) -> Failure | None:
        """Compare the other predictors with the optimum. One may be meant for another model."""
        recipe, search = tuner.best.recipe, self._search
        mains = "".join(binding.recipe.lines for each in search.svms for binding in each.bindings)
        for function in svm.predictors:
            answer, agrees = self._predicted(svm, function)
            others = [s for s, t in self._firsts.items() if t.is_right and s is not svm]
            others = [s for s in others if function in s.predictors and not function.owner]
            if agrees or any(self._predicted(other, function)[1] for other in others):
                continue
            is_only_model = len(search.svms) == len(svm.bindings) == 1 and not search.kernels
            if is_named(function.name, COUNTS) and not function.predicts:
                # One that takes a w but no b may be for a second SVM, which has no b.
                names = [parameter.name for parameter in function.parameters]
                has_w, has_b = (any(is_named(n, part) for n in names) for part in (WEIGHTS, BIAS))
                is_only_model |= not search.kernels and (has_b or not has_w)
                has_other = svm.trainer.code.has_other_method
                if not (is_only_model and answer.is_finite):
                    continue
                if has_other and tuner.binding.has_own_predictor:
                    continue
                is_only_model = not has_other  # else it may count for that method
            if is_only_model or is_named(function.name, DECISION):
                seen = f"{function.title} does not give the model's classes."
                pattern = "" if function.name else "sign|where"
                lines = [line for line in function.last_lines if re.search(pattern, line.text)]
                return answer.failing(seen, mistakes.PARTS_DISAGREE.at(*lines))
            if f"{function.name}(" not in mains:
                reason = f"{function.title} disagrees with {svm.trainer}, or is for another model."
                raise search.doubt(reason, recipe)
        return None

    def _predicted(self, svm: Svm, function: Function) -> tuple[Answer, bool]:
        """Return a predictor's answer for one SVM, and whether that is the SVM's boundary."""
        tuner = self._firsts[svm]
        recipe = tuner.best.recipe.ending(svm.predictors[function])
        for known in tuner.best.answers:
            answer = tuner.runner.answer(recipe, known.problem)
            if not answer.is_finite or tuner.best.miss(answer) > 2 * APPROXIMATE:
                return answer, False
            if tuner.is_random:  # each further run would be a chance of bad luck
                break
        return answer, True

    def _missing(self, svm: Svm, first: Tuner) -> Iterator[tuple[str, Failure]]:
        """Yield the parts that are stubs or unused, or that the course requires and are missing."""
        for function in (f for f in self._search.stubs if not is_named(f.name, TRAINS)):
            part = "predictions" if function.predicts else "bias"
            yield "kernels" if "ernel" in function.name else part, unwritten(function)
        yield from (("kernels", failure) for failure in _ignored_width(svm, first))
        options, answer = self.student.options, first.binding.answer
        if (failure := _on_unusual_problems(first)) and options["require_unusual_problems"]:
            yield "bias", failure
        elif failure:
            self.student.remark(f"This costs no point. {failure.seen}\n{mistakes.NOT_ROBUST.cause}")
        has_b = answer.predictions is not None or answer.b is not None
        has_b &= first.best.fit.convention.bias != "none"
        if first.best.recipe.layout.has_ones:  # then the code itself must add such a column
            has_b &= any("ones" in function.mentions for function in svm.trainer.code.everything)
        for option, part, is_met, what in [
            ("require_bias", "bias", has_b, "a bias b"),
            ("require_soft_margin", "bias", not first.is_hard_margin, "a soft margin"),
            ("require_multipliers", "multipliers", first.is_dual, "the multipliers alpha"),
            ("require_rbf", "kernels", svm.has_rbf or first.kind == "rbf", "an RBF kernel"),
        ]:
            if options[option] and not is_met:
                yield part, plain(f"This assignment requires {what}, and the grader found none.")


def _tuned_as(binding: Binding, kind: str, is_settled: bool = False) -> Tuner:
    """Tune with one kernel. Code that takes no C may have a fixed one, or a hard margin."""
    plain = Convention(has_fixed_c=not binding.recipe.takes_c, kernel=kind)
    soft = Tuner(binding, plain, is_settled and binding.recipe.takes_c)
    # On data that a line separates, a long logistic descent also comes to the widest margin.
    is_other_loss = soft.stepped and not soft.trainer.has_margin
    # A hard margin that has not got far looks like a squared hinge.
    is_soft = soft.has_optimal_direction and not soft.best.direction.convention.is_squared
    is_soft |= soft.is_dual and any(answer.has_box for answer in soft.best.answers[:4])
    if binding.recipe.takes_c or is_soft or is_other_loss:
        return soft
    hard = Tuner(binding, replace(plain, factor=HARD))
    if soft.is_right and not hard.is_right:
        return soft
    return hard if hard.has_optimal_direction or not soft.best.answers else soft


def _ignored_width(svm: Svm, first: Tuner) -> Iterator[Failure]:
    """Yield a failure if a trainer makes its own RBF kernel, and never reads the width it takes."""
    trainer, home, problem = svm.trainer, svm.trainer.calls[0].home, first.runner.problems.curved[0]
    widths = [name for name, role in trainer.roles.items() if role is Role.WIDTH]
    if trainer.is_adapter or not (widths and all(map(trainer.ignores, widths))):
        return
    for recipe in (binding.recipe for binding in svm.bindings if not binding.recipe.is_guess):
        if "rbf" in (recipe.kernel.kind, first.kind) and recipe.kernel.text[:1] in ("", "'"):
            wide = recipe.lines.replace(f"{widths[0]}=", f"{widths[0]}=9 * ")
            runs = [first.runner.run(home, lines, problem) for lines in (recipe.lines, wide)]
            if runs[0].is_finite and len({str([run.predictions, run.alpha]) for run in runs}) == 1:
                seen = f"{trainer} is given {widths[0]}, but never uses it."
                yield plain(seen, mistakes.SETTING_IGNORED)


def _on_unusual_problems(tuner: Tuner) -> Failure | None:
    """Return the first unusual problem on which a right solver raises, hangs or gives NaN."""
    recipe = replace(tuner.best.recipe, effort=tuner.binding.recipe.effort)
    is_tried = tuner.is_right and not tuner.is_hard_margin
    for problem in tuner.runner.problems.unusual if is_tried else ():
        answer = tuner.runner.probe(recipe, problem)
        if answer.failure or answer.stopped_at or not answer.is_finite:
            what = answer.failure.seen if answer.failure else "It does not end, or is not finite."
            return answer.failing(f"there is no answer. {what}", mistakes.NOT_ROBUST)
    return None


def _conventions(tuner: Tuner) -> list[str]:
    """Return the ways in which a right solver differs from the textbook."""
    convention, recipe = tuner.best.fit.convention, tuner.best.recipe
    objective = f"||w||^2 / 2 + {convention.factor:.2g} * C * (sum of hinge losses)"
    is_scaled = recipe.takes_c and (recipe.strength, convention.factor) != ("C", 1)
    notes = {
        "The margin is hard." if tuner.is_hard_margin else "C is fixed.": not recipe.takes_c,
        f"Given {recipe.strength}, it minimises about {objective}.": is_scaled,
        "b is regularised, like one more weight.": convention.bias == "regularised",
        "The model has no b, so its boundary passes through the origin.": convention.bias == "none",
        "The hinge loss is squared.": convention.is_squared,
        "Each feature is scaled by its range.": convention.rescales,
        "The labels are 0 and 1.": "y > 0" in recipe.layout.labels,
    }
    return [text for text, holds in notes.items() if holds and tuner.is_right]


def _mean(findings: Iterable[Finding]) -> Finding:
    """Return the worst of some findings, with the mean of their credits."""
    ranked = sorted(findings, key=lambda f: (f.failure.is_absent if f.failure else 2, f.credit))
    return replace(ranked[0], credit=mean(finding.credit for finding in ranked))


def _shared(present: Findings, least: float = 0) -> Findings:
    """Give each absent part the share that the others earn. Lift all if that is below `least`."""
    share = sum(_POINTS[p] * present[p].credit for p in present) / sum(_POINTS[p] for p in present)
    lift, findings = max(least - share, 0) / (1 - share) if share < 1 else 0, {}
    for part in _POINTS:
        absent = plain(f"There is no such part to judge ({part}), so it follows the other checks.")
        absent.is_absent = True
        finding = present.get(part) or Finding(absent if share < 1 else None, share)
        findings[part] = replace(finding, credit=finding.credit + lift * (1 - finding.credit))
    return findings
