"""Rules for what goes wrong within one step: the move of the pair, the new b, the cached errors."""

from dataclasses import replace

import numpy as np

from graders.theory.solvers.run import Move, Run, floats, short_name, spoken
from graders.theory.solvers.step import (
    NEAR,
    Finding,
    Step,
    first,
    holds_errors,
    is_close,
    least_violation,
)
from svmgrade.checks import Mistake, Origin, ancestors, show

INTERVAL = "handout/smo.md#the-interval"
STEP = "handout/smo.md#the-pair-step"
NEW_BIAS = "handout/smo.md#the-new-bias"
EQUAL_POINTS = "handout/smo.md#duplicate-points"
CACHE = "handout/smo.md#the-error-cache"

_SMALL_MOVE = 1e-3
_CLEARLY = 1e-4

ETA_ZERO = Mistake(
    "eta-zero",
    "The two points are equal, so eta is 0, or by round-off a tiny number of either sign. Such a "
    "pair needs a case of its own, which does not divide by eta.",
    EQUAL_POINTS,
)
_BACKWARDS = Mistake(
    "step-backwards",
    "The step goes the wrong way, so a sign is wrong in it, in eta or in an error.",
    STEP,
)


def is_right_move(step: Step, after: np.ndarray) -> bool:
    """Whether the pair ends at its best place. Equal points only have to end no worse."""
    if not step.is_flat:
        return all(step.is_best(k, after[k]) for k in step.pair)
    loss, imbalance = step.dual(step.before) - step.dual(after), (after - step.before) @ step.p.y
    return step.is_inside(after) and loss < NEAR and abs(imbalance) < NEAR


def wrong_move(step: Step, after: np.ndarray, writes: list[Origin]) -> Finding:
    """Explain a move that is not right. `writes` are the values that alpha took, in order."""
    used = step.behind(writes)
    divisions = list(filter(step.divides_by_eta, used))
    if found := _wrong_bounds_call(step):
        return found
    if step.is_flat and not any(step.is_best(k, after[k]) for k in step.pair):
        return Finding(ETA_ZERO, first(divisions or writes))
    return (
        _wrong_partner(step, after, writes)
        or _wrong_ingredient(step, used)
        or _negated_eta(step, [origin.test for origin in used if origin.test], divisions)
        or _wrong_limits(step, after, used)
        or _wrong_length(step, after, writes)
    )


def no_move(step: Step, start: int) -> Finding | None:
    """Explain why the moments from `start` on do not move a pair that should move."""
    run = step.run
    end = min([time for time in run.rounds if time >= start] + [step.window.stop])
    made = run.made(start, end)
    tests = run.statements(start, "if", end=end)[::-1]
    tests = [test for test in tests if any(one.time >= start for one in floats(test.inputs))]
    divisions = list(filter(step.divides_by_eta, made))
    decision = first(tests or divisions)
    if found := _wrong_bounds_call(step):
        return found
    if step.is_flat:
        cause = "The two points are equal, so eta is 0, and your step does not move such a pair."
        return Finding(Mistake("equal-points-not-moved", cause, EQUAL_POINTS), decision)
    used = step.behind([*divisions, *(each for test in tests for each in test.inputs)])
    if found := _wrong_ingredient(step, used) or _negated_eta(step, tests, divisions):
        return found
    if np.abs(step.about_best - step.before).max() < _SMALL_MOVE:
        cause = f"Its best move is less than {_SMALL_MOVE:g}, and it is skipped."
        return Finding(Mistake("small-move-skipped", cause, STEP), decision)
    for origin in floats(tests[0].inputs) if tests and divisions else ():
        places = [(k, origin.number + start) for k in step.pair for start in (0, step.before[k])]
        if origin.inputs and origin.value and any(step.is_best(*place) for place in places):
            cause = f"`{origin.name}` still holds the right value, but a test then skips the move."
            if origin.number < 0:
                cause += " A move downwards is negative, and it is only its size that counts."
            return Finding(Mistake("step-lost", cause, STEP), decision)
    if divisions:
        cause = "The step comes out as 0, as one in the wrong direction does after clipping."
        return Finding(replace(_BACKWARDS, cause=cause), divisions[0], step)
    if tests and not run.reads_tol(tests[0]):  # that would be the stopping rule
        cause = "A test turns the pair down before its step is computed."
        return Finding(Mistake("pair-turned-down", cause, STEP), decision, step)
    return None


