"""The functions, classes and scripts of a submission that take data and may train."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, product

from svmgrade.checks import SourceLine

from .code import (
    NEW,
    OPTIMISERS,
    OTHER_METHOD,
    SHOWS,
    Code,
    Function,
    Parameter,
    is_named,
    word_of,
    words_in,
)
from .in_worker import ADAPTER, UNCONFIRMED
from .roles import SETTINGS, Role, role_of, roles_of

TRAINS = (
    r".*(fit|train|solve|smo|svm|svc|pegasos|optimi[sz]|learn|descent|sgd|dcd|dual|primal).*|run"
)
_HELPS = rf"{SHOWS}|.*(predict|classify|indicator|decision(?!_bound)|build_qp).*"
SOLVER = r"(.*_)?(optimi[sz]er|solver|method|algo(rithm)?)(_(name|type))?"
_SAME_OPTIMUM = r"((use|do)_)?(shuffle|stochastic|shrinking|nesterov|momentum|vectori[sz]ed?|cache)"
_OTHER_PROBLEM = rf"{OTHER_METHOD}|.*(hard|l1|lib).*"
_SCALES = r"standardi[sz]e|scale|normali[sz]e"
_NAMES_OF_C = r"c|c_.*|.*_c|cost|penalty.*|box.*|cap|bound"
_COUNTERS = r"t|iter(ation)?|epoch|n_iter"
_PICKS = r"rand(int|range|perm)|choices?|shuffle|permutation|integers|sample|.*batch.*"
_ALPHA_STEP = r"(?i)\b(\w*al(ph|f)|lam)\w*\[.+\] *[-+]?=(?!=| *0\.?0?$)"
_PAIR_STEP = r"(?m)^ +([\w.]+)\[([a-z]\w*)\] [-+]?= .*\n(.*\n)? +\1\[(?!\2\])[a-z]\w*\] [-+]?= "
# Two entries of one array get new values in one line, and are not only swapped.
_BOTH_AT_ONCE = r"(?m)^ +([\w.]+)\[\w+\], \1\[\w+\] = (?!\(?\1\[\w+\], \1\[\w+\]\)?$)"
_NO_DATA = r"len\(.*|.*\.shape(\[\d\])?|[\d.e/ -]+|\[\]|__.*|[\w.]*(linspace|range)\(.*"
_WIDENS = r"(?m)^(X\w*|x|features) = np\.(c_|hstack|column_stack|concatenate|append).*one"
_SPLITS = r"\w*(split|train|test|valid|fold|sample|scal|pca|feature)\w*"
_COUNTS = {Role.POINT_COUNT, Role.FEATURE_COUNT}
_DATA = {Role.POINTS, Role.LABELS}
# What to pass for C or lambda, so that the code solves for about C. The code may weigh the losses
# by it or the norm of w, and may take their sum or their mean.
STRENGTHS = ["C", "1 / (C * len(y))", "C * len(y)", "1 / C"]


class Trainer:
    """The calls that train: a function, a constructor and a method, or script code.

    If the first call makes its own data, it is skipped, and the variables in `filled` are set.
    """

    def __init__(self, code: Code, *calls: Function, filled: Sequence[Parameter] = ()) -> None:
        self.code, self.calls, self.filled, first = code, calls, filled, calls[0]
        self.option: dict[str, str] = {}  # an argument that selects another way to train
        self.is_script, self.is_adapter = not first.name, first.name.startswith(ADAPTER)
        self.is_stated = self.is_adapter and UNCONFIRMED not in first.source
        # All the code that it may run.
        scripts = _scripts_run_by(code, calls) if self.is_adapter else []
        self.reach = code.reach([*calls[bool(filled) - self.is_script :], *scripts])
        self.runs_script = not all(function.name for function in self.reach)
        self.words = {word for function in self.reach for word in function.words}
        self.words |= {"exp"} if "rbf_kernel" in self.words else set()  # that of scikit-learn
        self.numbers = list(dict.fromkeys(n for function in self.reach for n in function.numbers))
        self.has_margin = any(function.has_margin for function in self.reach)
        self.standardises = bool(self.words & {"std", "StandardScaler"})
        self.around = [*self.reach, *code.methods(first.owner)]
        self.has_bias = any(f.sets_bias and not is_named(f.name, SHOWS) for f in self.around)

        # What the calls take, apart from the model. Those that likely take the data are first.
        taken = [p for f in calls[1:] for p in f.parameters[not f.owner :]]
        taken += filled or first.parameters
        self.parameters = [part for p in taken for part in entries(p) or [p]]
        given = set(map(role_of, self.parameters))
        self.attributes = [] if filled else self._fixed_settings(given)
        self.sets_locals = len(calls) == 1 and bool(self.attributes)
        if len(calls) > 1 and not given & {Role.POINTS, Role.GRAM}:  # and so can the data
            self.attributes += [a for a in _assigned(first) if role_of(a) in _DATA]
        # Global variables are set if they hold data, or settings that no parameter takes.
        known = given - _DATA | {Role.UNKNOWN}
        found = {v.name: v for f in self.reach for v in f.variables if role_of(v) not in known}
        found = {n: v for n, v in found.items() if (v.default, role_of(v)) != ("dict", Role.KERNEL)}
        # A count of the student's own data does not suit ours.
        counts = {
            n: Parameter(n, None, alias=v.alias) for n, v in found.items() if role_of(v) in _COUNTS
        }
        self.variables = [] if self.is_adapter or self.is_script else [*(found | counts).values()]
        everything = [*self.parameters, *self.attributes, *self.variables]
        starts = {Role.START_WEIGHTS, Role.WIDTH}  # without a kernel, theta is w
        self.is_step = first.name in code.steps and len(calls) == 1 and Role.ITERATIONS not in given
        self.is_step &= any(p.name in first.returns and role_of(p) in starts for p in taken)
        everything += [Parameter("epochs", None)] * self.is_step
        self.has_kernel = "exp" in self.words or Role.KERNEL in map(role_of, everything)
        self.roles = roles_of(everything, has_kernel=self.has_kernel)
        # What may be passed for its C or lambda, the likeliest first.
        is_c = is_named(self.name_of(Role.STRENGTH) or "C", _NAMES_OF_C)
        self.strengths = sorted(STRENGTHS, key=lambda text: text.startswith("C") != is_c)

    def _fixed_settings(self, given: set[Role]) -> list[Parameter]:
        """Return the settings that no parameter takes, and that the grader can still change.

        Those of a constructor are changed on its object. A function that returns nothing runs
        through `locals_of`, which changes its own.
        """
        first = self.calls[0]
        if len(self.calls) > 1:
            later = {n for f in self.reach[1:] for n in f.targets if f"self.{n} = " in f.text}
            starts, wanted = {n for n in later if f"self.{n} = 0\n" in first.text}, SETTINGS
        elif self.is_script or self.is_adapter or first.owner or first.returns:
            return []
        else:
            starts, wanted = first.moved, SETTINGS | {Role.WIDTH}
        names = (n for n in first.constants if n not in starts and not is_named(n, _COUNTERS))
        return [p for n in names if role_of(p := Parameter(n, "float")) in wanted - given]

    def __str__(self) -> str:
        option = "".join(f" with {name}={text}" for name, text in self.option.items())
        return self.calls[-1].title + option

    def variants(self) -> Iterator["Trainer"]:
        """Yield it with each other solver, and each switch that must not move the optimum."""
        same = f"{_SAME_OPTIMUM}|{_SCALES}" if self.standardises else _SAME_OPTIMUM
        for p in self.parameters:
            texts = []
            if is_named(p.name, SOLVER):
                words = [w for f in self.reach for n, w in f.choices if n in (p.name, p.alias)]
                texts = [repr(w) for w in words if w != p.text and not is_named(w, _OTHER_PROBLEM)]
            elif p.default == "bool" and is_named(p.name, same):
                texts = [str(p.is_off or self.roles[p.name] is Role.SWITCH_OFF)]
            elif self.roles[p.name] is Role.WIDTH and self.lines_with(rf"{p.name} is (not )?None"):
                texts = ["None"]  # then the code works the width out itself
            elif p.name == "momentum" and p.is_off:
                texts = ["0.9"]
            for text in dict.fromkeys(texts):
                variant = Trainer(self.code, *self.calls, filled=self.filled)
                variant.option = {p.name: text}
                yield variant

    @cached_property
    def may_want_more_rows(self) -> bool:
        """Whether it is a linear descent that picks rows, or that sets its own number of epochs."""
        picks = any(is_named(word, _PICKS) for f in self.reach for word in f.mentions)
        is_descent = not (self.has_kernel or self.words & OPTIMISERS or self.alpha_steps)
        return is_descent and (picks or not self.name_of(Role.ITERATIONS))

    @cached_property
    def may_miss_data(self) -> bool:
        """Whether the variables that the grader sets may not reach the training as they are."""
        if not self.is_script:
            return bool(self.filled)
        script, given = self.calls[0], {parameter.name for parameter in self.filled[:2]}
        data = {parameter.name for names in script_data(script) for parameter in names}
        later = [s for s in script.statements if s.value not in script.in_loops]
        is_prepared = any(words_in(s.value) & given and data & {*s.targets} for s in later)
        is_prepared |= any(len(script.assigning(re.escape(name.lower()))) > 1 for name in given)
        return is_prepared or any(is_named(word, _SPLITS) for word in script.mentions)

    @cached_property
    def makes_column(self) -> bool:
        """Whether it expects flat labels: it makes them a column itself, and no caller does."""
        column = r"\b[yY]\w*(\.reshape\(\(?-1, 1|\[:, (None|np\.newaxis))"
        makers = {f for f in self.code.everything if re.search(column, f.text)}
        return bool(makers & {*self.reach}) and makers <= {*self.around} and not self.is_script

    @cached_property
    def rivals(self) -> list[str]:
        """The optional parameters whose names suggest the same setting as another does."""
        roles = [role for role in self.roles.values() if role in {*SETTINGS, Role.TOLERANCE}]
        return [
            p.name for p in self.parameters if p.default and roles.count(self.roles[p.name]) > 1
        ]

    @cached_property
    def stray_globals(self) -> list[str]:
        """The global data that it reads, although its own call passes it other training data."""
        passed = {role_of(p): p.alias for p in self.parameters[::-1] if p.alias}
        read = (v for v in self.variables if not is_named(v.name, NEW) and role_of(v) in _DATA)
        own = {name for f in self.reach if ast.Global in map(type, f.nodes) for name in f.targets}
        return [v.name for v in read if v.name not in {*own, passed.get(role_of(v), v.name)}]

    @cached_property
    def trains_several(self) -> bool:
        """Whether it is a method that trains other objects in a loop, as for many classes."""
        last = self.calls[-1]
        listed = (ast.walk(n) for n in last.nodes if isinstance(n, ast.ListComp | ast.DictComp))
        calls = (node for node in chain(last.in_loops, *listed) if isinstance(node, ast.Call))
        return bool(last.owner) and any(word_of(call.func) == last.name for call in calls)

    @cached_property
    def alpha_steps(self) -> int:
        """The number of its lines that change one multiplier."""
        return len(self.lines_with(_ALPHA_STEP))

    @cached_property
    def is_smo(self) -> bool:
        """Whether it changes two multipliers at a time."""
        has_pair = any(
            re.search(p, f.text) for f in self.reach for p in (_PAIR_STEP, _BOTH_AT_ONCE)
        )
        return self.alpha_steps > 1 or (has_pair and "C" in self.roles)

    @cached_property
    def adds_ones(self) -> bool:
        """Whether the training always adds a column of ones, whose weight is then its b."""
        texts = (f.text for f in self.reach if "ones" in f.mentions and not self.runs_script)
        return any(re.search(_WIDENS, text) for text in texts)

    @cached_property
    def takes_rate(self) -> bool:
        return any(own is Role.RATE and not self.ignores(name) for name, own in self.roles.items())

    @cached_property
    def has_rate_from_strength(self) -> bool:
        """Whether its rate is a part of the method, as 1 / (lambda t) is of Pegasos."""
        steps = [node for f in self.reach for node in f.nodes if isinstance(node, ast.BinOp)]
        words = {word for n in steps if isinstance(n.op, ast.Div) for word in words_in(n.right)}
        return not self.takes_rate and any(is_named(w, r".*lam.*|lmb.*|l|reg.*") for w in words)

    def name_of(self, role: Role) -> str | None:
        return next((name for name, own in self.roles.items() if own is role), None)

    def word_for_svm(self, parameter: Parameter) -> str | None:
        """Return the word that makes it an SVM, such as "hinge", if the parameter takes one."""
        names = parameter.name, parameter.alias
        words = [word for f in self.reach for name, word in f.choices if name in names]
        words += ["soft"] if parameter.text == "hard" and self.lines_with("soft['\"]") else []
        pattern = "hinge(_loss)?" if "loss" in parameter.name else "soft(_margin)?|l2|hinge"
        return next((word for word in words if is_named(word, pattern)), None)

    def needs(self, name: str) -> bool:
        """Whether a parameter is the training data, or is used with no test for None."""
        is_first = name == self.name_of(self.roles.get(name, Role.UNKNOWN))
        return is_first or not self.lines_with(r"(?i)(is|==|!=) (not )?None|if (self\.)?\w*val")

    def ignores(self, name: str) -> bool:
        """Whether a parameter is never read, or is only stored."""
        is_stored = f"self.{name} = {name}" in self.calls[0].text
        is_unread = {p.is_read for p in self.parameters if p.name == name} == {False}
        return is_unread or (is_stored and sum(f.mentions[name] for f in self.code.functions) == 2)

    def lines_with(self, pattern: str) -> list[SourceLine]:
        return [p for f in self.reach for p in f.places if p and re.search(pattern, p.text)]

    def uses(self, other: "Trainer") -> bool:
        return other.calls[-1] in self.reach and self.calls[-1] not in other.reach


def _scripts_run_by(code: Code, calls: Sequence[Function]) -> list[Function]:
    """Return the scripts whose variables an adapter sets or reads through `student`."""
    adapter = calls[0]
    if "student" not in adapter.words:
        return []
    names = set(adapter.words)
    if not any(function.solves for function in code.reach(calls)):
        names.update(adapter.texts)  # these hold the keywords of `student(X=X)`
    names -= code.names
    return [s for s in code.scripts if names.intersection(s.targets)]


def entries(parameter: Parameter) -> tuple[Parameter, ...]:
    """Return the keys of a dictionary that holds the data or the settings of the training."""
    return parameter.keys if set(map(role_of, parameter.keys)) & {Role.LABELS, *SETTINGS} else ()


def find_trainers(code: Code) -> list[Trainer]:
    """Return every function, class and script that takes data and may train."""
    helpers = [f for f in code.top_level if is_named(f.name, _HELPS) and not f.solves]
    functions = [f for f in code.top_level if f not in helpers or "\nreturn lambda" in f.text]
    trainers = [Trainer(code, function) for function in functions]
    # A function whose first parameter has no known meaning may take a model there.
    outside = [f for f in functions if f.parameters and role_of(f.parameters[0]) is Role.UNKNOWN]
    for owner, home in dict.fromkeys((f.owner, f.home) for f in code.functions if f.owner):
        methods = {function.name: function for function in code.functions if function.home == home}
        start = methods.get("__init__") or Function("__init__", owner, home)
        public = [m for name, m in methods.items() if name[0] != "_" and not is_named(name, _HELPS)]
        named = [m for m in public if is_named(m.name, TRAINS)]
        main = [m for m in named if m.name in ("fit", "train")][:1]
        with_data = [m for m in public if set(map(role_of, m.parameters)) >= _DATA]
        training = (
            main + [m for m in named if not main or (m.solves and m not in code.reach(main))]
            or [m for m in with_data if any(f.solves for f in code.reach([m]))]
            or [method for method in public if method.solves]
            or with_data
            or [function for function in outside if is_named(function.name, TRAINS)]
            or [m for m in methods.values() if m.name.startswith("main") and m.in_loops]
        )
        reached = code.reach(training)
        training += [m for m in public if m.trains_svm and m not in reached]
        trainers += [Trainer(code, start, function) for function in training]
        if not training or any(function in code.reach([start]) for function in training):
            trainers.append(Trainer(code, start))
        given = {role_of(part) for p in start.parameters for part in (p, *p.keys)}
        if Role.LABELS in {*map(role_of, made := _assigned(start))} - given:
            trainers += [Trainer(code, start, m, filled=made) for m in training if not m.parameters]
    for script in code.scripts:
        trainers += [Trainer(code, script, filled=data) for data in _script_inputs(code, script)]
    trainers = [trainer for trainer in trainers if not trainer.trains_several]
    return [t for t in trainers if {Role.POINTS, Role.GRAM} & set(t.roles.values())]


def _assigned(function: Function) -> list[Parameter]:
    """Return the variables and attributes that it sets, apart from those for test data."""
    return [Parameter(name, None) for name in function.targets if not is_named(name, NEW)]


def _script_inputs(code: Code, script: Function) -> Iterator[tuple[Parameter, ...]]:
    """Yield the variables of a script that may hold its data, each time with its settings."""
    # A script that trains may import its data from another.
    sources = map(script_data, [script, *code.scripts] if script.trains_svm else [script])
    points, labels = next(filter(all, sources), ([], []))
    data = {p.name for p in (*points, *labels)}
    # A count that is not worked out from the data must be given with it.
    apart = [s for s in script.statements if not words_in(s.value) & data]
    counts = {n for s in apart for n in s.targets if role_of(Parameter(n, None)) in _COUNTS}
    fixed, wanted = {"C", *script.constants, *counts}, {Role.WIDTH, *_COUNTS, *SETTINGS}
    fixed -= {s.targets[0] for s in apart if s.value in script.in_loops and not words_in(s.value)}
    if any(re.search(r"\) \*\* [dp]\b|, [dp]\)", f.text) for f in code.kernels("poly")):
        wanted.add(Role.DEGREE)
    if re.search(r"(?m)^\s*C = (None|.*inf.*|\d{7,}\S*|\S+e\+\d+)$", script.text):
        fixed -= {"C"}  # the script is handed in with a hard margin
    found = [p for p in _assigned(script)[::-1] if p.name in fixed and role_of(p) in wanted]
    settings = {role_of(p): p for p in found}
    yield from ((*pair, *settings.values()) for pair in product(points[:2], labels[:1]))


def script_data(script: Function) -> tuple[list[Parameter], list[Parameter]]:
    """Return the variables that hold points, and those that hold labels, the likeliest first."""
    roles, derived = dict[str, Role](), set(script.results)
    for statement in (s for s in script.statements if s.value not in script.in_loops):
        words, text = words_in(statement.value), ast.unparse(statement.value)
        is_product = len({roles.get(word) for word in words} - {None}) > len(statement.targets)
        if words & derived or is_product:
            derived.update(name for name in statement.targets if name not in roles)
        for name in () if re.fullmatch(_NO_DATA, text) else set(statement.targets) - derived:
            role = Role.LABELS if name in ("t", "T") else role_of(Parameter(name, None))
            roles |= {name: role} if role in _DATA else {}
    names = sorted(roles, key=lambda n: ("train" not in n.lower(), -script.mentions[n], n))
    names.sort(key=lambda name: is_named(name, f"{NEW}|(.*_)?(support|sv)(_.*)?"))
    points = [Parameter(name, None) for name in names if roles[name] is Role.POINTS]
    return points, [Parameter(n, None, alias="y") for n in names if roles[n] is Role.LABELS]
