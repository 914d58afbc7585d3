"""Results made by hand, with every part that a report can show."""

from svmgrade.results import CheckResult, Figure, Layer, Location, Result, TaskResult

SEED = 918273645


def check(title, status="failed", worth=2, **parts):
    labels = {"seen": "", "cause": "Likely cause: ", "reading": "Read: ", "call": "Try it:  "}
    message = "\n".join(label + parts[part] for part, label in labels.items() if part in parts)
    parts.setdefault("message", message)
    return CheckResult(title, title, status, worth * (status == "passed"), worth, **parts)


def task(stage, name, *checks, **more):
    score, worth = sum(c.score for c in checks), sum(c.max_score for c in checks)
    return TaskResult(name, stage, score, worth, list(checks), **more)


def result(*tasks, **more):
    score, worth = sum(t.score for t in tasks), sum(t.max_score for t in tasks)
    return Result(
        status="graded", score=score, max_score=worth, seed=SEED, tasks=list(tasks), **more
    )


def boundary(title, shift):
    lines = [
        Layer("line", [-9, 9], [9 + shift + m, -9 + shift + m], label, colour, style)
        for m, label, colour, style in [
            (0, "boundary", "black", "solid"),
            (1, "margins", "grey", "dashed"),
            (-1, "margins", "grey", "dashed"),
        ]
    ]
    points = [
        Layer("points", [side * x for x in xs], [side * y for y in ys], label, colour, style)
        for side, colour in [(1, "blue"), (-1, "orange")]
        for xs, ys, label, style in [
            ([1.5, 2, 0.5], [1, 0.2, 1.6], "alpha = 0", "dot"),
            ([0, 1.5], [1, -0.5], "free", "disc"),
            ([0.4], [-0.1], "at C", "square"),
        ]
    ]
    wrong = [Layer("points", [0, 1.5], [1, -0.5], "breaks KKT", "red", "ring")] * bool(shift)
    return Figure(title, lines + points + wrong, "x1", "x2", bounds=(-2.5, 2.5, -2, 2))


SPECTRUM = Figure(
    "Eigenvalues",
    [
        Layer("bars", [1, 2, 3], [40, 9, 0.5], "positive", "blue"),
        Layer("bars", [4, 5], [-1e-4, -6], "negative", "red"),
    ],
    "rank",
    "eigenvalue",
    "A Gram matrix has no negative eigenvalue.",
)
GRID = Figure(
    "Accuracy",
    [
        Layer("cells", [0.01, 0.1, 1], [1, 10], colour="blue", values=[0.5, 0.7, 0.9, 0.6, 1, 0.8]),
        Layer("points", [0.1], [10], "chosen", "red", "ring"),
    ],
    "gamma",
    "C",
)


def midway():
    """A student who has done some stages, slipped in others and not begun the last."""
    interval = {
        "seen": "You return H = 1.0. That would push alpha_i to 1.5, above C = 1.",
        "cause": "H is C here.",
        "reading": "handout/smo.md#the-interval",
        "call": "pair_bounds(0.75, 0.25, 1.0, -1.0, 1.0)",
        "mistake": "bounds-h-is-c",
    }
    crash = check(
        "the move is the best one",
        seen="ZeroDivisionError: division by zero",
        location=Location("smo.py", 12),
        printed="eta 0.0\nstep 2\n",
    )
    return result(
        task("kernels", "linear_kernel", check("values", "passed")),
        task("kernels", "rbf_kernel", check("symmetric", "passed"), figures=[SPECTRUM, GRID]),
        task(
            "smo",
            "pair_step",
            crash,
            fix_first=["pair_bounds"],
            figures=[boundary("Yours", 0.4), boundary("The optimum", 0)],
        ),
        task(
            "smo",
            "pair_bounds",
            check("opposite labels stay in the box", **interval),
            check("equal labels stay in the box", **interval | {"seen": "Other numbers."}),
            check("the ends are in order", seen="L is above H."),
        ),
        task("smo", "solve_smo", check("a", "not_started", message="Did you mean solve_SMO?")),
        task("smo", "simplified_smo", check("a", "not_started", location=Location("smo.py", 30))),
        task("model", "SVM", check("b", "not_started", message="Still the stub.")),
        title="Support vector machines from scratch",
        notes=["smo.py, line 40: skipped a call at the top level."],
    )
