"""The functions and classes of a submission that may train an SVM."""

from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from .code import Code, Function, Parameter, is_named
from .roles import NEW, Role, role_of, roles_of

# The function that a student adds to say how their code is called.
ENTRY = "train_svm_for_grading"

_TRAINS = r".*(fit|train|solve|smo|svm|svc|pegasos|optimi[sz]|learn|descent|sgd|dual|primal).*|run"
_HELPS = (
    r".*(plot|visual|draw|show|print|evaluat|accura|score|loss|cost|objective|predict|classify"
    r"|decision|split|load|read|search|cross|valid|tune|scaler|normali[sz]|standardi[sz]|kkt"
    r"|save|dump|write|demo|compare|experiment|step$|gradients?$|^(test|main|check|build_qp)).*"
)
_OTHER_MODELS = r".*(multi|ov[aor]|one_?vs|perceptron|logistic|regress|svr|knn|bayes|tree|pca).*"
_DATA = {Role.POINTS, Role.GRAM}


@dataclass(frozen=True)
class Trainer:
    """The calls that train: one function, or a constructor and a call on its object."""

    code: Code
    calls: tuple[Function, ...]
    # Its constructor makes its own data. So it is not run, and its attributes are set instead.
    is_filled: bool = False

    def __str__(self) -> str:
        return self.calls[-1].title

    @property
    def home(self) -> int:
        return self.calls[0].home

    @property
    def is_class(self) -> bool:
        return bool(self.calls[0].owner)

    @cached_property
    def reach(self) -> list[Function]:
        return self.code.reach(self.calls)

    @cached_property
    def words(self) -> set[str]:
        return {word for function in self.reach for word in function.words}

    @cached_property
    def texts(self) -> list[str]:
        return list(dict.fromkeys(text for function in self.reach for text in function.texts))

    @cached_property
    def parameters(self) -> list[Parameter]:
        """What the calls take, apart from the model. Those that likely take the data are first."""
        first, *later = self.calls
        taken = [*(p for f in later for p in f.parameters[not f.owner :]), *first.parameters]
        return [part for p in taken for part in entries(p) or [p]]

    @cached_property
    def attributes(self) -> list[Parameter]:
        """The settings that the constructor fixes, and that can be changed on its object."""
        start = self.calls[0].statements if len(self.calls) > 1 else ()
        fixed = [Parameter(s.targets[0], "float") for s in start if not s.words and s.targets]
        settings = {Role.ITERATIONS, Role.PASSES, Role.RATE, Role.STRENGTH}
        free = settings - {role_of(parameter) for parameter in self.parameters}
        # A `t` or an `iteration` that is set there is a counter.
        return [
            a
            for a in fixed
            if role_of(a) in free and not is_named(a.name, r"t|iter(ation)?|epoch|n_iter")
        ]

    @cached_property
    def variables(self) -> list[Parameter]:
        """The global variables that its code reads, and that are settings or data."""
        found = {v.name: v for function in self.reach for v in function.variables}
        taken = {role_of(parameter) for parameter in self.parameters} - {Role.POINTS, Role.LABELS}
        return [v for v in found.values() if role_of(v) not in {Role.UNKNOWN, *taken}]

    @cached_property
    def keywords(self) -> list[Parameter]:
        """The keys that it seems to read from `**kwargs`."""
        named = {parameter.name for parameter in self.parameters}
        keys = [Parameter(text, None) for text in self.texts if text not in named]
        settings = [k for k in keys if role_of(k) is Role.WIDTH]
        if Role.KERNEL not in map(role_of, self.parameters):
            names = [k.name for k in keys if is_named(k.name, r"kernel(_(type|name))?|name|kind")]
            settings += [Parameter(name, None, text="linear") for name in names[:1]]
        return settings if any(call.takes_keywords for call in self.calls) else []

    @cached_property
    def roles(self) -> dict[str, Role]:
        everything = [*self.parameters, *self.keywords, *self.attributes, *self.variables]
        has_kernel = "exp" in self.words or Role.KERNEL in map(role_of, everything)
        return roles_of(everything, has_kernel=has_kernel)

    def name_of(self, role: Role) -> str | None:
        return next((name for name, own in self.roles.items() if own is role), None)

    def choices(self, name: str) -> list[str]:
        """Return the words with which its code compares a name."""
        pairs = dict.fromkeys(pair for function in self.reach for pair in function.choices)
        return [word for own, word in pairs if own == name]

    def ignores(self, parameter: Parameter, later: str) -> bool:
        """Whether a parameter is unused, or is only stored where no later line reads it."""
        start, name = self.calls[0], parameter.name
        is_stored = len(self.calls) > 1 and any(name in s.targets for s in start.statements)
        if parameter.mentions != 2 or not is_stored or parameter in self.calls[-1].parameters:
            return parameter.mentions == 0
        return not any(name in f.words for f in self.reach[1:] + self.code.called_in(later))

    @property
    def is_named_so(self) -> bool:
        return is_named(self.calls[-1].title, _TRAINS)

    def uses(self, other: "Trainer") -> bool:
        return other.calls[-1] in self.reach and self.calls[-1] not in other.reach


