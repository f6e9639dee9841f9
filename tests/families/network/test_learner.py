import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, rosen, rosen_der
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from foldwise.families.base.inputs import Labels
from foldwise.families.network.lbfgs import minimise
from foldwise.families.network.learner import NetworkLearner, NetworkLoss


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_gradient_equals_finite_differences(n_classes):
    random = np.random.default_rng(0)
    labels = Labels.read(np.arange(30) % n_classes, random.random(30), 30)
    loss = NetworkLoss(random.normal(size=(30, 3)), labels, 4, 2.0)
    x = loss.start(random).astype(float)
    assert_allclose(loss(x)[1], approx_fprime(x, lambda x: loss(x)[0], 1e-3), atol=3e-3)


def test_lbfgs_finds_the_floor_of_a_curved_valley():
    found = minimise(lambda x: (rosen(x), rosen_der(x)), np.zeros(4), 200)
    assert_allclose(found, 1, atol=1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_classes", [2, 4])
def test_it_predicts_as_well_as_scikit_learns(n_classes):
    X, y = make_classification(3000, 8, n_informative=5, n_classes=n_classes, random_state=0)

    def loss(model):
        return log_loss(y[1500:], model.fit(X[:1500], y[:1500]).predict_proba(X[1500:]))

    peer = MLPClassifier((24,), alpha=5, solver="lbfgs", max_iter=50, random_state=0)
    assert loss(NetworkLearner(24, 5.0)) < 1.05 * loss(peer)
