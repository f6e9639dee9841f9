import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import calibration
from sklearn import metrics as reference

from foldwise import InputError, metrics
from tests.metrics.samples import against_scikit_learn, assert_same, samples

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("name", ["roc_curve", "precision_recall_curve"])
@against_scikit_learn
@given(samples(), st.booleans())
def test_curves_equal_scikit_learns(name, sample, drop):
    options = {"pos_label": sample.classes[1], "sample_weight": sample.weights}
    ours, theirs = (
        getattr(library, name)(sample.truth, sample.scores, drop_intermediate=drop, **options)
        for library in (metrics, reference)
    )
    assert_same(ours, theirs)


@against_scikit_learn
@given(samples())
def test_each_threshold_gives_its_point(sample):
    assume(sample.has_every_class)
    given_rows = sample.truth, sample.scores
    options = {"pos_label": sample.classes[1], "sample_weight": sample.weights}
    weights = np.ones(len(sample.truth)) if sample.weights is None else sample.weights

    def flagged(thresholds, among):
        return (sample.scores >= thresholds[:, None]) @ (weights * among) / (weights * among).sum()

    fpr, tpr, thresholds = metrics.roc_curve(*given_rows, **options)
    assert (fpr[0], tpr[0], fpr[-1], tpr[-1]) == (0, 0, 1, 1)
    assert_same((fpr, tpr), tuple(flagged(thresholds, sample.codes == code) for code in (0, 1)))
    share, gain, thresholds = metrics.gain_curve(*given_rows, **options)
    assert_same((share, gain), (flagged(thresholds, True), flagged(thresholds, sample.codes == 1)))
    share, lift, thresholds = metrics.lift_curve(*given_rows, **options)
    assert_same(lift, flagged(thresholds, sample.codes == 1) / flagged(thresholds, True))


@against_scikit_learn
@given(samples(), st.sampled_from(["uniform", "quantile"]), st.integers(1, 10))
def test_calibration_curve_equals_scikit_learns(sample, strategy, n_bins):
    options = {"pos_label": sample.classes[1], "strategy": strategy, "n_bins": n_bins}
    ours = metrics.calibration_curve(sample.truth, sample.scores, **options)
    assert_same(ours, calibration.calibration_curve(sample.truth, sample.scores, **options))


def test_calibration_weighs_rows():
    curve = metrics.calibration_curve([0, 1, 1], [0.1, 0.3, 0.9], n_bins=2, sample_weight=[3, 1, 0])
    assert_same(curve, ([0.25], [0.15]))


def test_text_labels_need_a_positive_class():
    with pytest.raises(InputError, match="Name the positive one with pos_label"):
        metrics.roc_curve(["fraud", "ok"], [0.9, 0.1])
    with pytest.raises(InputError, match="pos_label='Fraud' is not a valid label"):
        metrics.roc_curve(["fraud", "ok"], [0.9, 0.1], pos_label="Fraud")


@pytest.mark.parametrize(("n_rows", "n_bins"), [(27, 3), (28, 4)])
def test_cube_root_sets_the_number_of_bins(n_rows, n_bins):
    truth, scores = np.arange(n_rows) % 2, np.linspace(0, 1, n_rows)
    assert len(metrics.calibration_curve(truth, scores, n_bins="cube_root")[0]) == n_bins
