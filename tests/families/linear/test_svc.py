import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.datasets import load_breast_cancer

from foldwise import LinearSVC
from tests.families.linear.tables import classes

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": 0.01, "intercept_scaling": 5},
        {"fit_intercept": False},
        {"class_weight": {0: 3, 1: 0.5}},
        {"penalty": "l1", "C": 0.05},
    ],
)
def test_coefficients_equal_scikit_learns(n_classes, options):
    X, y = classes(n_classes=n_classes)
    weights = np.random.default_rng(0).random(len(y))
    ours = LinearSVC(**options).fit(X, y, weights)
    theirs = svm.LinearSVC(tol=1e-8, max_iter=10_000, random_state=0, **options).fit(X, y, weights)
    assert ours.coef_.any()
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-5)


def test_unscaled_columns_and_a_high_cost_reach_the_optimum():
    X, y = load_breast_cancer(return_X_y=True)
    model, signs = LinearSVC(C=100).fit(X, y), 2 * y - 1
    # The optimum is the ridge regression on the rows that it leaves inside the margin.
    inside, design = signs * model.decision_function(X) < 1, np.column_stack([X, np.ones(len(y))])
    stacked = np.vstack([design[inside], np.eye(31) / np.sqrt(200)])
    ridge = np.linalg.lstsq(stacked, np.r_[signs[inside], np.zeros(31)])[0]
    assert_allclose(model.decision_function(X), design @ ridge, atol=1e-4)
