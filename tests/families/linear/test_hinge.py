import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import svm
from sklearn.datasets import make_classification

from foldwise import GridSearchCV, InputError, LinearSVC


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [{}, {"C": 20, "fit_intercept": False}, {"class_weight": {1: 3}, "intercept_scaling": 4}],
    ids=str,
)
def test_the_hinge_equals_liblinears(n_classes, options):
    X, y = make_classification(300, 8, n_informative=4, n_classes=n_classes, random_state=0)
    X[0], weights = 0, np.random.default_rng(0).uniform(0.5, 2, 300)
    theirs = svm.LinearSVC(loss="hinge", tol=1e-9, max_iter=10**7, **options).fit(X, y, weights)
    for rows in (X, sparse.csr_array(X)):
        ours = LinearSVC(loss="hinge", tol=1e-10, **options).fit(rows, y, weights)
        assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=2e-3)


@pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
def test_a_search_equals_refits_and_the_l1_penalty_is_refused():
    X, y = make_classification(200, 6, random_state=0)
    search = GridSearchCV(
        LinearSVC(loss="hinge"), {"C": [1e-4, 0.1, 0.11, 30]}, cv=[np.split(np.arange(200), [150])]
    )
    scores = search.fit(X, y).cv_results_["mean_test_score"]
    fits = (LinearSVC(loss="hinge", C=C).fit(X[:150], y[:150]) for C in (1e-4, 0.1, 0.11, 30))
    assert scores.tolist() == [each.score(X[150:], y[150:]) for each in fits]
    with pytest.raises(InputError, match='penalty="l2"'):
        LinearSVC("l1", "hinge").fit(X, y)
