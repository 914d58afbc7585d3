"""Finds a solver's array of errors, and the first step after which it is wrong."""

import itertools

import numpy as np

from graders.theory.solvers import CACHE
from graders.theory.solvers.measures import errors_of, holds_errors, is_close
from graders.theory.solvers.multipliers import Move
from graders.theory.solvers.origins import last_writers, lines_of, numbers
from graders.theory.solvers.quantities import Quantities
from graders.theory.solvers.run import Run
from graders.theory.solvers.wrong_value import known_error
from svmgrade.checks import Mistake, Origin, ancestors


def cache_names(run: Run) -> dict[str, np.ndarray]:
    """Return the variables that hold the errors, each with the factors that turn it into them.

    Such a variable starts as y or -y, or as a gradient of ones. So do some others, so it must also
    be updated with K, or else start as the labels and be compared with tol.
    """
    y, made = run.problem.y, run.made_between(0, len(run.moments))
    from_k = [o for o in made if o.time > run.first_round and any(i.value == [] for i in o.inputs)]
    updated = {
        _short(origin.name)
        for origin in from_k
        if run.is_vector(origin.value)
        if origin.value != y.tolist() or any(each.name == origin.name for each in origin.inputs)
    } - {"y"}
    tested = [run.moments[time].line.reads for time in run.statements(0) if run.reads_tol(time)]
    compared = {_short(name) for names in tested for name in names} - {"y"}
    compared &= {_short(origin.name) for origin in made}
    found = {}
    for (_, name), history in run.histories.items():
        for factor, known in ((np.abs(y), updated | compared), (y, updated)):
            for sign in (1, -1):
                if _short(name) in known and np.array_equal(history[0] * factor * sign, -y):
                    found[_short(name)] = factor * sign
    return found


def stale_cache(run: Run, move: Move, caches: dict[str, np.ndarray]) -> Mistake | None:
    """Compare the errors that the solver goes on with after this step with fresh ones."""
    if not caches or (time := _next_use(run, move)) is None:
        return None
    held = {_short(o.name): o for o in run.made_between(0, time) if run.is_vector(o.value)}
    end = min((later.start for later in run.moves[move.number :]), default=len(run.moments))
    used = [o.value for reads in run.flow.read[_next_round(run, move) : end + 1] for o in reads]
    for name in sorted(caches.keys() & held.keys()):
        values = held[name].value
        if values in used and not holds_errors(np.array(values), run.problem, move.after):
            return _explain(run, move, time, held[name], caches[name])
    return None


def _next_round(run: Run, move: Move) -> int:
    rounds = (t for t in range(move.end, len(run.moments)) if run.moments[t].kind == "round")
    return next(rounds, len(run.moments))


def _next_use(run: Run, move: Move) -> int | None:
    """Return the moment at which the solver has chosen its next pair, or has decided to stop."""
    next_round = _next_round(run, move)
    later = [attempt.start for attempt in run.attempts if attempt.start > next_round]
    following = run.moves[move.number :]
    if later:
        return later[0] if not following or later[0] <= following[0].start else None
    if following or not run.recording.is_complete:
        return None
    return max((t for t in range(next_round, len(run.moments)) if run.reads_tol(t)), default=None)


