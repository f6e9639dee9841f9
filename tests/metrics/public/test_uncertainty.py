import numpy as np
import pytest
from hypothesis import assume, given
from scipy import stats
from scipy.special import expit, logit

from foldwise import FoldwiseWarning, InputError, metrics
from tests.metrics.samples import assert_same, samples

quiet = pytest.mark.filterwarnings("ignore")


def every_pair(truth, scores):
    return (np.sign(scores[truth == 1, None] - scores[truth == 0]) + 1) / 2


def delong_variance(wins):
    return sum(wins.mean(axis).var(ddof=1) / len(wins.mean(axis)) for axis in (0, 1))


@quiet
@given(samples())
def test_auc_interval_follows_delongs_quadratic_definition(sample):
    wins = every_pair(sample.codes, sample.scores)
    assume(min(wins.shape) > 1 and delong_variance(wins) > 1e-20)
    auc = wins.mean()
    half = stats.norm.ppf(0.95) * np.sqrt(delong_variance(wins)) / (auc * (1 - auc))
    expected = auc, expit(logit(auc) - half), expit(logit(auc) + half)
    assert_same(metrics.roc_auc_interval(sample.truth, sample.scores, 0.9), expected)
    mirrored = metrics.roc_auc_interval(sample.truth, sample.scores, 0.9, sample.classes[0])
    assert_same(mirrored, (1 - expected[0], 1 - expected[2], 1 - expected[1]))


@given(samples())
def test_paired_test_follows_delongs_quadratic_definition(sample):
    rival = (sample.scores + np.sin(np.arange(len(sample.scores)))).round(1)
    gaps = every_pair(sample.codes, sample.scores) - every_pair(sample.codes, rival)
    assume(min(gaps.shape) > 1 and delong_variance(gaps) > 1e-20)
    gap, error = gaps.mean(), np.sqrt(delong_variance(gaps))
    ends = stats.norm.interval(0.95, gap, error)
    expected = gap, *ends, error, 2 * stats.norm.sf(abs(gap) / error)
    assert_same(metrics.roc_auc_test(sample.truth, sample.scores, rival), expected)


def test_a_model_does_not_differ_from_itself():
    scores = np.array([1, 3, 2, 4])
    found = metrics.roc_auc_test([0, 0, 1, 1], scores, scores * 2)
    assert (found.difference, found.p_value) == (0, 1)
    assert found.low < 0 < found.high


def test_a_perfect_auc_has_an_interval_that_narrows_with_more_rows():
    small, large = (
        metrics.roc_auc_interval(np.arange(2 * n) >= n, np.arange(2 * n)) for n in (10, 500)
    )
    assert small.value == small.high == large.high == 1
    assert 0.5 < small.low < 0.9 < large.low < 1


@pytest.mark.parametrize(
    ("truth", "scores"),
    [([0, 0, 1, 1], [4, 3, 2, 1]), ([0, 0, 1, 1], [1, 1, 1, 1]), ([0, 1, 0, 0], [1, 2, 3, 4])],
)
def test_no_sample_gets_an_interval_of_zero_width(truth, scores):
    value, low, high = metrics.roc_auc_interval(truth, scores)
    assert 0 <= low <= value <= high <= 1
    assert high - low > 0.5


@pytest.mark.parametrize(("n", "shift", "message"), [(20, 1, "fewer than 50"), (60, 3, "near 1")])
def test_an_optimistic_interval_says_so(n, shift, message):
    truth = np.arange(2 * n) % 2
    with pytest.warns(FoldwiseWarning, match=message):
        metrics.roc_auc_interval(truth, np.random.default_rng(0).normal(shift * truth))


@pytest.mark.parametrize("successes", [0, 1, 17, 40])
def test_wilson_interval_equals_scipys(successes):
    expected = stats.binomtest(successes, 40).proportion_ci(0.9, method="wilson")
    assert_same(metrics.wilson_interval(successes, 40, level=0.9), (successes / 40, *expected))


@quiet
def test_any_metric_has_an_interval_around_its_value():
    random = np.random.default_rng(0)
    truth = random.choice(["fraud", "ok"], 300)
    p = expit(random.normal(np.where(truth == "fraud", 1, -1)))
    decided = np.where(p > 0.5, "fraud", "ok")
    options = {"pos_label": "fraud", "sample_weight": random.uniform(1, 2, 300)}
    for name, score, given_column in [
        ("f1", metrics.f1_score, decided),
        ("average_precision", metrics.average_precision_score, p),
        ("brier", metrics.brier_score_loss, p),
    ]:
        groups = np.arange(300) // 3
        found = metrics.metric_interval(name, truth, given_column, groups=groups, **options)
        assert found.value == pytest.approx(score(truth, given_column, **options))
        assert found.low < found.value < found.high
    assert metrics.metric_interval("mae", p, p + np.arange(300) % 2).value == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.roc_auc_interval([0, 1], [1, 2], 95), "level is 95.*0.95"),
        (lambda: metrics.roc_auc_interval([1, 1], [1, 2]), "one class"),
        (lambda: metrics.roc_auc_interval([0, 1, 2], [1, 2, 3]), "pos_label"),
        (lambda: metrics.roc_auc_test([0, 1], [1, 2], [2, 1]), "two rows of each"),
        (lambda: metrics.wilson_interval(5, 4), "successes is 5"),
        (lambda: metrics.metric_interval("recal", [0, 1], [0, 1]), 'Did you mean "recall"'),
        (lambda: metrics.metric_interval("recall", [0, 0], [0, 0]), "No row is positive"),
    ],
)
def test_a_slip_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
