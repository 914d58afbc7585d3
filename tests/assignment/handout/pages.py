"""The handout's pages, and the sentences in them that state a number."""

import re

from tests.support import ROOT

HANDOUT = ROOT / "handout"
CORE = ["kernels", "margins", "qp", "kkt", "smo", "model"]
NUMBER = r"(?<![\w.])\d+(?:\.\d+)?(?:e-?\d+)?"

# Each {} is a number, which a test reads from the page with `stated`.
SENTENCES = {
    "C": "`C` runs from {} to {}.",
    "sizes": "up to {} points, and real data is cut to {} rows. - One problem for `solve_smo` "
    "has {}",
    "tol": "`tol` goes down to {},",
    "limits": "{} seconds of CPU time for a call ({} on a large problem), {} seconds for all the "
    "calls of a check, and {} MB",
    "mercer": "such as {} times the largest",
    "line": "at $C = {}$ is $f(x) = x - {}$",
    "separation": "close to {}, say within {},",
    "thresholds": "within {} of a bound or at least {} from both",
    "skip": "may skip a move of less than {},",
    "flat": "below about {} as 0",
    "snap": "within about {} times $C$",
    "first gap": "| 0 | {} | any with opposite labels | {} |",
    "later gaps": "| 1 | {} | {} and {} | {} | | 2 | {} | {} and {} | {} | | 3 | {} | none | {} |",
    "support": "their share falls from {}% to {}%",
    "overfit": "gets {}% of its training points right, and at best {}% of new ones, where the best "
    "panel gets {}%",
    "rings": "the linear kernel gets {}% of new points right, and the RBF kernel {}%",
}


def read(page):
    """The page as a viewer shows it, without the comments that fit it to a course."""
    return re.sub(r"[ \n]?<!--.*?-->", "", (HANDOUT / f"{page}.md").read_text(encoding="utf-8"))


def without_examples(page):
    return re.sub(r"```.*?```", "", read(page), flags=re.S)


def prose():
    return " ".join(" ".join(map(without_examples, ["README", *CORE])).split())


def pattern(name):
    return re.escape(SENTENCES[name]).replace(r"\{\}", f"({NUMBER})")


def stated(name):
    (found,) = re.finditer(pattern(name), prose())
    return [float(number) for number in found.groups()]
