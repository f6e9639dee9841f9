import pickle
import subprocess
import sys
import warnings
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldwise import SVC, InputError
from foldwise.families.svm.kernels import Kernel
from tests.families.svm.problems import problem, some_weights


@parametrize_with_checks([SVC(gamma=0.5, tol=1e-10)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("rows", "classes"), [(150, 2), (700, 2), (300, 4)])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "cosine"])
def test_fits_equal_libsvms(kernel, rows, classes):
    X, y = problem(rows, classes)
    params = {"tol": 1e-7, "coef0": 1.0, "C": 0.7, "class_weight": {0: 2.0}}
    ours = SVC(kernel=kernel, **params).fit(X, y, some_weights(rows))
    theirs = svm.SVC(kernel=cosine_similarity if kernel == "cosine" else kernel, **params)
    theirs.fit(X, y, some_weights(rows))
    new = X + 0.1
    for shape in ("ovr", "ovo"):
        ours.decision_function_shape = theirs.decision_function_shape = shape
        assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-3)
    assert_array_equal(ours.predict(new), theirs.predict(new))


@pytest.mark.parametrize("classes", [2, 4])
def test_attributes_have_scikit_learns_layout(classes):
    X, y = problem(200, classes)
    params = {"tol": 1e-8, "class_weight": "balanced"}
    ours, theirs = SVC(**params).fit(X, y), svm.SVC(**params).fit(X, y)
    for name in ("support_", "support_vectors_", "n_support_", "shape_fit_", "fit_status_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    for name in ("dual_coef_", "intercept_", "class_weight_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-4)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert not hasattr(ours, "coef_")
    ours, theirs = (model.set_params(kernel="linear").fit(X, y) for model in (ours, theirs))
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)


def test_a_nearly_linear_sigmoid_equals_libsvms():
    X, y = problem()
    params = {"kernel": "sigmoid", "gamma": 0.005, "tol": 1e-7}
    ours, theirs = SVC(**params).fit(X, y), svm.SVC(**params).fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


def test_ties_are_broken_as_scikit_learn_breaks_them():
    X, y = problem(120, 4)
    new = np.random.default_rng(0).normal(size=(500, 6))
    answers = []
    for break_ties in (False, True):
        params = {"kernel": "linear", "break_ties": break_ties, "tol": 1e-8}
        answers.append(SVC(**params).fit(X, y).predict(new))
        assert_array_equal(answers[-1], svm.SVC(**params).fit(X, y).predict(new))
    assert (answers[0] != answers[1]).any()


@pytest.mark.parametrize("C", [1, np.inf])
def test_the_textbook_margin_is_exact(C):
    X = [[-2, -1], [-1, -1], [-1, -2], [1, 1], [1, 2], [2, 1]]
    model = SVC(kernel="linear", C=C).fit(X, [1, 1, 1, 2, 2, 2])
    assert_array_equal(model.support_, [1, 3])
    assert_allclose(model.dual_coef_, [[-0.25, 0.25]])
    assert_allclose(model.intercept_, 0, atol=1e-12)


@pytest.mark.parametrize("probability", [False, True])
def test_a_class_without_weight_leaves_the_others_their_labels(probability):
    X = (np.repeat([0, 5, 10], 10) + np.tile(np.linspace(-0.5, 0.5, 10), 3))[:, None]
    y = np.repeat(["a", "b", "c"], 10)
    model = SVC(probability=probability).fit(X, y, sample_weight=y != "a")
    assert model.predict([[5], [10]]).tolist() == ["b", "c"]
    assert "a" not in model.predict(X)
    assert model.n_support_[0] == 0
    assert model.support_.min() >= 10