def _explain(run: Run, move: Move, time: int, cache: Origin, factor: np.ndarray) -> Mistake:
    p, name = run.problem, cache.name
    since = run.beginning_of(move)
    writes = [o for o in run.made_between(since, time) if _short(o.name) == _short(name)]
    used = [o for o in ancestors(writes, lambda o: o.time >= since) if o.time >= since]
    steps = [o for o in numbers(used) if any(o in write.inputs for write in writes)]
    suspects = _first_wrong_write(run, move, used) or last_writers(writes)
    q = Quantities.at(run, (0, 1), time, time)
    is_update = any(_short(o.name) == _short(name) for write in writes for o in write.inputs)
    if writes and not is_update and (known := known_error(q, cache)):
        return known.at(*lines_of(suspects))

    mine, old = np.array(cache.value) * factor, errors_of(p, move.before)
    fresh = max(
        (q.errors + b for b in (0, q.state.b, -q.state.b)), key=lambda e: is_close(mine, e).sum()
    )
    agrees = is_close(mine, fresh)
    k = int(np.nan_to_num(np.abs(mine - fresh), nan=np.inf).argmax())
    cause = (
        f"The move is right, but after it `{name}` no longer matches the errors: {name}[{k}] is "
        f"{mine[k] * factor[k] + 0:.4g}, but computed afresh it is {fresh[k] * factor[k] + 0:.4g}."
    )
    if np.ptp(mine - old) < 1e-9:
        zeros = [o for o in steps if o.value == 0 and o.line and " - " in o.line.text][:1]
        cause += "".join(
            [
                " It has not changed",
                *(f": `{o.name}` is 0 although alpha moved" for o in zeros),
                ".",
            ]
        )
        if len(writes) > 1 and not zeros and writes[0].value != writes[-1].value:
            cause += " Its two updates cancel, as they do if both use the same row of K."
        suspects = [*zeros, *(writes or [cache])]
    elif agrees.sum() > p.n / 2:
        cause += f" It is wrong only at the points {np.flatnonzero(~agrees).tolist()}."
    elif agrees.sum() >= 2:
        cause += f" It is right only at the points {np.flatnonzero(agrees).tolist()}."
    elif len(move.moved) == 2:
        cause += _wrong_rows(run, move, mine - old)
        right = np.abs([1, *(move.after - move.before), *move.before, *move.after, q.state.b])
        wrong = [o for o in steps if not is_close(abs(o.number), right).any()]
        suspects = [*(o for o in wrong if o.time < writes[0].time), *suspects, *steps]
    return Mistake("stale-errors", cause, CACHE).at(*lines_of(suspects))


def _first_wrong_write(run: Run, move: Move, used: list[Origin]) -> list[Origin]:
    """If the update was right at first, return the writes that spoilt it afterwards."""
    vectors = [o for o in used[::-1] if run.is_vector(o.value)]
    right = [holds_errors(np.array(o.value, dtype=float), run.problem, move.after) for o in vectors]
    if True not in right:
        return []
    later = vectors[len(right) - right[::-1].index(True) :]
    return [origin for origin in later if not origin.is_copy]


def _wrong_rows(run: Run, move: Move, change: np.ndarray) -> str:
    """Say with which factors the pair's two rows of K went into the update, if only they did."""
    p, pair = run.problem, move.moved
    rows = np.column_stack([*p.K[pair], np.ones(p.n)])
    if not np.isfinite(change).all() or np.linalg.matrix_rank(rows) < 3:
        return ""
    factors = np.linalg.lstsq(rows, change)[0]
    if not np.allclose(rows @ factors, change):
        return ""
    moves = (move.after - move.before)[pair]
    if np.allclose(factors[:2], -moves * p.y[pair]):
        return " The update has the wrong sign."
    words = ""
    for k, ratio in zip(pair, np.round(factors[:2] / (moves * p.y[pair]), 6) + 0, strict=True):
        if ratio == -1:
            words += f" The row of K for point {k} goes into the update with the wrong sign"
            words += ", as it would without its label -1." if p.y[k] < 0 else "."
        elif ratio == 0:
            words += f" The row of K for point {k} is missing from the update."
        elif ratio != 1:
            words += f" The row of K for point {k} counts {ratio:.3g} times in the update."
    return words


def _short(name: str) -> str:
    """Drop the owner, since `self.errors` and `solver.errors` are one array."""
    return name.rpartition(".")[2]


def recomputes_errors(run: Run) -> bool:
    """Whether the errors after each step are made without the errors from before it."""
    steps = list(itertools.pairwise(run.moves))
    return len(steps) >= 2 and all(_is_fresh(run, move, following) for move, following in steps)


def _is_fresh(run: Run, move: Move, following: Move) -> bool:
    def errors_among(origins: list[Origin], alpha: np.ndarray) -> list[Origin]:
        vectors = [origin for origin in origins if run.is_vector(origin.value) and origin.line]
        return [o for o in vectors if holds_errors(np.array(o.value), run.problem, alpha)]

    new = errors_among(run.made_between(move.start, following.start), move.after)
    sources = ancestors(new, lambda origin: origin.time >= move.start and not run.is_alpha(origin))
    return bool(new) and not errors_among(sources, move.before)