def known_error(step: Step, origin: Origin) -> Mistake | None:
    """Say what a wrong error is, if it is one of the usual mistakes."""
    p = step.p
    for b in (step.b, 0, -step.b):
        f, unlabelled = step.errors() + p.y + b, p.K @ step.before
        mistakes = {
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
        for (name, words), options in mistakes.items():
            if any(step.is_taken_from(origin, option) for option in options):
                return Mistake(name, f"Your {spoken(origin)} {words}.", STEP)
    return None


def _wrong_bounds_call(step: Step) -> Finding | None:
    """Find a call of pair_bounds whose arguments are not those of the pair."""
    p, moments = step.p, step.run.moments
    right = [[*step.before[pair], *p.y[pair], p.C] for pair in (step.pair, step.pair[::-1])]
    calls = [
        time
        for time in step.window
        if moments[time].kind == "call" and moments[time].line.source.function == "pair_bounds"
    ]
    for time in calls[-1:]:
        given = np.array([v for v in moments[time].values.values() if not isinstance(v, list)][-5:])
        if len(given) == 5 and not any(is_close(given, each).all() for each in right):
            cause = (
                f"pair_bounds is given {show(given)}, but the pair's multipliers, its labels "
                f"and C are {show(np.array(right[0]))}."
            )
            later = step.run.statements(time, end=step.window.stop + 1)
            callers = [one for one in later if "pair_bounds" in moments[one.time].line.reads]
            return Finding(Mistake("bounds-arguments", cause, INTERVAL), first(callers))
    return None


def _wrong_partner(step: Step, after: np.ndarray, writes: list[Origin]) -> Finding | None:
    """Explain a step in which one of the pair ends right, and the other does not follow it."""
    p, moves = step.p, after - step.before
    for right, wrong in (step.pair, step.pair[::-1]):
        if not step.is_best(right, after[right]):
            continue
        cause = f"alpha[{right}] is right, but alpha[{wrong}] does not make up for it."
        mirrored = step.before[wrong] + p.y[right] * p.y[wrong] * moves[right]
        if step.is_top(wrong, after[wrong]):
            cause += " It makes the whole step, although the other was clipped. Clip first."
        elif is_close(after[wrong], [mirrored, np.clip(mirrored, 0, p.C)]).any():
            cause += " It goes the wrong way. Its direction depends on both labels."
        # The first value that has the size of the wrong one, and is not simply the step.
        sizes = np.abs([after[wrong], moves[wrong], mirrored])
        own = [
            one
            for one in floats(step.behind(writes))
            if one.value and is_close(abs(one.number), sizes).any() and not one.is_copy
            if not is_close(one.number, [after[right], moves[right]]).any()
            if step.role(one) != "box" and not step.divides_by_eta(one)
        ]
        own += [one for one in writes if is_close(abs(np.array(one.value)[wrong]), sizes[0])]
        return Finding(Mistake("partner-does-not-follow", cause, STEP), first(own or writes))
    return None


def _wrong_ingredient(step: Step, used: list[Origin]) -> Finding | None:
    """Name the first wrong value among these, if it is meant to be eta or an error."""
    results = [one for one in used if step.divides_by_eta(one)] or used[-1:]
    behind = ancestors(results, lambda one: one in results or not step.is_right(one))
    wrong = [one for one in behind[::-1] if not step.role(one)]
    if not wrong or step.divides_by_eta(wrong[0]) or step.run.is_alpha(wrong[0]):
        return None
    made_of = step.ingredients(wrong[0])
    if made_of and made_of <= {"K", "eta"} and isinstance(eta := wrong[0].value, float):
        digits = 8 if abs(abs(eta) - step.curvature) < 0.01 * step.curvature else 4
        cause = (
            f"Your {spoken(wrong[0])} is {eta:.{digits}g}, but the pair's eta, its squared "
            f"distance in feature space, is {step.curvature:.{digits}g}."
        )
        return Finding(Mistake("wrong-eta", cause, STEP), wrong[0])
    if made_of - {"bias"} not in ({"K", "box"}, {"error"}, {"score"}, {"error", "score"}):
        return None
    # A sum that is built up in a loop is shown when it is complete.
    errors = [one for one in wrong if step.ingredients(one) <= made_of | {"bias"}]
    known = next(filter(None, (known_error(step, one) for one in errors)), None)
    value = "" if isinstance(errors[-1].value, list) else f", which is {errors[-1].value:.4g},"
    right = " and ".join(f"E_{k} = {step.errors()[k] + step.b:.4g}" for k in step.pair)
    cause = f"Your {spoken(errors[-1])}{value} does not fit the errors {right}."
    return Finding(known or Mistake("wrong-error", cause, STEP), errors[-1], step)


def _negated_eta(step: Step, tests: list[Origin], divisions: list[Origin]) -> Finding | None:
    for eta in (one for test in tests for one in floats(test.inputs)):
        if not divisions and is_close(eta.number, -step.curvature):
            cause = (
                f"`{eta.name}` is {eta.number:.4g}, which is minus eta. So your test on it takes "
                "two different points for equal ones."
            )
            return Finding(Mistake("eta-sign", cause, STEP), eta)
    return None


def _wrong_limits(step: Step, after: np.ndarray, used: list[Origin]) -> Finding | None:
    """Blame the clipping if the step stops at a false end, or if it was right before it."""
    values, moves = floats(used), after - step.before
    ends = [one for one in values if is_close(one.number, after[step.pair]).any()]
    for k, partner in (step.pair, step.pair[::-1]):
        is_inside = NEAR < after[k] < step.p.C - NEAR and moves[k] != 0
        if is_inside and step.is_end(partner, after[k]) and not step.is_end(k, after[k]):
            cause = f"alpha[{k}] is clipped to the interval of its partner, alpha[{partner}]."
            calls = [one for one in ends if one.line and "pair_bounds(" in one.line.text]
            return Finding(Mistake("bounds-of-partner", cause, INTERVAL), _at(first(calls or ends)))
    places = [(k, a + one.number) for one in values for k in step.pair for a in (0, step.before[k])]
    is_unclipped = all(step.is_top(k, after[k]) for k in step.pair)
    is_false_end = any(step.role(one) == "box" for one in ends) and not step.is_inside(after)
    if not (is_unclipped or is_false_end or any(step.is_top(*place) for place in places)):
        return None
    cause = "The move is not clipped to exactly the interval that keeps both in the box."
    if is_unclipped:
        cause = "The move is not clipped to the interval [L, H] that keeps both in the box."
    elif abs(moves @ step.p.y) > NEAR and step.is_inside(after):
        cause = "The two are not clipped together, so they do not move in step."
    sizes = [one for one in values if is_close(one.number, moves[step.pair]).any()]
    return Finding(Mistake("step-limits", cause, INTERVAL), first(ends or sizes or used[-1:]), step)


def _at(origin: Origin | None) -> Origin | None:
    """Return a value without its inputs, so that its own line is the one to blame."""
    return origin and replace(origin, inputs=[])


def _wrong_length(step: Step, after: np.ndarray, writes: list[Origin]) -> Finding:
    k, moves = step.pair[1], after - step.before
    if abs(moves @ step.p.y) > NEAR and not np.isin(after[moves != 0], (0, step.p.C)).any():
        cause = f"The two do not move in step: sum(alpha * y) changes by {moves @ step.p.y:.4g}."
        return Finding(Mistake("solver-loses-balance", cause, STEP), writes[-1], step)
    if moves @ (step.about_best - step.before) <= 0:
        return Finding(_BACKWARDS, writes[0], step)
    ratio = abs(moves[k]) * step.curvature / np.ptp(step.errors()[step.pair])
    cause = f"The step is {ratio:.3g} times as long as the way to the top of the parabola."
    if ratio > 1 and step.is_end(k, after[k]):
        cause = "The step runs past the top of the parabola, as far as the wall."
    return Finding(Mistake("step-length", cause, STEP), writes[0], step)


def wrong_new_bias(step: Step, after: np.ndarray, new_b: Origin, since: int) -> Finding | None:
    """Judge b after a right move that began at the moment `since`."""
    b, room = new_b.number, np.minimum(after, step.p.C - after)
    free = [k for k in step.pair if room[k] > _CLEARLY]
    if not free or any(0 < room[k] <= _CLEARLY for k in step.pair):
        return None
    errors = step.errors(after) + b
    # A b that levels all free points is a fair choice too.
    is_level = np.sum(room > _CLEARLY) > 2 and is_close(errors[room > _CLEARLY].sum(), 0)
    if abs(error := errors[free[0]]) <= _CLEARLY or is_level:
        return None

    def found(name: str, cause: str, wrong: Origin | None, within: Step | None = None) -> Finding:
        seen = (
            f"alpha[{free[0]}] is now free, so its error must be 0. With your b = {b + 0:.4g} it "
            f"is {error:.4g}."
        )
        return Finding(Mistake(name, f"{seen} {cause}", NEW_BIAS), wrong, within)

    made = step.run.made(since, step.window.stop)
    if new_b.time < since or (b == step.b and b):
        held = [one for one in floats(made) if is_close(one.number, b - error)][-1:]
        cause = f"The step leaves {spoken(new_b)} as it was."
        for origin in held:
            cause += f" The right value is in {spoken(origin)}, but is not passed on."
        taken = [one for one in made if step.run.is_alpha(one) and held and one.time > held[0].time]
        return found("pair-bias-kept", cause, _at(first([*taken, *held, new_b])))
    if step.b and is_close(error, step.b):
        used = step.behind([new_b])
        if without_b := [one for one in used if step.is_taken_from(one, step.errors())]:
            cause = "That is the old b: the errors that the new b is made from leave out b."
            return found("errors-without-bias", cause, without_b[0])
    if is_close(error, (step.errors() - step.errors(after))[free[0]]):
        fresh = step.errors(after) + step.b
        late = [one for one in step.behind([new_b]) if step.is_taken_from(one, fresh)]
        cause = "The step is counted twice: b is made from the errors after it, and not before it."
        for origin in [one for one in late[::-1] if not one.name.startswith("return")]:
            return found("pair-bias-formula", cause, _at(origin))
    if is_close(0, [*errors[step.pair], errors[step.pair].mean()]).any():
        cause = "b is taken, at least in part, from the point of the pair that is not free."
        tests = step.run.statements(since, "if", end=new_b.time + 1)[::-1]
        tests = [test for test in tests if any(one.value == step.p.C for one in test.inputs)]
        return found("pair-bias-choice", cause, first([*tests, new_b]))
    cause = "alpha is right, so the mistake is in how the new b is computed."
    return found("pair-bias-formula", cause, new_b, step)


def caches(run: Run) -> dict[str, np.ndarray]:
    """Return the variables that hold the errors, each with the factors that turn it into them.

    Such a variable starts as y or -y, or as a gradient of ones. So do some others, so it must also
    be updated with K, or else start as the labels and be compared with tol.
    """
    y, made = run.problem.y, run.made()
    updated = {
        short_name(origin.name)
        for origin in run.made(run.first_round + 1)
        if run.is_vector(origin.value) and any(each.value == [] for each in origin.inputs)
        if origin.value != y.tolist() or any(each.name == origin.name for each in origin.inputs)
    }
    tested = [run.moments[one.time].line.reads for one in run.statements(0) if run.reads_tol(one)]
    compared = {short_name(name) for names in tested for name in names}
    compared &= {short_name(origin.name) for origin in made}
    return {
        short_name(name): factor * sign
        for (_, name), history in run.histories.items()
        for factor, known in ((np.abs(y), updated | compared), (y, updated))
        for sign in (1, -1)
        if short_name(name) in known - {"y"} and np.array_equal(history[0] * factor * sign, -y)
    }


def stale_cache(run: Run, move: Move, factors: dict[str, np.ndarray]) -> Finding | None:
    """Compare the errors that the solver goes on with after a right move with fresh ones."""
    next_round = next((time for time in run.rounds if time >= move.end), run.end)
    next_move = min((later.start for later in run.moves[move.number :]), default=run.end)
    # The cache must be right when the next pair is chosen, or when the solver decides to stop.
    uses = [attempt.start for attempt in run.attempts if next_round < attempt.start <= next_move]
    if not uses and next_move == run.end and run.recording.is_complete:
        uses = [one.time for one in run.statements(next_round) if run.reads_tol(one)][-1:]
    if not factors or not uses or len(move.moved) != 2:
        return None
    held = {short_name(one.name): one for one in run.made(0, uses[0]) if run.is_vector(one.value)}
    read = [one.value for inputs in run.flow.read[next_round : next_move + 1] for one in inputs]
    for name in sorted(factors.keys() & held.keys()):
        cache, step = held[name], Step.at(run, move.moved, move.start, uses[0], move.after)
        if cache.value in read and not holds_errors(np.array(cache.value), step.p, move.after):
            return _wrong_cache(step, move, cache, factors[name])
    return None


def _wrong_cache(step: Step, move: Move, cache: Origin, factor: np.ndarray) -> Finding:
    name, mine = cache.name, np.array(cache.value) * factor
    afterwards = Step.at(step.run, step.pair, step.window.stop, step.window.stop)
    is_update = short_name(name) in (short_name(one.name) for one in cache.inputs)
    if not is_update and (known := known_error(afterwards, cache)):
        return Finding(known, cache, step)
    options = (afterwards.errors() + b for b in (0, afterwards.b, -afterwards.b))
    fresh = max(options, key=lambda errors: is_close(mine, errors).sum())
    agrees, k = is_close(mine, fresh), np.nan_to_num(np.abs(mine - fresh), nan=np.inf).argmax()
    cause = (
        f"The move is right, but after it `{name}` no longer matches the errors: {name}[{k}] is "
        f"{mine[k] * factor[k] + 0:.4g}, but computed afresh it is {fresh[k] * factor[k] + 0:.4g}."
    )
    wrong = cache
    if np.ptp(mine - step.errors()) < 1e-9:
        cause += " It has not changed."
        for wrong in [one for one in floats(cache.inputs) if one.value == 0 and one.inputs][:1]:
            cause += f" `{wrong.name}` is 0 although alpha moved."
    elif agrees.sum() > step.p.n / 2:
        cause += f" It is wrong only at the points {np.flatnonzero(~agrees).tolist()}."
    elif agrees.sum() >= 2:
        cause += f" It is right only at the points {np.flatnonzero(agrees).tolist()}."
    else:
        cause += _wrong_rows(step, move, mine - step.errors())
    return Finding(Mistake("stale-errors", cause, CACHE), wrong, step)


def _wrong_rows(step: Step, move: Move, change: np.ndarray) -> str:
    """Say with which factors the pair's two rows of K went into the update, if only they did."""
    p, pair = step.p, step.pair
    rows = np.column_stack([*p.K[pair], np.ones(p.n)])
    if not np.isfinite(change).all() or np.linalg.matrix_rank(rows) < 3:
        return ""
    factors = np.linalg.lstsq(rows, change)[0]
    if not np.allclose(rows @ factors, change):
        return ""
    ratios = np.round(factors[:2] / ((move.after - move.before) * p.y)[pair], 6) + 0
    if (ratios == -1).all():
        return " The update has the wrong sign."
    words = ""
    for k, ratio in zip(pair, ratios, strict=True):
        if ratio == -1:
            words += f" The row of K for point {k} goes into the update with the wrong sign"
            words += ", as it would without its label -1." if p.y[k] < 0 else "."
        elif ratio == 0:
            words += f" The row of K for point {k} is missing from the update."
        elif ratio != 1:
            words += f" The row of K for point {k} counts {ratio:.3g} times in the update."
    return words


def can_gain(step: Step, least: float) -> bool:
    """Whether the pair's KKT conditions are further apart than this, so that it should move."""
    return 2 * least_violation(step.p, step.before, step.pair) > least
