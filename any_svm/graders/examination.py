"""Examines a submission once, for all the checks, and works out each part's share of its points."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import mean

import numpy as np

from svmgrade.checks import Failure, Student

from . import mistakes
from .answers import DECISION, PREDICTS, overlap
from .binding import RUN_LIMIT, Binding
from .calls import TRAINS, WITH_ONES
from .code import Role, is_named
from .parts import Finding, Parts, failed
from .problems import problems_of
from .search import Search, Svm, how_it_is_called, plain, unwritten
from .tuning import APPROXIMATE, FAR, Tuner

# The weight of each part in the share that a missing part gets. These are the default points.
WEIGHTS = {"predictions": 20, "margin": 30, "bias": 20, "multipliers": 15, "kernels": 15}
_LEAST_FOR_SMO = 0.52
_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)
Findings = dict[str, Finding]


class Examination:
    """`findings` has the verdict on each part. Raises `Undecided` if that would be a guess."""

    def __init__(self, student: Student) -> None:
        self.student, self._problems = student, problems_of(student.bank)
        self._search = search = Search(student)
        self._runner, self._options = search.runner, student.options
        self._kernels = [verdict for own in search.kernels.values() for verdict in own]
        marks = [self._judge(svm) for svm in search.svms]
        # A trainer that was never written is an SVM that earns nothing.
        stubs = [unwritten(f) for f in search.unwritten if is_named(f.name, TRAINS)][:1]
        marks += [_nothing(failure) for failure in (*stubs, search.library) if failure]
        self.findings = {part: _mean([mark[part] for mark in marks]) for part in WEIGHTS}
        if self._runner.time_out and any(one.failure for one in self.findings.values()):
            raise search.doubt(f"A run was ended by the clock. {self._runner.time_out.seen}")
        if not any(finding.failure for finding in self.findings.values()):
            search.require_every_part()
        if len(marks) > 1:
            student.remark(f"The mark is the mean over {len(marks)} SVMs.")
        if search.unreached:
            names = ", ".join(function.title for function in search.unreached)
            student.remark(f"Not checked, because the adapter does not call it: {names}.")

    def _judge(self, svm: Svm) -> Findings:
        by_kernel = {
            v.kind: failed(v.failure) if v.failure else Finding() for v in self._kernels[::-1]
        }
        by_kernel |= {v.kind: failed(v.failure) for v in self._kernels if v.failure}
        if not svm.bindings:
            nothing = _nothing(next(iter(svm.crashes.values())))
            return nothing | ({"kernels": _mean([*by_kernel.values()])} if by_kernel else {})
        first = self._tuned(svm.bindings[0])
        parts = Parts(first, self._problems, is_first=True)
        found: dict[str, list[Finding]] = defaultdict(
            list, {p: [f] for p, f in parts.found.items()}
        )
        self._require_no_guess(first)
        if not first.is_right and (wrong := by_kernel.get(first.kind, Finding()).failure):
            # Its only kernel is wrong, so its solver has no optimum to be compared with.
            found = defaultdict(list, predictions=[Finding()], margin=[failed(wrong, 0.5)])
        if failure := first.is_right and self._disagreement(svm, first):
            found["predictions"] = [failed(failure)]
        for binding in svm.bindings[1:] if not found["margin"][0].failure else ():
            if not by_kernel.get(binding.recipe.kernel.kind, Finding()).failure:
                self._judge_kernel(binding, first, found, by_kernel)
        by_kernel |= {kind: failed(failure) for kind, failure in svm.crashes.items()}
        if first.kind != "linear" and not found["margin"][0].failure:
            by_kernel.setdefault(first.kind, Finding())
        found["kernels"] = [f for kind, f in by_kernel.items() if f.failure or kind != "linear"]
        for function in (f for f in self._search.unwritten if not is_named(f.name, TRAINS)):
            part = "predictions" if is_named(function.name, PREDICTS) else "bias"
            found["kernels" if "ernel" in function.name else part] = [failed(unwritten(function))]
        for part, failure in self._unmet_requirements(svm, first):
            found[part] = [failed(failure)]
        self._remark(first, parts.remarks)
        present = {part: _mean(found[part]) for part in WEIGHTS if found[part]}
        if not parts.is_svm:
            return _nothing(present["margin"].failure) | {"predictions": present["predictions"]}
        return _in_proportion(present, _LEAST_FOR_SMO * (svm.trainer.is_smo and first.is_dual))

    def _judge_kernel(
        self, binding: Binding, first: Tuner, found: dict[str, list[Finding]], by_kernel: Findings
    ) -> None:
        """Judge the solver with another kernel, in the convention that it has shown."""
        kind, settled = binding.recipe.kernel.kind, first.best.recipe
        same = replace(binding.recipe, layout=settled.layout, strength=settled.strength)
        binding = replace(binding, recipe=replace(same, guess=settled.guess))
        tuner = self._tuned_as(binding, kind, is_settled=True)
        if tuner.best.recipe.is_guess and not (tuner.is_right or tuner.has_optimal_direction):
            if kind == "rbf" and "exp" in first.trainer.words:
                self._require_no_guess(tuner)
            return  # the code has no such kernel
        parts = Parts(tuner, self._problems, is_first=False).found
        by_kernel[kind] = replace(parts["margin"], credit=float(not parts["margin"].failure))
        for part in ("predictions", "bias", "multipliers") if not parts["margin"].failure else ():
            if part in parts and parts[part].failure and not any(f.failure for f in found[part]):
                found[part].append(parts[part])

    def _require_no_guess(self, tuner: Tuner) -> None:
        """A call that holds a guess can only pass. A right direction shows that the data got in."""
        trainer, recipe = tuner.trainer, tuner.best.recipe
        if not tuner.is_right and (
            recipe.is_guess or (trainer.filled and not tuner.has_optimal_direction)
        ):
            reason = f"{trainer} does not give the optimum, but the grader's call holds a guess."
            raise self._search.doubt(reason, recipe)

    def _tuned(self, binding: Binding) -> Tuner:
        """Tune on the problems for its kernel. If the code chooses the kernel, find out which."""
        recipe, trainer = binding.recipe, binding.recipe.trainer
        if recipe.kernel.kind != "own":
            return self._tuned_as(binding, recipe.kernel.kind)
        kinds = ["rbf"] * bool(trainer.words & {"exp", "rbf_kernel"})
        kinds += ["poly"] * any(
            "poly" in f.source.lower() or "** d" in f.source for f in trainer.reach
        )
        answer = self._runner.answer(recipe, self._problems.curved[0])
        along = answer.problem.points @ [np.cos(_ANGLES), np.sin(_ANGLES)]
        sides = None if answer.predictions is None else answer.predictions > 0
        if sides is not None and all(overlap(column, sides) > 0.05 for column in along.T):
            is_known, kinds = bool(kinds), kinds or ["poly"]
        else:  # a wide kernel gives a boundary that is nearly straight
            may_hide_it = binding.is_dual or not binding.has_own_predictor
            is_known, kinds = True, ["linear", *kinds * may_hide_it]
        tuners: list[Tuner] = []
        for kind in kinds:
            tuners.append(self._tuned_as(binding, kind))
            if tuners[-1].is_right or tuners[-1].has_optimal_direction:
                return tuners[-1]
        if not (is_known or trainer.is_adapter):
            reason = f"{trainer} runs, but its kernel is not linear, RBF or polynomial."
            raise self._search.doubt(reason, recipe)
        return min(tuners, key=lambda tuner: min(tuner.direction_fit().miss, FAR))

    def _tuned_as(self, binding: Binding, kind: str, *, is_settled: bool = False) -> Tuner:
        """Code that takes no C may have a fixed one, or a hard margin."""
        runner, problems = self._runner, self._problems
        series = problems.overlapping if kind == "linear" else problems.curved
        if binding.recipe.takes_c:
            return Tuner(runner, binding, series, kind, is_settled=is_settled)
        soft = Tuner(runner, binding, series, kind)
        if soft.is_right or soft.has_optimal_direction:
            return soft
        hard = Tuner(runner, binding, problems.separable, kind, is_hard_margin=True)
        return (
            hard if hard.is_right or hard.has_optimal_direction or not soft.best.answers else soft
        )

    def _disagreement(self, svm: Svm, tuner: Tuner) -> Failure | None:
        """Compare the other predictors with the first. One may be meant for another model."""
        recipe, optimum = tuner.best.recipe, tuner.best.optima[0]
        mains = "".join(b.recipe.lines for each in self._search.svms for b in each.bindings)
        for function, line in svm.predictors.items():
            other = replace(recipe, prediction=(*recipe.prediction[:-1], line))
            answer = self._runner.answer(other, optimum.problem)
            if answer.is_finite and optimum.miss(answer) <= 2 * APPROXIMATE:
                continue
            is_alone = len(self._search.svms) == len(svm.bindings) == 1 and not self._kernels
            if is_alone or is_named(function.name, DECISION):
                seen = f"{function.title} does not give the model's classes."
                lines = filter(None, (statement.line for statement in function.statements[::-1]))
                return answer.failing(seen, mistakes.PARTS_DISAGREE.at(*lines))
            if f"{function.name}(" not in mains:
                reason = f"{function.title} disagrees with {svm.trainer}, or is for another model."
                raise self._search.doubt(reason, recipe)
        return None

    def _unmet_requirements(self, svm: Svm, first: Tuner) -> Iterator[tuple[str, Failure]]:
        if stumble := self._stumble(first):
            if self._options["require_unusual_problems"]:
                yield "bias", stumble
            else:
                self.student.remark(
                    f"This costs no point. {stumble.seen}\n{mistakes.NOT_ROBUST.cause}"
                )
        code, answer = svm.trainer.code, first.binding.answer
        adds_ones = any("ones" in f.mentions for f in (*code.functions, *code.scripts))
        has_none = first.best.fit.convention.bias == "none" or (
            answer.predictions is None and answer.b is None
        )
        has_none |= first.best.recipe.layout in WITH_ONES and not adds_ones
        has_rbf = first.kind == "rbf" or any(b.recipe.kernel.kind == "rbf" for b in svm.bindings)
        for option, part, is_met, what in [
            ("require_bias", "bias", not has_none, "a bias b"),
            ("require_soft_margin", "bias", not first.is_hard_margin, "a soft margin"),
            ("require_multipliers", "multipliers", first.is_dual, "the multipliers alpha"),
            ("require_rbf", "kernels", has_rbf, "an RBF kernel"),
        ]:
            if self._options[option] and not is_met:
                yield part, plain(f"This assignment requires {what}, and the grader found none.")

    def _stumble(self, tuner: Tuner) -> Failure | None:
        """Return the first unusual problem on which the code raises, hangs or gives NaN."""
        recipe = replace(tuner.best.recipe, effort=tuner.binding.recipe.effort)
        for problem in (
            self._problems.unusual if tuner.is_right and not tuner.is_hard_margin else ()
        ):
            answer = self._runner.answer(recipe, problem, 0, -RUN_LIMIT // 4)
            if answer.failure or answer.stopped_at or not answer.is_finite:
                what = (
                    answer.failure.seen if answer.failure else "It does not end, or is not finite."
                )
                return answer.failing(f"there is no answer. {what}", mistakes.NOT_ROBUST)
        return None

    def _remark(self, first: Tuner, more: list[str]) -> None:
        self.student.remark(how_it_is_called(first.best.recipe))
        if found := [*(_conventions(first) if first.is_right else ()), *dict.fromkeys(more)]:
            self.student.remark(f"Conventions of {first.trainer}, at no cost: {' '.join(found)}")


def _conventions(tuner: Tuner) -> Iterator[str]:
    """Yield what a right solver means by its parameters, where that is not the textbook's way."""
    convention, recipe = tuner.best.fit.convention, tuner.best.recipe
    if tuner.is_hard_margin:
        yield "The margin is hard."
    elif convention.has_fixed_c:
        yield "C is fixed."
    elif recipe.strength != "C" or convention.factor != 1:
        yield (
            f"With {tuner.trainer.name_of(Role.STRENGTH) or 'C'} = {recipe.strength}, it minimises "
            f"about ||w||^2 / 2 + {convention.factor:.2g} * C * (sum of hinge losses)."
        )
    notes = {
        "b is regularised, like one more weight.": convention.bias == "regularised",
        "The model has no b, so its boundary passes through the origin.": convention.bias == "none",
        "The hinge loss is squared.": convention.is_squared,
        "Each feature is scaled by its range.": convention.rescales,
        "The labels are 0 and 1.": "y > 0" in recipe.layout.labels,
        "b is subtracted.": (tuner.best.answers[0].b or 0) * tuner.best.optima[0].b < 0,
    }
    yield from (text for text, holds in notes.items() if holds)


def _nothing(failure: Failure | None) -> Findings:
    return dict.fromkeys(WEIGHTS, Finding(failure, 0))


def _mean(findings: list[Finding]) -> Finding:
    """Return the worst of some findings, with the mean of their credits."""
    worst = min(findings, key=lambda finding: finding.credit)
    return replace(worst, credit=mean(finding.credit for finding in findings))


def _in_proportion(present: Findings, least: float) -> Findings:
    """Give each missing part the share that the others earn. Lift all if that is below `least`."""
    share = float(
        np.average([f.credit for f in present.values()], weights=[WEIGHTS[p] for p in present])
    )
    missing = "Your SVM has no such part ({}), so this earns in proportion to the other parts."
    findings = {
        p: present.get(p) or Finding(plain(missing.format(p)) if share < 1 else None, share)
        for p in WEIGHTS
    }
    lift = max(least - share, 0) / (1 - share) if share < 1 else 0
    return {p: replace(f, credit=f.credit + lift * (1 - f.credit)) for p, f in findings.items()}
