import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import cross_val_score

from foldwise import SVC, GridSearchCV, InputError

X, Y = load_iris(return_X_y=True)


@pytest.mark.parametrize("y", [Y, Y == 1], ids=["three", "two"])
def test_precomputed_and_callable_kernels_equal_libsvms(y):
    K, later = laplacian_kernel(X[::2]), laplacian_kernel(X[1::2], X[::2])
    expected = svm.SVC(kernel="precomputed", tol=1e-9).fit(K, y[::2]).decision_function(later)
    given = SVC(kernel="precomputed", tol=1e-9, probability=True).fit(K, y[::2])
    called = SVC(kernel=laplacian_kernel, tol=1e-9, probability=True).fit(X[::2], y[::2])
    assert_allclose(given.decision_function(later), expected, atol=1e-5)
    assert_allclose(called.decision_function(X[1::2]), expected, atol=1e-5)
    assert_allclose(given.predict_proba(later), called.predict_proba(X[1::2]))
    assert given.score(later, y[1::2]) > 0.9


@pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
def test_a_search_cuts_a_precomputed_kernel_both_ways():
    K = laplacian_kernel(X)
    found = GridSearchCV(SVC(kernel="precomputed"), {"C": [0.1]}).fit(K, Y).best_score_
    assert found == pytest.approx(cross_val_score(SVC(kernel=laplacian_kernel, C=0.1), X, Y).mean())


@pytest.mark.parametrize(("kernel", "words"), [("precomputed", "square"), (np.add, "each pair")])
def test_a_misshapen_kernel_is_refused(kernel, words):
    with pytest.raises(InputError, match=words):
        SVC(kernel=kernel).fit(X, Y)
