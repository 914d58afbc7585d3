"""What a name in the student's code stands for."""

from collections.abc import Sequence
from enum import Enum

from .code import Parameter, is_named

_POINTS = r"x+s?\d?|x(train|test|new).*|(.*_)?(xs?|data|features?|inputs?|samples?|points?)(_.*)?"
_POINTS += r"|data(set|mat).*|examples?|instances?|(train|training|test)_?(set|x|mat.*)?"
_LABELS = r"ys?|y(train|test|true).*|(train|test)y|(.*_)?y(_.*)?|.*labels?.*|.*targets?|classes"
NEW = r".*(test|new|query|pred|prime|unseen).*"
ALPHA = r"(.*_)?(al(ph|f)as?|a|lagr.*|multipliers?|lambd?a?s?|dual.*|mus?|betas?)(_.*)?"
WEIGHTS = r"(.*_)?(w|weights?|coefs?|theta)(_(opt|star|hat|best|final|new|cur.*|vec.*))?"
BIAS = (
    r"(.*_)?(b|bias|intercept|offset|w_?0|theta_?0|rho)(_(opt|star|hat|best|final|new|cur.*|term))?"
)
SOLVER = r"(.*_)?(optimi[sz]er|solver|method|algo(rithm)?)(_(name|type))?"
SIGMA = r"(.*_)?(sigma|theta|(band)?width|length_?scale).*"


class Role(Enum):
    """The kinds of argument, each with its usual names. The first that fits counts."""

    SWITCH_OFF = r".*(verbos|plot|visual|show|debug|print|normali|scal(e|ing)$|standardi|hard).*"
    SWITCH_ON = r"soft(_margin)?|(fit|use|add|with)_(intercept|bias)"
    FEATURE_COUNT = r"(n|num|nbr|number)_?(of_)?(feat|dim|input).*|dims?|input_(dim|size)"
    POINT_COUNT = r"(n|num|number)_?(of_)?(samples|points|examples|rows)|samples?_(num|count)"
    SOME_COUNT = r"n|m"
    GRAM = r"gram.*|kernel_mat.*|k_(train|test|new|mat).*"
    KERNEL_SETTINGS = r"(kernel_|k_?)?(params|parameters|args|kwargs)"
    WIDTH = rf"(.*_)?gamma.*|{SIGMA}|kernel_param"
    DEGREE = r"(.*_)?(degree|power|order)|[dp]"
    KERNEL = r".*kern[ea]l.*|k_?(tup|fun.*|type)|kern"
    BATCH = r".*batch.*"
    PASSES = r".*(passes|patience).*"
    ITERATIONS = r".*(iter|epoch|steps|sweeps|rounds|updates).*|max_?it|t"
    RATE = r"(init.*_)?(lr|eta|learn.*|l_?rate|step_?(size)?|rate)_?(0|init)?"
    TOLERANCE = r"(.*_)?(tol.*|eps|epsilon)"
    STRENGTH = r"c|c_.*|.*_c|cost|penalty.*|reg.*|.*lamb?d?a?\d?(_.*)?|lmbd?a?\d?|l2.*|box.*"
    SEED = r".*seed|random_state"
    LABELS = _LABELS
    POINTS = _POINTS
    START_BIAS = r"b|b_?(0|init)|bias"
    START_WEIGHTS = r"(init.*_)?(w|weights?)_?(0|init)?"
    START_ALPHA = r"alphas|lagranges|multipliers"
    START_ERRORS = r"errors|error_cache"
    UNKNOWN = r".*"


_NUMBERS = {Role.WIDTH, Role.PASSES, Role.ITERATIONS, Role.RATE, Role.TOLERANCE, Role.STRENGTH}


def role_of(parameter: Parameter) -> Role:
    if is_named(parameter.text, r"linear|rbf|gaussian|poly(nomial)?"):
        return Role.KERNEL
    role = next(role for role in Role if is_named(parameter.name, role.value))
    if parameter.default == "bool" and role not in (Role.SWITCH_OFF, Role.SWITCH_ON):
        return Role.UNKNOWN
    if parameter.default == "str" and role in _NUMBERS - {Role.WIDTH}:
        return Role.UNKNOWN
    return role


def roles_of(parameters: Sequence[Parameter], *, has_kernel: bool) -> dict[str, Role]:
    """Return the role of each parameter of a training call, settling names with two meanings."""
    roles = {parameter.name: role_of(parameter) for parameter in parameters}
    required = [parameter.name for parameter in parameters if parameter.default is None]

    def settle(role: Role, names: Sequence[str]) -> None:
        free = [name for name in names if roles.get(name) is Role.UNKNOWN]
        if free and role not in roles.values():
            roles[free[0]] = role

    if "t" in required and Role.LABELS not in roles.values():
        roles["t"] = Role.LABELS
    if "B" in roles:
        roles["B"] = Role.UNKNOWN
    if "K" in roles:
        roles["K"] = Role.GRAM
    if not has_kernel:  # then gamma is no width, and theta is w
        roles |= {name: Role.UNKNOWN for name, role in roles.items() if role is Role.WIDTH}
        settle(Role.START_WEIGHTS, ["theta"])
    if Role.GRAM not in roles.values():
        settle(Role.POINTS, required)
    settle(Role.LABELS, required)
    settle(Role.KERNEL, ["k"] if has_kernel else [])
    settle(Role.STRENGTH, ["alpha", "gamma", "l"])
    settle(Role.RATE, ["alpha", "gamma"])
    # Of several names for the strength, one is set: C, or else the first.
    strengths = [name for name, role in roles.items() if role is Role.STRENGTH]
    spare = sorted(strengths, key=lambda name: name != "C")[1:]
    return roles | dict.fromkeys(spare, Role.UNKNOWN)
