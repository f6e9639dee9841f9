import msgspec
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from foldwise.metrics.rows import ScoredRows
from foldwise.study.describe.charts import density
from foldwise.study.describe.class_charts import MISS_COSTS, class_curves, cut_offs, gains
from foldwise.study.describe.residual_charts import residuals
from foldwise.study.problem import Problem
from foldwise.table.schema import Feature


def scored(n=2_000, weighted=False, positive=1, decimals=2):
    """Rounded chances tie with each other, and sit exactly on thresholds."""
    generator = np.random.default_rng(0)
    chances = generator.random(n).round(decimals)
    happened = generator.random(n) < chances
    columns = np.column_stack([1 - chances, chances])
    return ScoredRows(
        (happened == positive).astype(np.intp),
        probabilities=columns if positive else columns[:, ::-1],
        weights=generator.choice([0.0, 1, 5], n) if weighted else None,
        positive=positive,
    )


@pytest.mark.parametrize("positive", [0, 1])
def test_cut_offs_equal_a_recount(positive):
    rows = scored(weighted=True, positive=positive)
    table, weights = cut_offs(rows, 0.4321), rows.weights / rows.weights.mean()
    assert {0, 0.4321, 0.5, 1} | {1 / (1 + cost) for cost in MISS_COSTS} <= set(table.thresholds)
    flagged = rows.score_of(positive) >= np.array(table.thresholds)[:, None]
    caught, alarms = flagged & (rows.truth == positive), flagged & (rows.truth != positive)
    assert table.caught == caught.sum(axis=1).tolist()
    assert table.alarms == alarms.sum(axis=1).tolist()
    np.testing.assert_allclose(table.caught_weight, caught @ weights)
    np.testing.assert_allclose(table.alarm_weight, alarms @ weights)


def test_a_very_rare_class_gets_cut_offs_among_its_tiny_scores():
    chances = np.geomspace(1e-5, 1e-3, 1_000)
    rows = ScoredRows(np.arange(1_000) // 999, np.column_stack([1 - chances, chances]))
    assert len(set(cut_offs(rows, 0.5).alarms)) > 30


def test_gains_count_the_top_rows():
    rows = scored(decimals=15)
    ranked = rows.truth[np.argsort(-rows.score_of(1))]
    found = gains(rows, rows)
    assert [gain.rows for gain in found] == [20, 40, 100, 200, 400, 600, 1_000, 2_000]
    assert all((rows.score_of(1) >= gain.threshold).sum() == gain.rows for gain in found)
    assert [gain.caught for gain in found] == [ranked[: gain.rows].sum() for gain in found]


def test_tied_rows_share_their_gains_whatever_their_order():
    rows = ScoredRows(np.repeat([1, 0], [50, 150]), np.full((200, 2), 0.5))
    assert all(gain.caught == gain.rows / 4 for gain in gains(rows, rows))


@pytest.mark.parametrize("weighted", [False, True])
def test_curves_are_points_of_scikit_learns(weighted):
    rows = scored(weighted=weighted, decimals=6)
    (curves,) = class_curves(rows, rows, [1])
    given = {"y_true": rows.truth, "y_score": rows.score_of(1), "sample_weight": rows.weights}
    exact = np.column_stack(roc_curve(**given, drop_intermediate=False)[:2])
    ours = np.column_stack([curves.false_alarm_rate, curves.recall])
    assert np.abs(ours[:, None] - exact).max(axis=2).min(axis=1).max() < 1e-5
    assert curves.auc == pytest.approx(roc_auc_score(**given))
    assert np.trapezoid(ours[:, 1], ours[:, 0]) == pytest.approx(curves.auc, abs=0.002)
    caught, alarms = ours[:, 1] * curves.share, ours[:, 0] * (1 - curves.share)
    np.testing.assert_allclose(curves.precision, caught / (caught + alarms), atol=0.002)


def test_true_chances_lie_within_their_calibration_intervals():
    rows = scored(20_000, weighted=True)
    bins = class_curves(rows, rows, [1])[0].calibration
    assert len(bins) == 10
    assert sum(each.low <= each.stated <= each.high for each in bins) >= 8
    assert all(each.high - each.low < 0.1 for each in bins)


def test_a_class_without_tested_rows_has_no_curves():
    rows = ScoredRows(np.array([0, 0, 2]), np.full((3, 3), 1 / 3))
    assert [each.position for each in class_curves(rows, rows, [0, 1, 2])] == [0, 2]


def test_the_charts_do_not_grow_with_the_rows():
    def size(n):
        rows = scored(n, decimals=15)
        return len(
            msgspec.json.encode(
                [cut_offs(rows, 0.5), gains(rows, rows), class_curves(rows, rows, [1])]
            )
        )

    assert size(200_000) < 1.2 * size(2_000) < 10_000


def test_whole_numbers_fall_evenly_into_bars():
    found = density(Feature("x", "x"), np.append(np.tile(np.arange(60.0), 2), np.nan))
    assert (found.rows, found.blank) == ([4] * 30, 1)


def test_an_outlier_does_not_squash_a_histogram():
    assert density(Feature("x", "x"), np.append(np.linspace(0, 1, 999), 1e9)).edges[-1] <= 1


@pytest.mark.parametrize(
    "x", [[-1.7e308, 0.5, 1.7e308], [0.5, 0.5], [1.0, 1 + 2e-16], [3e20, 4e20]]
)
def test_extreme_columns_have_a_histogram(x):
    found = density(Feature("x", "x"), np.array(x))
    assert sum(found.rows) == len(x)
    assert np.isfinite(found.edges).all()


def test_levels_are_counted_by_name():
    found = density(Feature("x", "x", ("a", "b", "c")), np.array([1, 1, 0, np.nan]))
    assert (found.levels, found.rows, found.blank) == (["a", "b", "c"], [1, 2, 0], 1)


def test_residuals_show_the_curve_that_a_line_misses():
    x = np.random.default_rng(0).uniform(-1, 1, 1_000)
    y = x + x**2
    problem = Problem(x[:, None], y, 0, (False,), (False,), 0, len(y), None, None, None, (None,))
    found = residuals(ScoredRows(y, values=x + 1 / 3), problem, [Feature("x", "x")])
    assert sum(found.rows) == sum(each.rows for each in found.bins) == 1_000
    assert found.bins[0].errors[0] > 0 > found.bins[10].errors[-1]
    assert found.bins[0].actual == pytest.approx(y[np.argsort(x)[:50]].mean())
    assert {check.name: check.verdict for check in found.checks}["linearity"] == "violated"
