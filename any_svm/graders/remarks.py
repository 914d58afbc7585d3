"""Tells the reader how the code was called, which conventions it follows, and what is unchecked."""

from textwrap import indent

from .calling.roles import Role
from .calling.trainers import ENTRY
from .calling.values import find_alpha, find_bias, find_weights
from .theory.conventions import describe_width
from .tuning import Tuner

_DATA = """\
import numpy as np
X = np.array([[2.0, 1.0], [1.0, 3.0], [-1.0, -2.0], [-2.0, 0.0]])
y, C, points = np.array([1.0, 1.0, -1.0, -1.0]), 1.0, X"""
_SETTLE = f"""\
To settle it, add a function like this to the submission, and grade it again:
    def {ENTRY}(X, y, C):  # X has a row for each point, and y holds -1 and +1
        model = ...  # train your SVM here
        return lambda points: ...  # the predicted class of each row
An instructor can instead set `train` and `predict` under [options] in assignment.toml."""
_BIASES = {
    "regularised": "b is regularised, like one more weight.",
    "none": "The model has no b, so its boundary passes through the origin.",
}


def about(tuners: list[Tuner]) -> list[str]:
    """Return the remarks on one SVM, which was tuned with each of its kernels."""
    remarks = [_how_it_was_called(tuners)]
    if found := dict.fromkeys(text for t in tuners if t.is_right for text in _conventions(t)):
        remarks.append(f"Its conventions cost no point. {' '.join(found)}")
    if unchecked := _unchecked(tuners):
        remarks.append(f"Not checked: {'; '.join(unchecked)}.")
    return remarks


def way_to_settle(missing_modules: tuple[str, ...]) -> str:
    missing = ", ".join(missing_modules)
    return f"Install {missing}, and grade it again." if missing else _SETTLE


def _how_it_was_called(tuners: list[Tuner]) -> str:
    lines = "\n".join([_DATA, *(tuner.best.recipe.lines for tuner in tuners)])
    values, problem = tuners[0].binding.run.values, tuners[0].binding.run.problem
    alpha = find_alpha(values, problem) if tuners[0].is_dual else None
    parts = {"alpha": alpha and alpha[0], "w": find_weights(values), "b": find_bias(values)}
    read = ", ".join(f"{name} from {value.path}" for name, value in parts.items() if value)
    return (
        f"{tuners[0].trainer} was called like this, on problems of {problem.n} points. "
        f"To see it run, put these lines at the end of its file:\n{indent(lines, '    ')}"
        + (f"\nThe grader read {read}." if read else "")
    )


def _conventions(tuner: Tuner) -> list[str]:
    """Return what a right solver means by its parameters, where that is not the textbook's way."""
    convention, recipe = tuner.best.fit.convention, tuner.best.recipe
    name = tuner.trainer.name_of(Role.STRENGTH) or "C"
    found = []
    if tuner.is_hard_margin:
        found.append("The margin is hard.")
    elif convention.has_fixed_c:
        if recipe.layout.points == "{0}":
            found.append(f"C is fixed, at about {convention.factor:.2g}.")
    elif recipe.strength != "C" or convention.factor != 1:
        found.append(
            f"With {name} = {recipe.strength}, it minimises about "
            f"||w||^2 / 2 + {convention.factor:.2g} * C * (sum of hinge losses)."
        )
    if convention.gamma and (recipe.width or recipe.layout.points == "{0}"):
        found.append(describe_width(convention.gamma, recipe.width))
    if convention.bias != "free":
        found.append(_BIASES[convention.bias])
    if convention.is_squared:
        found.append("The hinge loss is squared.")
    if "y > 0" in recipe.layout.labels:
        found.append("The labels are 0 and 1.")
    answer, b = tuner.best.answers[0], tuner.best.optima[0].b
    if answer.b is not None and answer.b * b < 0:
        found.append("b is subtracted.")
    return found


def _unchecked(tuners: list[Tuner]) -> list[str]:
    answer, found = tuners[0].binding.answer, []
    if not any(tuner.is_dual for tuner in tuners):
        found.append("the multipliers alpha, which the code does not expose")
    if answer.predictions is None and answer.b is None:
        found.append("b, which the code does not return")
    if answer.predictions is None or tuners[0].binding.alternatives:
        found.append("a function that predicts, since none was found")
    if not any(tuner.is_rbf for tuner in tuners):
        found.append("an RBF kernel, since none can be chosen")
    if tuners[0].is_hard_margin:
        found.append("classes that overlap, since there is no C")
    return found
