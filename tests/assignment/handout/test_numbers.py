"""Every number is read from its page, and held to the reference."""

import doctest
import inspect
import re

import numpy as np
import pytest

from graders.theory import samples
from graders.theory.cases import optima, seeded, strategies
from graders.theory.core import svm_cases
from handout.experiments import definitions
from reference import kernels, kkt, qp, smo
from svmgrade.checks import Bank
from tests.assignment.handout.pages import (
    CORE,
    HANDOUT,
    NUMBER,
    SENTENCES,
    pattern,
    prose,
    read,
    stated,
)

X = np.array([[0.0], [1.0], [1.5], [2.0], [4.0]])
K, y = X @ X.T, np.array([-1.0, -1.0, 1.0, 1.0, 1.0])


@pytest.mark.parametrize("page", CORE)
def test_the_examples_show_what_the_reference_returns(page):
    text = re.sub(r"^```.*", "", read(page), flags=re.M)
    names = definitions("reference")
    parsed = doctest.DocTestParser().get_doctest(text, names, page, f"{page}.md", 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(parsed)
    assert not failed
    assert tried == text.count(">>> ") > 0


def test_no_number_stands_outside_an_example_or_a_tested_sentence():
    tests = "".join(
        p.read_text(encoding="utf-8") for p in HANDOUT.parent.glob("tests/assignment/handout/*.py")
    )
    rest = prose()
    for name in SENTENCES:
        assert f'stated("{name}")' in tests
        rest = re.sub(pattern(name), "", rest)
    assert set(re.findall(NUMBER, rest)) <= {"0", "1", "1.0", "2"}  # labels, and parts of formulas


def test_the_rules_give_the_limits_of_the_course(course):
    call, check = course.limits.call_seconds, course.limits.check_seconds
    assert stated("limits") == [call, 3 * call, check, course.limits.memory_mb]


def test_the_rules_give_the_ranges_of_the_problems(course):
    bank = Bank(course, 0)
    sources = [optima.well_posed, optima.mixed, optima.none_free, optima.for_cvxopt]
    sources += [optima.demanding, seeded.sampled_problems, seeded.degenerate_problems]
    problems = [problem for source in sources for problem in source(bank)]
    penalties = [*strategies.PENALTIES, *(problem.C for problem in problems)]
    assert stated("C") == [min(penalties), max(penalties)]
    random, real, large = stated("sizes")
    assert [problem.n for problem in problems if problem.n > random] == [large]
    assert max(len(fit.X) for fit in svm_cases.real(bank)) <= real


def test_the_pages_agree_with_the_stubs():
    def numbers(documented):
        return {float(number) for number in re.findall(NUMBER, inspect.getdoc(documented))}

    assert set(stated("thresholds")) <= numbers(kkt)
    assert set(stated("skip")) <= numbers(smo.pair_step)
    assert {*stated("tol"), stated("sizes")[2]} <= numbers(smo.solve_smo)
    assert stated("flat") == stated("snap") == [smo._FLAT]


def test_the_five_points_have_the_classifier_that_the_page_says():
    C, offset = stated("line")
    alpha, b = smo.solve_smo(K, y, C, 1e-9)
    assert K @ (alpha * y) + b == pytest.approx(X[:, 0] - offset)


def test_the_table_of_gaps_follows_the_pair_steps():
    def row(alpha):
        r = y - K @ (alpha * y)
        i = np.where(np.where(y > 0, alpha < 1, alpha > 0), r, -np.inf).argmax()
        j = np.where(np.where(y > 0, alpha > 0, alpha < 1), r, np.inf).argmin()
        return [qp.dual_objective(K, y, alpha), i, j, r[i] - r[j]]

    alpha, b = np.zeros(5), 0.0
    rows = [row(alpha)]
    for i, j in re.findall(r">>> .*pair_step\(.*, (\d), (\d), 1.0\)", read("smo")):
        alpha, b = smo.pair_step(K, y, alpha, b, int(i), int(j), 1.0)
        rows.append(row(alpha))
    assert stated("first gap") == rows[0][::3]
    assert stated("later gaps") == rows[1] + rows[2] + rows[3][::3]


def test_the_suggested_mercer_tolerance_covers_round_off():
    (tolerance,) = stated("mercer")
    points, _ = samples.overlap(int(stated("sizes")[0]), 0)
    gram = kernels.polynomial_kernel(points, points, 3, 1.0, 1.0)
    assert -0.01 < -tolerance * np.abs(gram).max() < np.linalg.eigvalsh(gram).min() < 0


@pytest.mark.parametrize("seed", range(5))
def test_a_hard_margin_has_the_stated_separation(seed):
    separation, within = stated("separation")
    points, labels = samples.blobs(30, seed)
    gram = points @ points.T
    scores = gram @ (qp.solve_qp(gram, labels, np.inf) * labels)
    found = scores[labels > 0].min() - scores[labels < 0].max()
    assert found == pytest.approx(separation, abs=within / 10)
