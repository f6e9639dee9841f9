import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import ks_2samp
from sklearn import metrics as reference

from foldwise import FoldwiseWarning, InputError, metrics
from tests.metrics.samples import against_scikit_learn, assert_same, samples

pytestmark = pytest.mark.filterwarnings("ignore")
AVERAGES = st.sampled_from(["micro", "macro", "weighted", None])


def assert_agree(name, *arguments, **options):
    assert_same(
        *(getattr(library, name)(*arguments, **options) for library in (metrics, reference))
    )


@against_scikit_learn
@given(samples(), st.sampled_from([None, 0.1, 0.5, 1]))
def test_auc_equals_scikit_learns(sample, max_fpr):
    assume(sample.has_every_class)
    options = {"sample_weight": sample.weights, "max_fpr": max_fpr}
    assert_agree("roc_auc_score", sample.truth, sample.scores, **options)


@against_scikit_learn
@given(samples(), st.integers(0, 1))
def test_average_precision_equals_scikit_learns(sample, positive):
    options = {"sample_weight": sample.weights, "pos_label": sample.classes[positive]}
    assert_agree("average_precision_score", sample.truth, sample.scores, **options)


@against_scikit_learn
@given(samples(3, 4), AVERAGES, st.booleans())
def test_one_against_the_rest_equals_scikit_learns(sample, average, as_columns):
    assume(sample.has_every_class)
    truth = np.eye(len(sample.classes))[sample.codes] if as_columns else sample.truth
    options = {"sample_weight": sample.weights, "average": average}
    assert_agree("roc_auc_score", truth, sample.probabilities, multi_class="ovr", **options)
    assert_agree("average_precision_score", truth, sample.probabilities, **options)


@against_scikit_learn
@given(samples(3, 4), st.sampled_from(["macro", "weighted"]))
def test_one_against_one_equals_scikit_learns(sample, average):
    assume(len(set(sample.codes)) > 1)
    options = {"multi_class": "ovo", "average": average, "labels": sample.classes}
    assert_agree("roc_auc_score", sample.truth, sample.probabilities, **options)


@against_scikit_learn
@given(samples())
def test_ks_equals_scipys(sample):
    assume(len(set(sample.codes)) == 2)
    expected = ks_2samp(*(sample.scores[sample.codes == code] for code in (0, 1)), method="asymp")
    assert_same(metrics.ks_statistic(sample.truth, sample.scores), expected.statistic)


def test_a_sample_large_enough_for_threads_agrees_and_is_left_untouched():
    random = np.random.default_rng(0)
    truth = random.random(150_000) < 0.3
    scores = (random.normal(size=len(truth)) + truth).round(4)
    scores.flags.writeable = False
    assert_agree("roc_auc_score", truth, scores)
    assert_agree("average_precision_score", truth[::2], scores[::2])


@pytest.mark.parametrize("scores", [[0.1, 0.2, 0.3, 0.4], [1e-12, 1e-12, 3e-12, 3e-12]])
def test_auc_depends_only_on_order(scores):
    assert metrics.roc_auc_score([0, 0, 1, 1], scores) == 1


def test_a_constant_score_is_guessing():
    truth, scores = np.arange(200) < 2, np.full(200, 0.3)
    assert metrics.roc_auc_score(truth, scores) == 0.5
    assert metrics.average_precision_score(truth, scores) == 0.01


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_the_weights_does_not_matter(unit):
    weights = np.array([1, 2, 3, 4]) * unit
    area = metrics.roc_auc_score([0, 1, 0, 1], [1, 2, 3, 4], sample_weight=weights)
    assert area == pytest.approx(18 / 24)


def test_auc_of_one_class_says_why_it_is_nan():
    with pytest.warns(FoldwiseWarning, match="one class"):
        assert np.isnan(metrics.roc_auc_score([1, 1], [0.2, 0.3]))


@pytest.mark.parametrize(
    ("truth", "scores", "message"),
    [
        ([0, 1], np.eye(2), r"predict_proba\(X\)\[:, 1\]"),
        ([0, 1, 2], [1, 2, 3], "y_score has one column"),
        ([0, 1, 2], np.eye(3), 'multi_class="ovr"'),
    ],
)
def test_scores_of_the_wrong_shape_are_explained(truth, scores, message):
    with pytest.raises(InputError, match=message):
        metrics.roc_auc_score(truth, scores)


def test_auc_takes_the_class_that_the_scores_rise_with():
    truth, scores = ["bad", "good", "bad", "good"], [0.9, 0.6, 0.5, 0.1]
    assert metrics.roc_auc_score(truth, scores, pos_label="bad") == 0.75
    assert metrics.roc_auc_score(truth, scores) == 0.25
    with pytest.raises(InputError, match="pos_label is for two classes"):
        metrics.roc_auc_score([0, 1, 2], np.eye(3), multi_class="ovr", pos_label=1)
