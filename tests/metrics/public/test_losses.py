import numpy as np
import pytest
from hypothesis import given
from sklearn import metrics as reference

from foldwise import FoldwiseWarning, InputError, metrics
from tests.metrics.samples import against_scikit_learn, assert_same, samples

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("name", ["log_loss", "brier_score_loss"])
@against_scikit_learn
@given(samples(2, 4))
def test_probability_losses_equal_scikit_learns(name, sample):
    options = {"labels": sample.classes, "sample_weight": sample.weights}
    expected = getattr(reference, name)(sample.truth, sample.probabilities, **options)
    assert_same(getattr(metrics, name)(sample.truth, sample.probabilities, **options), expected)
    if len(sample.classes) == 2:
        assert_same(getattr(metrics, name)(sample.truth, sample.scores, **options), expected)


@pytest.mark.parametrize(
    "name", ["mean_squared_error", "root_mean_squared_error", "mean_absolute_error", "r2_score"]
)
@against_scikit_learn
@given(samples(2, 5))
def test_regression_losses_equal_scikit_learns(name, sample):
    pair = sample.codes * 2, sample.scores
    ours = getattr(metrics, name)(*pair, sample_weight=sample.weights)
    if name == "r2_score" and len(sample.codes) > 1 and np.ptp(sample.codes) == 0:
        assert (
            ours
            == (pair[0] == pair[1])[
                slice(None) if sample.weights is None else sample.weights > 0
            ].all()
        )
    else:
        assert_same(ours, getattr(reference, name)(*pair, sample_weight=sample.weights))


def test_options_change_the_scale_and_the_class():
    assert metrics.log_loss([0, 1], [0.5, 0.5], normalize=False) == pytest.approx(np.log(4))
    assert metrics.brier_score_loss(["a", "b"], [1, 0], pos_label="a") == 0
    assert metrics.brier_score_loss([0, 1], [1, 0], scale_by_half=False) == 2


def test_r2_of_a_constant_outcome_says_why():
    with pytest.warns(FoldwiseWarning, match="no variance"):
        assert metrics.r2_score([0.1] * 3, [0.1, 0.2, 0.3]) == 0


def test_decision_values_are_not_probabilities():
    with pytest.raises(InputError, match="runs from -2 to 3"):
        metrics.log_loss([0, 1], [-2, 3])


def test_a_class_absent_from_the_truth_needs_labels():
    with pytest.raises(InputError, match=r"labels=model\.classes_"):
        metrics.log_loss([0, 1], np.eye(3)[:2])


@pytest.mark.parametrize("name", ["log_loss", "brier_score_loss"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_one_hot_truth_equals_scikit_learns(name, n_classes):
    probabilities = np.random.default_rng(0).dirichlet(np.ones(n_classes), 9)
    truth = np.eye(n_classes)[np.arange(9) % 2]
    loss = getattr(metrics, name)
    assert_same(loss(truth, probabilities), getattr(reference, name)(truth, probabilities))
    with pytest.raises(InputError, match="row 0 is not a single 1"):
        loss(probabilities, truth)
