"""Examines a submission once, for all the checks: finds its SVM, tunes it and names its faults."""

from dataclasses import dataclass, field
from textwrap import indent
from typing import get_args

from svmgrade.checks import Failure, Student, Undecided, shared

from . import causes, remarks, side_checks
from .calling.binding import Binder, Binding
from .calling.runner import Runner
from .calling.trainers import Trainer
from .faults import Part, fault_of
from .search import find_svms, require_no_broken_svm, stated_svm
from .theory.problems import Problems
from .tuning import Tuner

problems_of = shared(lambda bank: Problems(bank.rng("problems")))

# A part that is wrong takes these with it, since they cannot be right without it.
_TAKES_ALONG: dict[Part, tuple[Part, ...]] = {"margin": ("bias", "multipliers", "kernels")}


@dataclass
class Verdict:
    """What is wrong with each part of one SVM, and what else its reader should know."""

    failures: dict[Part, Failure] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def add(self, part: Part, failure: Failure | None) -> None:
        if failure:
            for each in (part, *_TAKES_ALONG.get(part, ())):
                self.failures.setdefault(each, failure)


def examine(student: Student) -> Verdict:
    """Raises `Undecided` if the verdict would be a guess."""
    runner = Runner(student)
    try:
        verdict = _Examiner(student, runner).verdict()
    except Undecided as doubt:
        missing = tuple(sorted(set(runner.missing_modules)))
        raise Undecided(f"{doubt}\n{remarks.way_to_settle(missing)}", missing) from None
    for remark in verdict.remarks:
        student.remark(remark)
    return verdict


