import numpy as np
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldwise import (
    AdditiveLogisticRegression,
    AdditiveRegression,
    LinearRegression,
    LinearSVC,
    LogisticRegression,
)


@parametrize_with_checks(
    [
        LogisticRegression(tol=1e-10),
        LogisticRegression(l1_ratio=0.5, tol=1e-10),
        LinearSVC(tol=1e-10),
        AdditiveLogisticRegression(tol=1e-10),
        AdditiveLogisticRegression(smoothing="auto", pairs=2),
        AdditiveRegression(),
        AdditiveRegression(smoothing=1.0, pairs=2, tol=1e-10),
        LinearRegression(),
    ]
)
def test_scikit_learn_checks_pass(estimator, check):
    check(estimator)


def test_coefficients_set_by_hand_predict():
    for model in (LogisticRegression(), LinearSVC()):
        model.coef_, model.intercept_ = np.array([[1.0, -2.0]]), np.array([0.5])
        model.classes_ = np.array(["no", "yes"])
        assert model.predict([[1, 0], [0, 1]]).tolist() == ["yes", "no"]
    line = LinearRegression()
    line.coef_, line.intercept_ = np.array([1.0, -2.0]), 0.5
    assert line.predict([[1, 0], [0, 1]]).tolist() == [1.5, -1.5]


def test_coefficients_set_by_hand_are_a_warm_start():
    X = np.random.default_rng(0).normal(size=(100, 2))
    y = X[:, 0] > 0
    cold, warm = LogisticRegression().fit(X, y), LogisticRegression(warm_start=True)
    warm.coef_, warm.intercept_ = cold.coef_, cold.intercept_
    assert warm.fit(X, y).n_iter_[0] <= 1 < cold.n_iter_[0]
    np.testing.assert_allclose(warm.coef_, cold.coef_, rtol=1e-4)
