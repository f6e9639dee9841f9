import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import SGDClassifier

from foldwise.families.linear.learners.perceptron import PerceptronLearner


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_epoch_equals_scikit_learns_on_rows_in_the_same_order(n_classes):
    random = np.random.default_rng(1)
    X, y, weights = random.normal(size=(200, 4)), np.arange(200) % n_classes, random.random(200)
    weights, order = weights / weights.mean(), np.random.default_rng(0).permutation(200)
    ours = PerceptronLearner(alpha=0, max_iter=1).fit(X, y, weights)
    steps = {"learning_rate": "constant", "eta0": 1.0, "average": True, "shuffle": False}
    theirs = SGDClassifier("perceptron", alpha=0, max_iter=1, tol=None, **steps)
    theirs.fit(X[order], y[order], sample_weight=weights[order])
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-9)