class _Examiner:
    def __init__(self, student: Student, runner: Runner) -> None:
        self._options, self._runner = student.options, runner
        self._problems: Problems = problems_of(student.bank)

    def verdict(self) -> Verdict:
        code, binder = self._runner.code, Binder(self._runner, self._problems.easy)
        train, predict = (str(self._options[key]).strip() for key in ("train", "predict"))
        found = stated_svm(code, binder, train, predict) if train else find_svms(code, binder)
        if found:
            verdict = _agreed({trainer: self._judge(each) for trainer, each in found.items()})
            if not verdict.failures:
                require_no_broken_svm(found, binder)
            return verdict
        trainer, banned = next(iter(binder.wrappers.items()))
        solver = banned.name.rpartition(".")[2]
        lines = [s.line for f in trainer.reach for s in f.statements if solver in s.words]
        failure = Failure(f"{trainer} calls {banned.name}.", causes.READY_MADE.at(*lines))
        failure.call = ""
        return Verdict(dict.fromkeys(get_args(Part), failure))

    def _judge(self, bindings: list[Binding]) -> Verdict:
        """Judge one SVM with each of its kernels. A call that holds a guess can only pass."""
        tuners = [self._tuned(binding) for binding in bindings]
        tuners = [tuner for tuner in tuners if tuner.is_right or not tuner.binding.recipe.is_guess]
        if not tuners:
            lines = indent(bindings[0].run.lines, "    ")
            raise Undecided(f"These lines do not give the optimum, but they hold a guess:\n{lines}")
        if tuners[0].is_rbf and not (tuners[0].is_right or tuners[0].has_optimal_direction):
            tuners.reverse()  # the linear kernel shows a fault of the solver more plainly
        verdict = Verdict(remarks=remarks.about(tuners))
        for tuner in tuners:
            fault, is_first = fault_of(tuner, self._problems.further), tuner is tuners[0]
            kernel = side_checks.wrong_kernel(self._runner, tuner, self._problems.easy)
            verdict.add("kernels", kernel)
            if fault is None:
                verdict.add("margin", side_checks.ignored_strength(self._runner, tuner))
                verdict.add("predictions", side_checks.disagreement(self._runner, tuner))
            elif fault.part == "margin" and not is_first:  # the solver itself has been judged
                verdict.add("kernels", fault.failure)
            else:
                verdict.add(fault.part, (tuner.is_rbf and kernel) or fault.failure)
                verdict.add("predictions", None if tuner.binding.is_confirmed else fault.failure)
        self._apply_requirements(verdict, tuners)
        return verdict

    def _tuned(self, binding: Binding) -> Tuner:
        """Tune on the problems for its kernel. If the code chooses the kernel, find out which."""
        recipe = binding.recipe
        if recipe.kernel.kind != "own":
            return self._tuned_as(binding, is_rbf=recipe.kernel.kind == "rbf")
        may_be_rbf = bool(recipe.trainer.words & {"exp", "rbf_kernel"})
        is_curved = binding.is_curved(self._runner, self._problems.curved[0])
        if is_curved and not may_be_rbf:
            raise Undecided(
                f"{recipe.trainer} runs, but the grader cannot tell whether it is right. "
                "Its kernel is neither linear nor RBF, and no parameter chooses another."
            )
        tuners = [self._tuned_as(binding, is_rbf=is_curved)]
        # A wide kernel gives a boundary that is nearly straight.
        may_hide_it = binding.is_dual or not binding.has_own_predictor
        if may_be_rbf and may_hide_it and not (is_curved or tuners[0].is_right):
            tuners.append(self._tuned_as(binding, is_rbf=True))
        return min(tuners, key=lambda tuner: (not tuner.is_right, tuner.direction_fit().miss))

    def _tuned_as(self, binding: Binding, *, is_rbf: bool) -> Tuner:
        """Code that takes no C may have a fixed one, or a hard margin."""
        runner, problems = self._runner, self._problems
        series = problems.curved if is_rbf else problems.overlapping
        soft = Tuner(runner, binding, series, is_rbf=is_rbf)
        if binding.recipe.takes_c or soft.is_right or soft.has_optimal_direction:
            return soft
        hard = Tuner(runner, binding, problems.separable, is_rbf=is_rbf, is_hard_margin=True)
        is_hard = hard.is_right or hard.has_optimal_direction or not soft.best.answers
        return hard if is_hard else soft

    def _apply_requirements(self, verdict: Verdict, tuners: list[Tuner]) -> None:
        first = tuners[0]
        if stumble := side_checks.stumble(self._runner, first, self._problems.unusual):
            if self._options["require_unusual_problems"]:
                verdict.add("bias", stumble)
            else:
                cause = causes.NOT_ROBUST.cause
                verdict.remarks.append(f"This costs no point. {stumble.seen}\n{cause}")
        has_rbf = any(tuner.is_rbf for tuner in tuners)
        requirements: list[tuple[str, Part, bool, str]] = [
            ("require_soft_margin", "bias", not first.is_hard_margin, "a soft margin"),
            ("require_multipliers", "multipliers", first.is_dual, "the multipliers alpha"),
            ("require_rbf", "kernels", has_rbf, "an RBF kernel"),
        ]
        for option, part, is_met, what in requirements:
            if self._options[option] and not is_met:
                failure = Failure(f"This assignment requires {what}, and the grader found none.")
                failure.call = ""
                verdict.add(part, failure)


def _agreed(verdicts: dict[Trainer, Verdict]) -> Verdict:
    """Several SVMs must all be right, or all be wrong. If not, a person must say which counts."""
    best, *others = sorted(verdicts, key=lambda trainer: len(verdicts[trainer].failures))
    is_right = not verdicts[best].failures
    for other in others:
        if is_right and (failure := next(iter(verdicts[other].failures.values()), None)):
            raise Undecided(
                f"There are several SVMs, and nothing shows which is meant. {best} is right, "
                f"but {other} is not:\n{indent(failure.seen, '    ')}"
            )
    if others:
        state = "right" if is_right else "not right either"
        verdicts[best].remarks.append(f"Also checked, and {state}: {', '.join(map(str, others))}.")
    return verdicts[best]
