"""What each parameter of a training or a predictor is for, by its name and by its use."""

from collections.abc import Sequence
from enum import Enum
from functools import cache

from .code import KERNELS, Parameter, is_named

SHORT_WIDTHS = ("s", "sig", "g")


class Role(Enum):
    """The kinds of argument, each with its usual names. The first that fits counts."""

    SWITCH_OFF = r".*(verbos|plot|visual|show|debug|print|normali|scal(e|ing)$|standardi|hard).*"
    SWITCH_ON = r"soft(_margin)?|(fit|use|add|with)_(intercept|bias)"
    FEATURE_COUNT = r"(n|num|nbr|number)_?(of_)?(feat|dim|input).*|dims?|input_(dim|size)"
    POINT_COUNT = (
        r"(n|num|number)_?(of_)?(samp.*|points|examples|rows)|samples?_(num|count)|n_?tr.*"
    )
    CLASS_COUNT = r"(n|num|number)_?(of_)?class(es)?"
    SOME_COUNT = r"n|m"
    GRAM = r"gram.*|kernel_mat.*|k_?(train|test|new|mat).*"
    KERNEL_SETTINGS = r"(kernel_|k_?)?(params|parameters|args|kwargs)"
    WIDTH = r"(.*_)?(gamma|sigma|theta|(band)?width|length_?scale).*|k(ernel)?_?(param|arg|par)"
    DEGREE = r"(.*_)?(degree|power|order)|[dp]"
    KERNEL = r".*kern[ea]l.*|k_?(tup|fun.*|type)|kern?"
    BATCH = r".*batch.*"
    PASSES = r".*(passes|patience).*"
    ITERATIONS = r".*((?<!cr)ite?r|epoch|steps|sweeps|rounds|updates).*|max_?it|t"
    RATE = r"(init.*_)?(lr|eta|learn.*|l_?rate|step_?(size|len.*)?|rate)_?(0|init)?"
    TOLERANCE = r"(.*_)?(tol.*|eps|epsilon|(obj|cost|loss|conv|stop).*(thresh|crit).*)"
    STRENGTH = r"c|c_.*|.*_c|cost|penalty.*|reg.*|.*lamb?d?a?\d?(_.*)?|l(mb|bd)d?a?\d?|l2.*|box.*"
    SEED = r".*seed|random_state"
    LABELS = (
        r"(y|t_)(train|test|true|in).*|(.*_|train|test)?y[s0]?(_.*)?|.*label.*|labs|lbls"
        r"|.*targets?|classes|[ly]t[re]"
    )
    POINTS = (
        r"(.*_)?(xs?|data|features?|feats|inputs?|samples?|points?|images)(_.*)?|x+s?\d?|instances?"
        r"|dt[re]|x(train|test|new|tr|te|data).*|data(set|mat).*|examples?|(train(ing)?|test)_?(set|x|mat.*)?"
    )
    START_BIAS = r"(init.*_)?(b|bias)_?(0|init)?"
    START_WEIGHTS = r"(init.*_)?(w|weights?)_?(0|init)?"
    START_ALPHA = r"(init.*_)?(alphas|lagranges|multipliers)"
    START_ERRORS = r"errors|error_cache"
    UNKNOWN = r".*"


SETTINGS = {Role.PASSES, Role.ITERATIONS, Role.RATE, Role.STRENGTH}


@cache
def role_of(parameter: Parameter) -> Role:
    word, usual = parameter.text or parameter.example.strip("'"), "lin|linear|rbf|gaussian|poly"
    if is_named(parameter.default or "", "|".join(KERNELS.values())):  # an object of such a class
        return Role.KERNEL
    if parameter.picks_kernel or is_named(word, f"({usual}|polynomial)(_?kernel)?"):
        return Role.KERNEL
    role = next(role for role in Role if is_named(parameter.name, role.value))
    is_open = role in (Role.UNKNOWN, Role.SOME_COUNT)
    is_open |= role is Role.ITERATIONS and parameter.alias == "y"  # t may be the targets
    if is_open and parameter.alias not in ("", parameter.name):
        role = role_of(Parameter(parameter.alias, None))
    if role is Role.SOME_COUNT and parameter.name in ("N", "m"):
        role = Role.POINT_COUNT
    is_switch = parameter.default == "bool" and role not in (Role.SWITCH_OFF, Role.SWITCH_ON)
    is_count = role in (Role.POINTS, Role.LABELS) and parameter.example.isdigit()
    is_text = parameter.default == "str" and role in SETTINGS
    return Role.UNKNOWN if is_switch or is_count or is_text else role


def roles_of(parameters: Sequence[Parameter], *, has_kernel: bool) -> dict[str, Role]:
    """Return the role of each parameter of a training call, settling names with two meanings."""
    roles = {parameter.name: role_of(parameter) for parameter in parameters}
    required = [p.name for p in parameters if p.default is None and p.example[:3] in ("", "np.")]

    def settle(role: Role, names: Sequence[str]) -> None:
        free = [name for name in names if roles.get(name) is Role.UNKNOWN]
        if free and role not in roles.values():
            roles[free[0]] = role

    if "t" in required and Role.LABELS not in roles.values():
        roles["t"] = Role.LABELS
    if "features" in roles and list(roles.values()).count(Role.POINTS) > 1:
        roles["features"] = Role.FEATURE_COUNT
    roles |= {n: role for n, role in [("B", Role.UNKNOWN), ("K", Role.GRAM)] if n in roles}
    roles |= {name: Role.UNKNOWN for name in required[:1] if name in ("D", "P")}
    if not has_kernel:  # then gamma is no width, and theta is w
        roles |= {name: Role.UNKNOWN for name, role in roles.items() if role is Role.WIDTH}
        settle(Role.START_WEIGHTS, ["theta"])
    data = [name for name in required if not is_named(name, "model|net")]
    settle(Role.POINTS, data if Role.GRAM not in roles.values() else [])
    if not {Role.POINTS, Role.GRAM} & {*roles.values()}:  # then a "kernel" may be its matrix
        roles |= {name: Role.GRAM for name in required if roles[name] is Role.KERNEL}
    settle(Role.LABELS, data)
    settle(Role.KERNEL, ["k"] if has_kernel else [])
    settle(Role.STRENGTH, ["alpha", "gamma", "l", "cap", "bound"])
    settle(Role.RATE, ["alpha", "gamma", "gamma_0", "gamma0"])
    settle(Role.WIDTH, SHORT_WIDTHS if has_kernel else [])
    # Of several names for the strength, one is set: C, or else the first that names no method
    # and no L1 term.
    strengths = [name for name, role in roles.items() if role is Role.STRENGTH]
    spare = sorted(strengths, key=lambda n: (n != "C", n.endswith(("tion", "zer", "l1"))))[1:]
    roles |= dict.fromkeys(spare, Role.UNKNOWN)
    if Role.KERNEL in roles.values():
        settle(Role.WIDTH, [name for name in roles if name in spare or "par" in name])
    return roles
