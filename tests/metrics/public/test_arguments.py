import numpy as np
import pandas as pd
import polars as pl
import pytest

from foldwise import InputError, metrics

SCORES = [0.1, 0.4, 0.35, 0.8]
TEXT = ["no", "no", "yes", "yes"]


@pytest.mark.parametrize(
    "truth",
    [
        TEXT,
        [False, False, True, True],
        [[-1], [-1], [1], [1]],
        np.array(TEXT, dtype="S"),
        np.array(TEXT, dtype=np.dtypes.StringDType()),
        np.array(["2024-01-01"] * 2 + ["2025-01-01"] * 2, dtype="datetime64[D]"),
        pd.Series(TEXT, index=[3, 1, 2, 0]),
        pd.Series(TEXT, dtype="category"),
        pd.Series([0, 0, 1, 1], dtype="Int64"),
        pd.Series([False, False, True, True], dtype="boolean"),
        pd.DataFrame({"left": TEXT}),
        pl.Series(TEXT),
    ],
)
def test_labels_may_be_of_any_type(truth):
    assert metrics.roc_auc_score(truth, pl.Series(SCORES)) == 0.75
    assert metrics.confusion_matrix(truth, truth).tolist() == [[2, 0], [0, 2]]


@pytest.mark.parametrize(
    "truth",
    [
        [0, 1, np.nan, 1],
        [1, 1, np.nan, 1],
        ["a", "b", np.nan, "b"],
        ["a", "b", None, "b"],
        pd.Series([True, False, None, True], dtype="boolean"),
        pl.Series([0, 1, None, 1]),
    ],
)
def test_a_missing_label_is_located(truth):
    with pytest.raises(InputError, match=r"y_true contains a missing value \(NaN\) in row 2"):
        metrics.roc_auc_score(truth, SCORES)


@pytest.mark.parametrize(
    "name",
    ["roc_auc_score", "roc_auc_interval", "roc_curve", "average_precision_score", "ks_statistic"],
)
@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([0.1, np.nan, 0.2, 0.3], "y_score contains NaN in row 1"),
        ([0.1, None, 0.2, 0.3], "y_score contains NaN in row 1"),
        ([0.1, 0.2, -np.inf, 0.3], "y_score contains infinity in row 2"),
        ([0.1, 0.2, 0.3], "y_true has 4 rows but y_score has 3"),
        (TEXT, 'y_score has "no" in row 0, which is not a number'),
        ([0.1, [0.2, 0.3], 0.2, 0.3], "rows of y_score differ in length"),
        (2**60 + np.arange(4), "too large to tell apart"),
    ],
)
def test_bad_scores_are_named(name, scores, message):
    with pytest.raises(InputError, match=message):
        getattr(metrics, name)([0, 0, 1, 1], scores)


def test_swapped_arguments_and_empty_input_are_named():
    with pytest.raises(InputError, match="order of the arguments"):
        metrics.roc_auc_score(SCORES, [0, 0, 1, 1])
    with pytest.raises(InputError, match="y_true is empty"):
        metrics.accuracy_score([], [])
