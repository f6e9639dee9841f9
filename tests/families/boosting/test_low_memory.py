import numpy as np
import pytest

from foldwise.families.boosting.binned_table import BinnedTable
from foldwise.families.boosting.binning import Bins
from foldwise.families.boosting.booster import Booster, Growth
from foldwise.families.boosting.engine.workspace import SQUARED_ERROR
from foldwise.families.boosting.losses import Loss
from foldwise.families.ensemble.prediction import predict_scores


@pytest.mark.parametrize("n_columns", [1, 7, 45])
def test_one_layout_of_the_bins_grows_the_same_trees(n_columns):
    random = np.random.default_rng(0)
    columns = random.integers(0, 20, (n_columns, 9000), np.uint8)
    y = random.normal(size=n_columns) @ np.sin(columns) + random.normal(size=9000)
    bins = [Bins(at, 20, np.arange(19) + 0.5) for at in range(n_columns)]
    given = BinnedTable(bins, columns, y, None, 0), Loss(SQUARED_ERROR), Growth(row_share=0.8)
    one, two = (Booster(*given, np.zeros(1), low_memory=each).grow(5) for each in (True, False))
    X = columns.T.astype(float, order="C")
    assert np.ptp(predict_scores(one, X)) > 0.1
    assert (predict_scores(one, X) == predict_scores(two, X)).all()