@pytest.mark.parametrize("gamma", ["scale", "auto", 1.0])
def test_a_quadratic_kernel_on_a_large_constant_ends_with_a_fit_or_a_warning(gamma):
    X = np.c_[np.full(8, 100_000.3), np.random.default_rng(0).normal(size=8)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = SVC(kernel="poly", degree=2, gamma=gamma).fit(X, np.arange(8) % 2)
    assert [warning.category for warning in caught] == [ConvergenceWarning] * model.fit_status_
    assert np.isfinite(model.decision_function(X)).all()
    assert model.fit_status_ == (gamma != "scale")


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_timestamps_offset_changes_nothing(kernel):
    X, y = problem()
    model = SVC(kernel=kernel, gamma=0.2, tol=1e-7)
    expected = model.fit(X, y).decision_function(X)
    assert_allclose(model.fit(X + 1.7e9, y).decision_function(X + 1.7e9), expected, atol=1e-4)


def test_a_bound_that_underflows_still_gives_a_machine():
    X, y = problem(20)
    SVC(C=1e-300).fit(X, y, np.full(20, 1e-100))._machine.validate(6)


def test_the_number_of_threads_changes_no_bit():
    X, y = problem(3000, 3)
    one, two = (SVC(n_jobs=jobs).fit(X, y).decision_function(X) for jobs in (1, 2))
    assert_array_equal(one, two)


@pytest.mark.parametrize("max_iter", [0, 5])
def test_the_iteration_limit_warns(max_iter):
    X, y = problem(600)
    with pytest.warns(ConvergenceWarning, match=f"after {max_iter} steps"):
        model = SVC(max_iter=max_iter).fit(X, y)
    assert model.predict(X).shape == y.shape
    model._machine.validate(6)


@pytest.mark.parametrize("classes", [2, 3])
def test_predictions_follow_the_probabilities(classes):
    X, y = problem(600, classes)
    model = pickle.loads(pickle.dumps(SVC(probability=True).fit(X[:400], y[:400])))
    probabilities = model.predict_proba(X[400:])
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.predict(X[400:]), probabilities.argmax(axis=1))
    assert log_loss(y[400:], probabilities) < 0.7 * np.log(classes)
    assert not hasattr(SVC(), "predict_proba")


def test_probabilities_are_not_fooled_by_a_machine_that_memorises():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 5)), np.arange(300) % 2
    model = SVC(C=100, gamma=0.5, probability=True).fit(X, y)
    assert np.abs(model.predict_proba(X) - 0.5).mean() < 0.15


def test_probabilities_allow_a_class_of_one_row():
    X, y = problem(40)
    y[0] = 2
    assert np.isfinite(SVC(probability=True).fit(X, y).predict_proba(X)).all()


@pytest.mark.parametrize(
    "params",
    [
        {"C": 0},
        {"kernel": "gaussian"},
        {"kernel": 3},
        {"gamma": "wide"},
        {"gamma": np.inf},
        {"degree": 1.5},
        {"tol": np.nan},
        {"max_iter": -2},
        {"break_ties": True, "decision_function_shape": "ovo"},
    ],
)
def test_a_bad_parameter_is_refused_by_name(params):
    with pytest.raises(InputError, match=f"^{next(iter(params))} is "):
        SVC(**params).fit(*problem(20))


@pytest.mark.filterwarnings("error")
def test_overflow_is_refused():
    X, y = problem(20)
    with pytest.raises(InputError, match="poly kernel overflows on X"):
        SVC(kernel="poly", gamma=1.0).fit(X * 1e120, y)
    with pytest.raises(InputError, match="variance of X"):
        SVC().fit(X * 1e200, y)
    with pytest.raises(InputError, match="overflows in row 1 "):
        SVC(kernel="poly").fit(X, y).predict([X[0], X[1] * 1e120])


@pytest.mark.parametrize(
    "damage",
    [
        {"kernel": Kernel("laplace", 1.0, 3, 0.0)},
        {"kernel": Kernel("poly", 1.0, 10**9, 0.0)},
        {"kernel": Kernel("rbf", np.nan, 3, 0.0)},
        {"counts": np.array([-1, 3])},
        {"counts": np.array([2, 2])},
        {"vectors": np.zeros((2, 2))},
        {"coefficients": np.array([[1, np.inf]])},
        {"intercepts": np.zeros(3)},
    ],
)
def test_a_damaged_record_is_refused(damage):
    machine = SVC().fit([[0], [1]], [0, 1])._machine
    machine.validate(1)
    with pytest.raises(ValueError, match=r"^the "):
        replace(machine, **damage).validate(1)


def test_the_record_loads_without_scikit_learn():
    code = "import sys, foldwise.families.svm.machine; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
