"""Picks a few quick examples that the student's code fails, and a few that it passes."""

from collections.abc import Sequence
from dataclasses import dataclass

from svmgrade.checks import Unanswered
from svmgrade.grading.suspects.reruns import Case, Outcome, Reruns
from svmgrade.grading.trial import CheckRun

# These count the lines that are run, so a busy machine makes no difference to them.
LONGEST_CALL, LONGEST_HANG = 30_000, 1_000
_SPREAD = (3, 7, 11, 5, 13, 9, 1, 15)  # the first examples of a check are often trivial
_MOST_FAILING, _MOST_PASSING = 6, 4
_TIME_SHARE = 0.15


@dataclass
class Samples:
    """Outcomes without any edit, the quickest first."""

    failing: list[Outcome]
    passing: list[Outcome]


def take_samples(reruns: Reruns, checks: Sequence[CheckRun]) -> Samples:
    outcomes: dict[Case, Outcome] = {}
    enough = reruns.seconds_left * (1 - _TIME_SHARE)

    def run(case: Case) -> Outcome:
        most = LONGEST_HANG if isinstance(case.check.failure, Unanswered) else LONGEST_CALL
        return reruns.run(case, None, most, enough_work=LONGEST_CALL)

    for check in checks:
        if check.failure and not (outcomes and reruns.seconds_left < enough):
            first = run(Case(check))
            if not first.has_passed:
                outcomes[first.case] = first if first.case.example is None else run(first.case)
    for case in [Case(check, example) for example in _SPREAD for check in checks]:
        if outcomes and reruns.seconds_left > enough and (outcome := run(case)).case == case:
            outcomes[case] = outcome
    quickest = sorted(outcomes.values(), key=lambda outcome: outcome.work)
    failing = [one for one in quickest if not one.has_passed and one.case.check.failure]
    passing = [one for one in outcomes.values() if one.has_passed and one.work < 2 * LONGEST_HANG]
    return Samples(failing[:_MOST_FAILING], passing[:_MOST_PASSING])
