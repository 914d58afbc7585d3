"""Tells from names and lines what each trainer and each function is meant as."""

import ast
import re

from .code import (
    BIAS,
    KERNELS,
    OTHER_METHOD,
    SHOWS,
    WEIGHTS,
    Code,
    Function,
    Parameter,
    Statement,
    is_named,
    words_in,
)
from .endings import MAKES, PREDICT
from .roles import Role, role_of
from .trainers import TRAINS, Trainer

SVM = r".*(svm|svc|smo|pegasos|dual|primal|margin).*"
_SAYS_TRAINING = r".*(fit|train|solve|learn|optimi[sz]).*|init"
_OTHER_KERNEL = r"(?=.*kernel).*(hist|chi|cos|quad|cub|cauchy|expon).*"
_PLAIN_DATA = (
    r"x.*|k|(.*_|train)?(x|points?|features|feature_matrix|inputs)",
    r"y.*|(.*_|train)?(y|labels?|targets?)",
)
_NO_SVM = rf"{OTHER_METHOD}|.*(numeric.*grad|grad.*check|check.*grad).*"
_COUNTS_HITS = r".*(accuracy|correct).*|acc"
LIBRARY = {"SVC", "LinearSVC", "NuSVC", "SGDClassifier", "svm_train", "SVM_create"}


def is_svm(trainer: Trainer) -> bool:
    """Whether its name or its code says that it is meant as an SVM."""
    last = trainer.calls[-1]
    if trainer.is_script:
        return last.trains_svm or works_out(last, f"{WEIGHTS}|{BIAS}")
    if is_named(last.owner or last.name, _NO_SVM) or last.name.endswith("_test"):
        return False
    is_called_so = is_named(last.title, SVM) and is_named(last.title, TRAINS)
    is_called_so &= not is_named(last.name, MAKES.format("w|weights?|param.*"))
    required = [p.name for p in last.parameters if not p.default]
    takes_model = any(is_named(name, "w|weights|alphas") for name in required)
    takes_model |= {"alpha", "b"} <= {*required} or "_from_" in last.name
    moves_w = any(is_named(name, WEIGHTS) for f in trainer.reach for name in f.moved)
    solves, has_loop = any(f.solves for f in trainer.reach), any(f.in_loops for f in trainer.reach)
    is_called_so &= not takes_model or moves_w or solves
    # A name like `svm_output` is not enough. It must also say that it trains, or be able to.
    can_train = solves or has_loop or any("linalg" in f.mentions for f in trainer.reach)
    is_called_so &= can_train or last.is_unwritten or is_named(last.name, _SAYS_TRAINING)
    is_descent = last.has_margin and last.iterates and is_named(last.name, TRAINS)
    finds_margin = trainer.has_margin and (solves or trainer.is_step)
    return is_called_so or is_descent or finds_margin or (trainer.is_smo and has_loop)


def is_experiment(trainer: Trainer, trainers: list[Trainer]) -> bool:
    """Whether it only runs another trainer, and adds nothing to the model."""
    if trainer.is_script:
        return not trainer.calls[0].trains_svm
    inner = [other for other in trainers if trainer.uses(other) and is_svm(other)]
    takes_c = [bool(each.name_of(Role.STRENGTH)) for each in (trainer, *inner)]
    last = trainer.calls[-1]
    is_own = any(
        f.solves or uses_alpha(f) or works_out(f, f"{WEIGHTS}|{BIAS}") for f in trainer.calls
    )
    # An object is a model if a method for new points reads what the training has stored.
    users = [m for m in trainer.code.methods(last.owner) if m not in trainer.reach and m.returns]
    users = [m for m in users if len(m.parameters) == 1 and not is_named(m.name, SHOWS)]
    is_own |= any(f"self.{name}" in m.text for m in users for name in last.targets)
    is_own |= bool(
        last.returns and re.search(rf"(?m)^(return lambda|def {last.returns[0]}\()", last.text)
    )
    is_own |= any(is_named(m.name, PREDICT) for m in trainer.code.methods(last.owner))
    is_trainer = is_named(str(trainer), TRAINS) and not is_named(str(trainer), SHOWS)
    is_trainer &= bool(last.owner or last.returns) and not last.assigning(_COUNTS_HITS)
    is_outer = (any(takes_c) and not takes_c[0]) or not is_trainer
    return bool(inner) and is_outer and not is_own


