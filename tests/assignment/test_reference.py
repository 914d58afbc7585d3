import numpy as np
import pytest
from sklearn.svm import SVC

from graders.theory import datasets
from reference import kernels, kkt, margins, model, qp, smo


def two_classes(name):
    X, labels = datasets.load(name)
    rows = np.flatnonzero(np.isin(labels, np.unique(labels)[-2:]))[:300]
    X = model.Standardizer().fit(X[rows]).transform(X[rows])
    return X, labels[rows], np.where(labels[rows] == np.unique(labels)[-1], 1.0, -1.0)


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_both_solvers_agree_with_scikit_learn(name, kernel):
    X, labels, y = two_classes(name)
    theirs = SVC(kernel=kernel, C=2.0, coef0=1.0, tol=1e-7).fit(X, labels)
    ours = model.SVM(kernel=kernel, C=2.0, coef0=1.0, tol=1e-7).fit(X, labels)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert ours.predict(X).tolist() == theirs.predict(X).tolist()
    K, best = ours._gram(X, X), np.zeros(len(y))
    best[theirs.support_] = np.abs(theirs.dual_coef_[0])
    reached = qp.dual_objective(K, y, qp.solve_qp(K, y, 2.0))
    assert reached == pytest.approx(qp.dual_objective(K, y, best), rel=1e-5)


K, Y = np.eye(2), np.array([1.0, -1.0])
SOLVERS = [
    qp.build_qp,
    qp.solve_qp,
    lambda K, y, C: smo.solve_smo(K, y, C, 1e-3),
    lambda K, y, C: smo.simplified_smo(K, y, C, 1e-3, 5, 0),
    lambda K, y, C: smo.pair_step(K, y, np.zeros(2), 0, 0, 1, C),
    lambda K, y, C: kkt.compute_bias(K, y, np.ones(2), C),
    lambda K, y, C: kkt.kkt_violations(K, y, np.ones(2), 0, C),
    lambda X, y, C: margins.primal_objective(X, y, np.ones(2), 0, C),
    lambda X, y, C: model.SVM(C=C).fit(X, y),
]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((K, np.ones(2), 1.0), "both -1 and \\+1|two different"),
        ((K * np.nan, Y, 1.0), "NaN"),
        ((K, np.array([1.0, -1.0, 1.0]), 1.0), "3 entries, but 2"),
        ((K, Y, 0.0), "C must be positive"),
        ((K, Y, np.nan), "C must be positive"),
    ],
)
def test_bad_arguments_get_a_clear_error(solver, arguments, said):
    with pytest.raises(ValueError, match=said):
        solver(*arguments)


def test_kernels_refuse_points_of_different_widths():
    with pytest.raises(ValueError, match="A has 2 features, but B has 3"):
        kernels.rbf_kernel(np.eye(2), np.eye(3), 1.0)
