"""Names the wrong error, eta or limit that a step was computed from."""

import numpy as np

from graders.theory.solvers import INTERVAL, STEP
from graders.theory.solvers.measures import is_close
from graders.theory.solvers.origins import lines_of, spoken
from graders.theory.solvers.quantities import Quantities
from svmgrade.checks import Mistake, Origin


def wrong_value(q: Quantities, result: Origin) -> Mistake | None:
    """Name the first wrong value behind a result, if that is an error or eta."""
    chain = q.wrong_chain(result)
    if not chain or q.divides_by_eta(chain[0]) or q.holds_multipliers(chain[0]):
        return None
    made_of = q.ingredients(chain[0])
    if made_of and made_of <= {"K", "eta"} and isinstance(chain[0].value, float):
        return _wrong_eta(q, chain[0])
    if made_of - {"bias"} not in ({"K", "box"}, {"error"}, {"score"}, {"error", "score"}):
        return None
    # A sum that is built up in a loop is shown when it is complete.
    errors = [origin for origin in chain if q.ingredients(origin) <= made_of | {"bias"}]
    found = next(filter(None, (known_error(q, origin) for origin in errors)), None)
    value = "" if isinstance(errors[-1].value, list) else f", which is {errors[-1].value:.4g},"
    right = " and ".join(f"E_{k} = {q.errors[k] + q.state.b:.4g}" for k in q.pair)
    cause = f"Your {spoken(errors[-1])}{value} does not fit the errors {right}."
    return (found or Mistake("wrong-error", cause, STEP)).at(*lines_of(errors))


def known_error(q: Quantities, origin: Origin) -> Mistake | None:
    """Say what a wrong error is, if it is one of the usual slips."""
    p = q.state
    for b in (p.b, 0, -p.b):
        f, unlabelled = q.errors + p.y + b, p.K @ p.alpha
        slips = {
            ("sign-for-value", "uses the sign of f, where f itself is needed"): [
                np.sign(f) - p.y,
                np.sign(f - b) + b - p.y,
            ],
            ("error-label-count", "does not subtract the label from f exactly once"): [
                f + times * p.y for times in (0, 1, -2)
            ],
            ("expansion-without-labels", "comes from a sum for f that lacks the labels"): [
                unlabelled + b - label for label in (0, p.y)
            ],
            ("expansion-one-label", "comes from a sum in which all terms have one label"): [
                p.y * unlabelled + b - label for label in (0, p.y)
            ],
        }
        for (name, words), options in slips.items():
            if any(q.is_taken_from(origin, option) for option in options):
                return Mistake(name, f"Your {spoken(origin)} {words}.", STEP)
    return None


def wrong_bounds_call(q: Quantities) -> Mistake | None:
    """Find a call of pair_bounds whose arguments are not those of the pair."""
    p = q.state
    right = [[*p.alpha[pair], *p.y[pair], p.C] for pair in (q.pair, q.pair[::-1])]
    for given, caller in q.calls_of("pair_bounds"):
        if len(given) == 5 and not any(is_close(np.array(given), each).all() for each in right):
            cause = (
                f"pair_bounds is given {_listed(given)}, but the pair's multipliers, its labels "
                f"and C are {_listed(right[0])}."
            )
            return Mistake("bounds-arguments", cause, INTERVAL).at(caller)
    return None


def _wrong_eta(q: Quantities, eta: Origin) -> Mistake:
    is_near = abs(abs(eta.number) - q.state.eta) < 0.01 * q.state.eta
    mine, right = (f"{value:.{8 if is_near else 4}g}" for value in (eta.number, q.state.eta))
    cause = (
        f"Your {spoken(eta)} is {mine}, but the pair's eta, its squared distance in feature space, "
        f"is {right}."
    )
    if not is_near:
        return Mistake("wrong-eta", cause, STEP).at(*lines_of([eta]))
    matrices = [origin for origin in eta.inputs if origin.value == []]
    cause += " Something small is added to it, or to K."
    return Mistake("wrong-eta", cause, STEP).at(*lines_of([eta, *matrices]))


def _listed(numbers: list[float]) -> str:
    return f"({', '.join(f'{number + 0:.4g}' for number in numbers)})"