def entries(parameter: Parameter) -> tuple[Parameter, ...]:
    """Return the keys of a dictionary that holds the data or the settings of the training."""
    roles = set(map(role_of, parameter.keys))
    is_for_training = roles & {Role.LABELS, Role.STRENGTH, Role.ITERATIONS, Role.RATE}
    return parameter.keys if is_for_training else ()


def find_trainers(code: Code) -> list[list[Trainer]]:
    """Return the possible trainers in groups, the likeliest group first."""
    groups: dict[int, list[Trainer]] = {}
    for trainer in _all_trainers(code):
        if _DATA & set(trainer.roles.values()):
            groups.setdefault(_rank(trainer), []).append(trainer)
    return [groups[rank] for rank in sorted(groups)]


def _rank(trainer: Trainer) -> int:
    last = trainer.calls[-1]
    if last.name == ENTRY:
        return 0
    if is_named(last.title, _OTHER_MODELS):
        return 2
    return 1 if trainer.is_named_so else 3


def _all_trainers(code: Code) -> list[Trainer]:
    functions = [f for f in code.top_level if f.name == ENTRY or not is_named(f.name, _HELPS)]
    trainers = [Trainer(code, (function,)) for function in functions]
    for home in dict.fromkeys(function.home for function in code.functions if function.owner):
        methods = [function for function in code.functions if function.home == home]
        if is_named(methods[0].owner, _HELPS):
            continue
        start = code.constructor(methods[0])
        public = [m for m in methods if not m.name.startswith("_") and not is_named(m.name, _HELPS)]
        training = (
            [m for m in public if m.name in ("fit", "train")][:1]
            or [m for m in public if is_named(m.name, _TRAINS)]
            or [m for m in public if {Role.POINTS, Role.LABELS} <= set(map(role_of, m.parameters))]
            or [f for f in functions if is_named(f.name, _TRAINS) and _takes_an_object(f)]
        )
        trainers += [Trainer(code, (start, function)) for function in training]
        if (attributes := _own_data(start)) and (bare := [m for m in training if not m.parameters]):
            filled = replace(start, parameters=attributes, words=(), statements=(), variables=())
            trainers += [Trainer(code, (filled, method), is_filled=True) for method in bare]
        if not training or any(function in code.reach([start]) for function in training):
            trainers.append(Trainer(code, (start,)))
    return trainers


def _own_data(start: Function) -> tuple[Parameter, ...]:
    """Return the attributes that a constructor sets, if it has labels that it is not given."""
    names = dict.fromkeys(name for statement in start.statements for name in statement.targets)
    attributes = tuple(Parameter(name, None) for name in names if name and not is_named(name, NEW))
    given = {role_of(part) for p in start.parameters for part in (p, *p.keys)}
    is_own = Role.LABELS not in given and Role.LABELS in map(role_of, attributes)
    return attributes if is_own else ()


def _takes_an_object(function: Function) -> bool:
    return bool(function.parameters) and role_of(function.parameters[0]) is Role.UNKNOWN
