"""The mistakes that this course can name."""

from svmgrade.checks import Failure, Mistake

WRONG_BIAS = Mistake("wrong-bias", "b is wrong. Points with 0 < alpha < C must be on the margin.")
BIAS_LEFT_OUT = Mistake("bias-left-out", "b is always 0, or the predictions leave it out.")
OUTSIDE_BOX = Mistake(
    "outside-the-box",
    "Nothing keeps alpha between 0 and C. In a QP, look at G and h. In SMO, look at L and H.",
)
UNBALANCED = Mistake(
    "not-balanced",
    "A model with a free b needs sum(alpha * y) = 0. In a QP, that is the equality constraint. "
    "In SMO, the two multipliers of a step must move together.",
)
C_IGNORED = Mistake(
    "c-has-no-effect",
    "C, or lambda, has no effect. The value is not used, or the term for ||w||^2 is missing.",
)
UNEVEN_STRENGTH = Mistake("uneven-strength", "w must shrink on both sides of the margin test.")
AVERAGED_PULL = Mistake(
    "mean-over-violations",
    "Each point inside the margin must pull by the same amount. Divide their sum by the number of "
    "all the points, not by the number of those inside.",
)
WRONG_REGULARISER = Mistake(
    "wrong-regulariser",
    "The gradient of ||w||^2 / 2 is w, so a step must take a share of each weight away.",
)
NOT_OPTIMAL = Mistake(
    "alpha-not-optimal",
    "alpha meets its constraints, but it does not maximise the dual. The objective or a step is "
    "wrong, or the solver stops while the KKT conditions are still violated.",
)
WRONG_OBJECTIVE = Mistake(
    "not-the-svm-objective",
    "The code does not minimise ||w||^2 / 2 + C * (sum of hinge losses). Check each test of "
    "y * f(x) against 1, the steps for w and b, and when it stops. A perceptron, least squares and "
    "logistic regression are not SVMs.",
)
PREDICTS_OTHERWISE = Mistake(
    "predictions-ignore-alpha",
    "alpha is optimal, but the predictions are not the sign of sum(alpha_i y_i K(x_i, x)) + b. "
    "They must use the kernel and the scaling of the training. Only a linear kernel has a w.",
)
NOT_GAUSSIAN = Mistake(
    "not-a-gaussian",
    "An RBF kernel is exp(-gamma * d^2), where d is the distance between the two points. Check "
    "that d is squared exactly once, and the sign.",
)
SIGMA_MULTIPLIES = Mistake(
    "sigma-multiplies",
    "The exponent is multiplied by sigma^2, not divided. Python reads a / 2 * b as (a / 2) * b.",
)
SETTING_IGNORED = Mistake(
    "setting-has-no-effect",
    "A kernel must use the gamma, sigma or degree that it is given, and not a fixed number.",
)
WRONG_WITH_KERNEL = Mistake(
    "wrong-with-kernel",
    "With this kernel, the answer is not the optimum for any setting. Check its formula, and that "
    "training, b and predictions all use it. If they do, the solver stops before the optimum.",
)
NOT_ROBUST = Mistake(
    "unusual-problem",
    "With equal points, eta can be 0. With a small C, there may be no multiplier strictly between "
    "0 and C. A solver needs a way through both cases.",
)
READY_MADE = Mistake("ready-made-solver", "This calls a library's solver. Write your own.")
NOT_A_KERNEL = Mistake("not-a-kernel", "The formula is not that of the kernel in its name.")
PARTS_DISAGREE = Mistake("parts-disagree", "The parts of a model must all describe the same f(x).")
UNPREPARED_POINTS = Mistake(
    "new-points-not-scaled",
    "The training centres or scales its data. New points need the same shift and the same scale.",
)
UNCONVERTED_LABELS = Mistake(
    "labels-not-converted",
    "The hinge needs the labels -1 and +1, but some line uses the label 0 as it came.",
)
PART_OF_THE_DATA = Mistake(
    "part-of-the-data",
    "The code is right on 24 points with two features, but not on more. It may leave out rows or "
    "columns, or stop after a fixed number of steps.",
)
NOT_CONVERGED = Mistake(
    "not-converged",
    "It comes near the optimum, but not near enough. The steps may be too few, too small or too "
    "large at the end, or one term of a step is wrong.",
)
MEAN_OVER_SUPPORT = Mistake(
    "bias-mean-over-support-vectors",
    "Your b is the mean over all support vectors. Those with alpha = C are not on the margin.",
)
MEAN_OVER_ALL = Mistake(
    "bias-mean-over-all-points",
    "Your b is a mean over all points. Only those with 0 < alpha < C are on the margin. A QP "
    "solver never returns exactly 0 or C, so that test needs a tolerance.",
)
ANY_SUPPORT_VECTOR = Mistake(
    "bias-from-any-support-vector",
    "Your b comes from one support vector, even if it has alpha = C and so is off the margin.",
)
BIAS_SIGN = Mistake("bias-sign", "b has one sign in the training and the other in the predictions.")
EXTREME_POINTS = Mistake(
    "bias-from-extreme-points",
    "Your b is halfway between the extreme points of the classes. That suits a hard margin only.",
)
NEVER_ENDS = Mistake("never-ends", "The condition that should end this loop is never met.")
NOT_WRITTEN = Mistake("not-written", "Write it, or delete it if the assignment does not need it.")


def plain(seen: str, mistake: Mistake | None = None) -> Failure:
    """Return a failure that comes from no run, and so has no lines to try."""
    failure = Failure(seen, mistake)
    failure.call = ""
    return failure