def is_part(code: Code, function: Function, *, has_every_b: bool) -> bool:
    """Whether it is a trainer, a predictor, a bias or a kernel of an SVM, written or not."""
    name, source = function.name, function.source
    if name.startswith("_") or is_named(name, rf".*(plot|draw|support).*|{_NO_SVM}"):
        return False
    # A training loop that reads its own data file may be that of an SVM.
    is_untried = is_named(name, TRAINS) and any("file" in p.name for p in function.parameters)
    if function.solves and (is_untried or any(f.has_margin for f in code.reach([function]))):
        return True
    if LIBRARY & {*function.words} or is_named(function.owner, OTHER_METHOD):
        return False
    if is_named(name, SHOWS) or re.search(r"(?s)^(?!.*ernel).*(sigmoid|softmax)", source):
        return False
    is_kernel = "ernel" in name and any(function in code.kernels(k) for k in KERNELS)
    is_kernel |= is_named(name, _OTHER_KERNEL) and len(function.parameters) > 1
    is_called_so = function.predicts or is_named(name, MAKES.format("b|bias|intercept"))
    if not function.is_unwritten:
        is_trainer = is_named(name, TRAINS) and uses_alpha(function)
        # In spite of its name, it may count errors, or choose among many classes.
        counts = function.assigning(_COUNTS_HITS) and not uses_alpha(function)
        computes = works_out(function, ".*") or ast.BinOp in map(type, function.nodes)
        is_called_so &= computes and not (counts or re.search(r"argmax|index\(max", source))
        return is_kernel or is_called_so or is_trainer or (makes_b(function) and not has_every_b)
    is_abstract = any(other.name == name and not other.is_unwritten for other in code.functions)
    is_abstract &= function.is_base or not is_named(function.owner, SVM)
    is_meant = is_named(function.title, SVM) or not has_every_b
    is_meant |= any(parameter.name == "C" for parameter in function.parameters)
    is_trainer = is_named(name, TRAINS) and is_meant
    return (is_kernel or is_called_so or is_trainer) and not is_abstract


def builds_on(function: Function, results: set[str]) -> bool:
    """Whether code works something out from points, and from what these variables hold."""
    if function.name:
        results = {p.name for p in function.parameters if {p.name, p.alias} & results}
        if not function.returns or is_named(function.name, f"{SHOWS}|.*(support|margin|gap).*"):
            return False
    sums = (words_in(statement.value) for statement in function.statements if statement.computes)
    others = (word for words in sums if words & results for word in words - results)
    return any(role_of(Parameter(word, None)) is Role.POINTS for word in others)


def makes_b(function: Function) -> bool:
    """Whether it works a b out from alpha."""
    return works_out(function, BIAS) and uses_alpha(function)


def predicts_in_loop(script: Function) -> bool:
    """Whether script code that does not train has a loop that sums over alpha to predict."""
    sums = (s for s in script.changes if script.in_loops & {*ast.walk(s.value)})
    has_predictions = any(is_named(name, ".*pred.*") for name in script.targets)
    return has_predictions and not script.trains_svm and any(map(_has_alpha, sums))


def repeats(function: Function, steps: set[str]) -> bool:
    """Whether it changes a model, and only by calling one of these steps."""
    changes = [s for s in function.changes if s in function.assigning(f"{WEIGHTS}|{BIAS}")]
    return bool(changes) and all(steps & words_in(s.value) for s in changes)


def works_out(function: Function, names: str) -> bool:
    return any(statement.computes for statement in function.assigning(names))


def uses_alpha(function: Function) -> bool:
    return any(_has_alpha(statement) for statement in function.statements if statement.computes)


def _has_alpha(statement: Statement) -> bool:
    names = r".*(alpha|lagr|multiplier|lamb?das).*"
    return any(is_named(word, names) for word in words_in(statement.value))


def is_clearly_given_data(trainer: Trainer) -> bool:
    """Whether a wrong answer on easy data is its own, once it has run with points and labels."""
    roles = set(map(role_of, trainer.parameters))
    # One that is given a w may only work out a gradient.
    is_solver = trainer.calls[-1].solves and is_svm(trainer) and Role.START_WEIGHTS not in roles
    is_found = Role.LABELS in roles and is_solver and not (trainer.filled or trainer.is_adapter)
    return is_found or has_plain_names(trainer)


def has_plain_names(trainer: Trainer) -> bool:
    """Whether the names of the trainer and its data leave no room for doubt about the call."""
    names = [name for parameter in trainer.parameters for name in (parameter.name, parameter.alias)]
    has_data = all(any(is_named(name, pattern) for name in names) for pattern in _PLAIN_DATA)
    trains = is_named(str(trainer), TRAINS) or trainer.is_smo
    is_plain = has_data and trains and not trainer.filled
    return trainer.is_stated if trainer.is_adapter else is_plain
