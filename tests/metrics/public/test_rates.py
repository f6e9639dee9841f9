import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import UndefinedMetricWarning

from foldwise import FoldwiseWarning, InputError, metrics
from tests.metrics.samples import against_scikit_learn, assert_same, samples

quiet = pytest.mark.filterwarnings("ignore")
# TP 3, FN 1, FP 2, TN 4.
TRUTH, PREDICTED = [1] * 4 + [0] * 6, [1, 1, 1, 0, 1, 1, 0, 0, 0, 0]


@quiet
@pytest.mark.parametrize("name", ["precision_score", "recall_score", "f1_score", "fbeta_score"])
@against_scikit_learn
@given(
    samples(2, 4),
    st.sampled_from(["binary", "micro", "macro", "weighted", None]),
    st.sampled_from(["warn", 0, 1, np.nan]),
    st.booleans(),
)
def test_rates_equal_scikit_learns(name, sample, average, zero_division, some_labels):
    options = {"average": average, "zero_division": zero_division, "sample_weight": sample.weights}
    if average == "binary":
        options |= (
            {"pos_label": sample.classes[0]} if len(sample.classes) == 2 else {"average": None}
        )
    elif some_labels:
        options["labels"] = sample.classes[:0:-1]
    if name == "fbeta_score":
        options["beta"] = [0, 0.5, 2, np.inf][len(sample.truth) % 4]
    both = (
        getattr(m, name)(sample.truth, sample.predicted, **options) for m in (metrics, reference)
    )
    assert_same(*both)


@quiet
@pytest.mark.parametrize("name", ["accuracy_score", "balanced_accuracy_score", "matthews_corrcoef"])
@against_scikit_learn
@given(samples(2, 4))
def test_whole_matrix_scores_equal_scikit_learns(name, sample):
    pair = sample.truth, sample.predicted
    if name == "matthews_corrcoef" and min(len(set(side)) for side in pair) == 1:
        assert metrics.matthews_corrcoef(*pair, sample_weight=sample.weights) == 0
    else:
        ours, theirs = getattr(metrics, name), getattr(reference, name)
        assert_same(*(score(*pair, sample_weight=sample.weights) for score in (ours, theirs)))


@quiet
@against_scikit_learn
@given(samples(2, 4), st.sampled_from(["true", "pred", "all", None]), st.booleans())
def test_confusion_matrix_equals_scikit_learns(sample, normalize, some_labels):
    labels = sample.classes[: sample.codes[0] + 1][::-1] if some_labels else None
    options = {"labels": labels, "normalize": normalize, "sample_weight": sample.weights}
    ours = metrics.confusion_matrix(sample.truth, sample.predicted, **options)
    theirs = reference.confusion_matrix(sample.truth, sample.predicted, **options)
    assert_same(ours, theirs)
    assert ours.dtype == theirs.dtype


def test_each_rate_has_its_own_denominator():
    assert metrics.false_positive_rate(TRUTH, PREDICTED) == 2 / 6
    assert metrics.specificity_score(TRUTH, PREDICTED) == 4 / 6
    assert metrics.false_negative_rate(TRUTH, PREDICTED) == 1 / 4
    assert metrics.negative_predictive_value(TRUTH, PREDICTED) == 4 / 5
    assert metrics.accuracy_score(TRUTH, PREDICTED, normalize=False) == 7
    adjusted = metrics.balanced_accuracy_score(TRUTH, PREDICTED, adjusted=True)
    assert adjusted == pytest.approx(3 / 4 - 2 / 6)


@quiet
@against_scikit_learn
@given(samples(3, 4))
def test_rates_of_negatives_follow_each_class_against_the_rest(sample):
    pair, weights = (sample.truth, sample.predicted), sample.weights
    tn, fp, fn, _ = (
        reference.multilabel_confusion_matrix(*pair, sample_weight=weights).reshape(-1, 4).T
    )
    for score, whole in (
        (metrics.specificity_score, tn + fp),
        (metrics.negative_predictive_value, tn + fn),
    ):
        ours = score(*pair, average=None, sample_weight=weights)
        assert_same(ours, np.where(whole > 1e-9, tn / whole, 0))


def test_thousands_of_classes_need_no_square_matrix():
    truth = np.arange(200_000) // 2
    assert metrics.recall_score(truth, np.roll(truth, 1), average="macro") == 0.5


def test_an_undefined_rate_says_why_at_the_callers_line():
    with pytest.warns(FoldwiseWarning, match="No row is predicted to be positive") as caught:
        assert metrics.precision_score([0, 1], [0, 0]) == 0
    assert caught[0].filename == __file__
    assert issubclass(caught[0].category, UndefinedMetricWarning)


@pytest.mark.parametrize("name", metrics.__all__)
def test_public_functions_pickle_and_are_documented(name):
    function = getattr(metrics, name)
    assert pickle.loads(pickle.dumps(function)) is function
    assert function.__name__ == name
    assert function.__doc__


def test_a_rate_works_as_a_scorer_with_text_labels():
    X, y = np.zeros((3, 1)), ["no", "yes", "yes"]
    scorer = reference.make_scorer(metrics.f1_score, pos_label="yes")
    assert scorer(DummyClassifier().fit(X, y), X, y) == 0.8


@pytest.mark.parametrize(
    ("truth", "predicted", "options", "message"),
    [
        ([0, 1, 2], [0, 1, 2], {}, 'multiclass.*average="macro"'),
        (["a", "b"], ["a", "b"], {}, "pos_label=1 is not a valid label. Give one of 'a', 'b'"),
        ([0, 1], ["0", "1"], {}, 'y_true and y_pred mix the types "int" and "str"'),
        ([0, 1], [0.2, 0.9], {}, "y_pred has continuous values such as 0.2"),
        ([0, 1], [0, 1], {"average": "samples"}, "average is 'samples'"),
        ([0, 1], [0, 1], {"zero_division": 2}, "zero_division is 2"),
        ([0, 1], [0, 1], {"average": None, "labels": [1, 1]}, "names a class twice"),
        ([[0, 1], [1, 1]], [[0, 1], [1, 1]], {}, "Multilabel"),
    ],
)
def test_a_slip_is_named(truth, predicted, options, message):
    with pytest.raises(InputError, match=message):
        metrics.f1_score(truth, predicted, **options)
